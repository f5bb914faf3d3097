// Package judge tells whether cached keys are stale. It goes from each key to its rows, and changes nothing.
//
// rows.go finds a key's rows, and query.go runs a rule's query. A value that the policy declares is compared as the running auditor
// compares it (declared.go). Any other is taken apart (members.go), and matched with columns by what many keys show (copies.go).
package judge

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/time/rate"

	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/inspect/redisview"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/value"
	"github.com/unstale/unstale/internal/source"
)

const (
	// BatchSize is the most keys for one call of Keys. With value.MaxSize, it bounds the memory.
	BatchSize = 50
	// maxFailures is how many reads for one template may fail in a row before the source is spared the rest.
	maxFailures = 3
)

// Database is what a Judge needs of a source.
type Database interface {
	source.Reader
	Indexes(context.Context, *row.Table) ([]source.Index, error)
	LooseColumns(context.Context, *row.Table) ([]source.LooseColumn, error)
}

// Config is what a Judge works with.
type Config struct {
	// Database is nil for a policy that has none.
	Database Database
	Redis    *redisview.View
	Rules    *rules.Set
	// Tables are the watched ones.
	Tables []*row.Table
	// Pace, unless nil, is asked before each query.
	Pace *rate.Limiter
}

// Judge is for one goroutine.
type Judge struct {
	Config

	Patterns  *rules.Patterns
	templates map[*rules.Key]*templateState
	facts     map[*row.Table]*tableFacts
}

// templateState is what a Judge has learnt of one template.
type templateState struct {
	// copies are by the key's values of each, since a translation is no copy of what the original is.
	copies map[string]*copies
	// learnt holds the keys that copies has counted, so that a second look does not count them again.
	learnt   map[string]bool
	studied  bool
	failures int
	failure  error
}

// New returns a Judge that has seen no key.
func New(config Config) *Judge {
	return &Judge{
		Config: config, Patterns: config.Rules.Patterns(config.Tables),
		templates: map[*rules.Key]*templateState{}, facts: map[*row.Table]*tableFacts{},
	}
}

// Verdict says how a cached value compares with the database.
type Verdict string

// The verdicts.
const (
	Fresh    Verdict = "fresh"
	Stale    Verdict = "stale"
	Unjudged Verdict = "unjudged"
)

// Opinion is a verdict with its grounds. It holds no value of a row or a key.
type Opinion struct {
	Verdict Verdict
	// Why is a phrase that is the same for keys with the same grounds.
	Why string
	// Gone says that the row which the key names does not exist.
	Gone bool
	// Differs and Agrees name the members of the value that were compared, and Uncompared the others.
	Differs, Agrees, Uncompared []string
	// Unheeded are the columns behind Differs whose updates the rule ignores.
	Unheeded []string
	// Failure is that of a read from the source.
	Failure error
}

func unjudged(why string) Opinion { return Opinion{Verdict: Unjudged, Why: why} }

// Judgement is all that was found for one key.
type Judgement struct {
	// Opinion sums up those of the Origins. It is empty for a key that is not cached.
	Opinion

	Key   string
	Entry redisview.Entry
	// Rule is the one that the verdict comes from, or nil if no template fits.
	Rule    *rules.Rule
	Origins []*Origin
}

// Origin is one template that a key fits.
type Origin struct {
	rules.Producer
	Opinion

	Clues []rules.Clue
	// Rows are the first few that give the key. They are looked for only if that serves the verdict, or if thorough is set.
	Rows []Row
	// Respelt, unless empty, is the key that the rows give, where the server takes its text and the cached key's for the same.
	Respelt string

	key   string
	entry redisview.Entry
	// whole says that every placeholder has given a clue, and single that the clues are enough to name one row.
	whole, single bool
	// result is what the value is to be compared with, if the policy does not declare it.
	result *source.Result
}

// Row is one of a table.
type Row struct {
	Table  *row.Table
	Values row.Row
}

// Keys judges up to BatchSize keys, or their copies. With thorough, it finds the rows of the first in any case.
func (j *Judge) Keys(ctx context.Context, keys []string, thorough bool) ([]Judgement, error) {
	entries, err := j.Redis.Read(ctx, keys, value.MaxSize)
	if err != nil {
		return nil, err
	}
	judgements, byTemplate := make([]Judgement, len(keys)), map[*rules.Key][]*Origin{}
	for i, stored := range keys {
		judgements[i] = Judgement{Key: stored, Entry: entries[i]}
		key := keyspace.Original(stored)
		for _, producer := range j.Patterns.Producers(key) {
			origin := &Origin{Producer: producer, key: key, entry: entries[i]}
			judgements[i].Origins = append(judgements[i].Origins, origin)
			if entries[i].Exists() || thorough && i == 0 {
				byTemplate[producer.Key] = append(byTemplate[producer.Key], origin)
			}
		}
	}
	for _, origins := range byTemplate {
		j.judgeTemplate(ctx, origins, thorough && origins[0].key == keyspace.Original(keys[0]))
	}
	for i := range judgements {
		judgements[i].sumUp()
	}
	return judgements, ctx.Err()
}

