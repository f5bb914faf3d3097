package follower

import (
	"context"
	"slices"

	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/lookback"
)

const (
	// maxPastQuestions and maxQuestionBytes bound the events that wait for a look-back, or for its answer to be confirmed.
	maxPastQuestions = 1 << 16
	maxQuestionBytes = 16 << 20
)

// pastQuestion is an event to look back for.
type pastQuestion struct {
	event *lookback.Event
	route *route
	// cascading counts its rows that set off a key into a tracked table.
	cascading int
}

// round is questions that are asked together. Done stays before it until its answers are confirmed.
type round struct {
	from      *savepoint
	questions []pastQuestion
	size      int
	// Once it is answered, ways counts its cascades, and through is how far the stream must come without DDL.
	ways    map[source.Way]int
	through conn.Position
}

// questions holds the open rounds, oldest first: those that are answered, the one that is being asked, and the next.
type questions struct {
	answered      []*round
	asked, queued *round
	// asking says that a task runs, though its round may have been abandoned.
	asking      bool
	count, size int
	// releasing says that held events are being passed on. Done has passed their place, and no snapshot is from before them.
	releasing bool
	// reaches holds what to report for the actions of the current graph.
	reaches map[lookback.Action][]source.UnknownRows
}

func (q *questions) oldest() *savepoint {
	switch {
	case len(q.answered) > 0:
		return q.answered[0].from
	case q.asked != nil:
		return q.asked.from
	case q.queued != nil:
		return q.queued.from
	}
	return nil
}

// queue says whether there is room.
func (f *follower) queue(next pastQuestion) bool {
	q, size := &f.questions, len(next.event.Body)
	if q.releasing || q.count >= maxPastQuestions || q.size+size > maxQuestionBytes {
		return false
	}
	if q.queued == nil {
		q.queued = &round{from: f.cursor.savepoint(), ways: map[source.Way]int{}}
	}
	q.queued.questions, q.queued.size = append(q.queued.questions, next), q.queued.size+size
	q.count, q.size = q.count+1, q.size+size
	return true
}

func (f *follower) askQuestions() {
	q := &f.questions
	if q.asking || q.queued == nil {
		return
	}
	asked, reader, journal := q.queued, f.lookBacks.reader, f.lookBacks.journal.View()
	q.asked, q.queued, q.asking = asked, nil, true
	events := make([]*lookback.Event, len(asked.questions))
	for i, one := range asked.questions {
		events[i] = one.event
	}
	f.background.run(f.cursor.stream, func(ctx context.Context) func() error {
		answers, through := reader.Answer(ctx, journal, events)
		return func() error {
			if q.asking = false; q.asked != asked {
				return nil
			}
			return f.takeRound(answers, through)
		}
	})
}

// takeRound passes the rows on at once. Should DDL turn out to have spoilt them, a sweep follows.
func (f *follower) takeRound(answers []lookback.Answer, through conn.Position) error {
	q := &f.questions
	r := q.asked
	for i, one := range r.questions {
		way, err := f.passAnswer(one, answers[i])
		if err != nil {
			return err
		}
		r.ways[way] += one.cascading
	}
	if !slices.ContainsFunc(answers, func(a lookback.Answer) bool { return a.Found }) {
		through = conn.Position{}
	}
	r.through, q.asked, q.answered = through, nil, append(q.answered, r)
	return nil
}

// confirmAnswers ends the rounds up to whose reads the stream has come.
func (f *follower) confirmAnswers() {
	q := &f.questions
	for len(q.answered) > 0 && (q.answered[0].through == conn.Position{} || f.cursor.stream.Start().Covers(q.answered[0].through)) {
		r := q.answered[0]
		for way, rows := range r.ways {
			f.count(way, rows)
		}
		q.answered[0] = nil
		q.answered, q.count, q.size, f.cursor.outdated = q.answered[1:], q.count-len(r.questions), q.size-r.size, true
	}
}

// abandonQuestions gives up on all that is not confirmed.
func (f *follower) abandonQuestions() error {
	f.confirmAnswers()
	q := &f.questions
	open := slices.Concat(q.answered, []*round{q.asked, q.queued})
	q.answered, q.asked, q.queued, q.count, q.size, f.cursor.outdated = nil, nil, nil, 0, 0, true
	for _, r := range open {
		if r == nil {
			continue
		}
		for _, one := range r.questions {
			if err := f.giveUp(one); err != nil {
				return err
			}
		}
	}
	return nil
}
