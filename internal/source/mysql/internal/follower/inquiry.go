package follower

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
)

const (
	// An inquiry that passes one of these bounds is given up: its programs then count as hidden.
	maxQuestions      = 4096
	maxProgramChanges = 1024
	inquiryLimit      = 10 * time.Second
	// inquiryPause follows a failure.
	inquiryPause = 500 * time.Millisecond
)

// inquiry asks the server what programs write, for writes that were logged as statements. Done waits for it.
type inquiry struct {
	questions map[question]loggedWrite
	// leading holds the programs whose answers led to the questions. They are asked about again, since on a busy server an answer
	// is too old for the next inquiry, and programs that set off each other would be asked about in turn without end.
	leading map[program]bool
	from    *savepoint
	// latest is the position of the last write, and earliest the commit time of the first.
	latest   conn.Position
	earliest int64
	// changes holds a test for each statement since the first write that dropped or redefined programs.
	changes []func(program) bool
}

// question is equal for writes that one answer settles alike.
type question struct {
	program   program
	databases string
	catalog   *schema.Catalog
}

// inquiries runs one inquiry at a time, and gathers the next meanwhile.
type inquiries struct {
	queued, running *inquiry
	retryAt         time.Time
}

func (q *inquiries) open() []*inquiry {
	return slices.DeleteFunc([]*inquiry{q.running, q.queued}, func(i *inquiry) bool { return i == nil || len(i.questions) == 0 })
}

func (q *inquiries) oldest() (from *savepoint) {
	for _, i := range q.open() {
		from = older(from, i.from)
	}
	return from
}

// ask queues a question. If it arose from the answers to an earlier inquiry, it keeps that one's age.
func (f *follower) ask(p program, w loggedWrite, earlier *inquiry) error {
	next := f.inquiries.queued
	if next == nil {
		next = &inquiry{questions: map[question]loggedWrite{}, leading: map[program]bool{}, from: f.cursor.savepoint(), earliest: f.cursor.stream.Time()}
		f.inquiries.queued = next
	}
	next.latest = f.cursor.stream.Seen()
	if earlier != nil && older(earlier.from, next.from) != next.from {
		// The older inquiry has seen every change that the newer one has.
		next.from, next.earliest, next.changes = earlier.from, earlier.earliest, slices.Clone(earlier.changes)
		maps.Copy(next.leading, earlier.leading)
	}
	key := question{p, strings.Join(w.databases, "\x00"), w.catalog}
	if _, asked := next.questions[key]; asked {
		return nil
	}
	if len(next.questions) >= maxQuestions {
		return f.reportHidden(w, p)
	}
	next.questions[key], f.cursor.outdated = w, true
	return nil
}

// noteLeading takes the programs that were visited on the way to a question.
func (i *inquiry) noteLeading(visited map[program]bool, answers map[program]knownReach) {
	for p := range visited {
		if _, answered := answers[p]; answered && len(i.leading) < maxQuestions {
			i.leading[p] = true
		}
	}
}

func (i *inquiry) programs() map[program]bool {
	programs := maps.Clone(i.leading)
	for key := range i.questions {
		programs[key.program] = true
	}
	return programs
}

func (f *follower) startInquiry() {
	q := &f.inquiries
	if q.running != nil || q.queued == nil || time.Now().Before(q.retryAt) {
		return
	}
	i := q.queued
	q.running, q.queued = i, nil
	server, programs, latest, earliest := f.server, i.programs(), i.latest, i.earliest
	f.background.run(f.cursor.stream, func(ctx context.Context) func() error {
		answers, err := readReaches(ctx, server, programs, latest, time.UnixMilli(earliest))
		return func() error {
			q.running, f.cursor.outdated = nil, true
			if err != nil {
				q.retryAt = time.Now().Add(inquiryPause)
			}
			return f.inquiryAnswered(i, answers)
		}
	})
}

// readReaches gives the answers that it has even if it fails.
func readReaches(ctx context.Context, server *conn.Server, programs map[program]bool, latest conn.Position, earliest time.Time) (map[program]knownReach, error) {
	if err := server.AwaitVisible(ctx, latest); err != nil {
		return nil, err
	}
	before, err := server.Head(ctx)
	if err != nil {
		return nil, err
	}
	reaches := map[program]schema.Reach{}
	var failure error
	began := time.Now()
	for p := range programs {
		var reach schema.Reach
		if p.routine {
			reach, err = schema.RoutineReach(ctx, server, p.name)
		} else {
			reach, err = schema.TableReach(ctx, server, p.name, earliest)
		}
		if err == nil {
			reaches[p] = reach
			continue
		}
		// Going on would cost a failed login or a long wait for each program.
		if failure = err; server.ConnectionProblem() != nil || time.Since(began) > inquiryLimit/2 {
			break
		}
	}
	after, err := server.Head(ctx)
	if err != nil {
		return nil, err
	}
	answers := map[program]knownReach{}
	for p, reach := range reaches {
		answers[p] = knownReach{reach, before, after}
	}
	return answers, failure
}

// inquiryAnswered goes on with the writes that waited. Those without an answer ask again.
func (f *follower) inquiryAnswered(i *inquiry, answers map[program]knownReach) error {
	if len(f.reaches)+len(answers) > maxKnownReaches {
		now := f.cursor.stream.Seen()
		maps.DeleteFunc(f.reaches, func(_ program, known knownReach) bool { return now.Covers(known.after) })
	}
	for p, answer := range answers {
		if len(f.reaches) >= maxKnownReaches {
			answers[p] = knownReach{} // Later DDL on it would go unnoticed.
		} else if !i.changed(p) {
			f.reaches[p] = answer
		}
	}
	for key, w := range i.questions {
		if err := f.follow(w, []program{key.program}, i, answers); err != nil {
			return err
		}
	}
	return nil
}

// changed says whether DDL may have taken away what a program did when the writes were made.
func (i *inquiry) changed(p program) bool {
	return slices.ContainsFunc(i.changes, func(touches func(program) bool) bool { return touches(p) })
}

func (q *inquiries) noteChange(touches func(program) bool) {
	for _, i := range q.open() {
		if i.changes = append(i.changes, touches); len(i.changes) > maxProgramChanges {
			i.changes = []func(program) bool{func(program) bool { return true }}
		}
	}
}

func (f *follower) expireInquiries() error {
	for _, i := range f.inquiries.open() {
		if time.Since(i.from.taken) <= inquiryLimit {
			continue
		}
		for key, w := range i.questions {
			if err := f.reportHidden(w, key.program); err != nil {
				return err
			}
		}
		if i.questions, f.cursor.outdated = nil, true; i == f.inquiries.queued {
			f.inquiries.queued = nil
		}
	}
	return nil
}

// exposedToInquiries gives the watched tables that the answers may yet name.
func (f *follower) exposedToInquiries() (exposed []row.TableName) {
	listed := map[string]bool{}
	for _, i := range f.inquiries.open() {
		for key, w := range i.questions {
			if listed[key.databases] {
				continue
			}
			if listed[key.databases] = true; len(w.databases) == 0 {
				return f.watchedIn(f.catalog, f.scope.Databases())
			}
			exposed = append(exposed, f.watchedIn(f.catalog, w.databases)...)
		}
	}
	return exposed
}