// judgeTemplate gives each origin of one template its opinion.
func (j *Judge) judgeTemplate(ctx context.Context, origins []*Origin, thorough bool) {
	first := origins[0]
	for _, o := range origins {
		if o.Deletes() {
			o.Clues, o.whole = o.Producer.Clues(o.key)
		}
	}
	switch {
	case !first.Deletes():
		settle(origins, unjudged("the key is that of the effect "+first.Key.Action()+", and no copy of a row"))
	case j.Database == nil:
		settle(origins, unjudged("the policy has no source.mysql from which to read rows"))
	case first.Rule.Check(j.Tables) != nil:
		misfit := first.Rule.Check(j.Tables)
		settle(origins, Opinion{Verdict: Unjudged, Why: misfit.Error(), Failure: misfit})
	case first.Rule.Query != "":
		for _, o := range origins {
			o.Opinion = j.runQuery(ctx, o)
		}
	default:
		j.judgeRows(ctx, origins, thorough)
	}
	j.stateOf(first.Key).compare(origins)
}

// settle gives an opinion to the origins that have none.
func settle(origins []*Origin, opinion Opinion) {
	for _, o := range origins {
		if o.Verdict == "" {
			o.Opinion = opinion
		}
	}
}

// read makes one read from the source for a template, unless too many have failed.
func (j *Judge) read(ctx context.Context, key *rules.Key, ask func() error) error {
	state := j.stateOf(key)
	if state.failures >= maxFailures {
		return state.failure
	}
	if j.Pace != nil {
		if err := j.Pace.Wait(ctx); err != nil {
			return err
		}
	}
	err := ask()
	if state.failures, state.failure = state.failures+1, err; err == nil || errors.Is(err, source.ErrTooLarge) {
		state.failures = 0
	}
	return err
}

func unread(err error) Opinion {
	if errors.Is(err, source.ErrTooLarge) {
		return unjudged("the source's answer is too large")
	}
	return Opinion{Verdict: Unjudged, Why: "the source could not be read: " + err.Error(), Failure: err}
}

// unreadable says why an entry's content cannot be compared, and is empty if it can.
func unreadable(entry redisview.Entry) string {
	switch {
	case entry.Refused != nil:
		return "Redis does not let this user read the key"
	case entry.Partial:
		return "the value is too large"
	case !slices.Contains([]string{"string", "hash", "list", "set", "zset"}, entry.Type):
		return "the key is of a type that cannot be compared"
	}
	return ""
}

// withoutRow judges a key for which the database has nothing.
func withoutRow(o *Origin) Opinion {
	switch {
	case !o.Sure:
		return Opinion{Verdict: Unjudged, Why: "no row gives the key, which may be somebody else's", Gone: true}
	case o.entry.Refused != nil:
		return Opinion{Verdict: Unjudged, Why: unreadable(o.entry), Gone: true}
	case marksAbsence(o.entry):
		return Opinion{Verdict: Fresh, Why: `there is no row, and the value stands for "not found"`, Gone: true}
	}
	return Opinion{Verdict: Stale, Why: "the row is gone", Gone: true}
}

// sumUp lets a difference count most. A row that is gone counts only if no other template may have one.
func (j *Judgement) sumUp() {
	if len(j.Origins) == 0 {
		return
	}
	hasRow := slices.ContainsFunc(j.Origins, func(o *Origin) bool { return o.single && !o.Gone })
	weight := func(o *Origin) int {
		switch {
		case o.Gone && hasRow:
			return 0
		case o.Verdict == Stale:
			return 5
		case o.Failure != nil:
			return 4
		case len(o.Differs) > 0:
			return 3
		case o.Verdict == Fresh:
			return 2
		}
		return 1
	}
	decisive := slices.MaxFunc(j.Origins, func(a, b *Origin) int { return cmp.Compare(weight(a), weight(b)) })
	if j.Rule = decisive.Rule; j.Entry.Exists() {
		j.Opinion = decisive.Opinion
	}
}
