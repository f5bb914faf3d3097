package explain

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/inspect/judge"
	"github.com/unstale/unstale/internal/inspect/terminal"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/retry"
	"github.com/unstale/unstale/internal/rules/pattern"
)

// KeyReport is all that is known of one key. Its text is safe on a terminal.
type KeyReport struct {
	Key       string `json:"key"`
	KeyBase64 []byte `json:"keyBase64"`
	// Origins are the templates that the key fits. Without any, Nearest is the closest, if one is close.
	Origins []KeyOrigin `json:"origins"`
	Nearest *Nearest    `json:"nearest,omitempty"`

	Cached    bool   `json:"cached"`
	Type      string `json:"type,omitempty"`
	ExpiresIn string `json:"expiresIn,omitempty"`
	// ProtectedBy is the glob that keeps unstale from touching the key.
	ProtectedBy string `json:"protectedBy,omitempty"`
	Queue       Queued `json:"queue"`
	// Value is absent if the key is not cached, or fits no template.
	Value *KeyValue `json:"value,omitempty"`
	// Notes are likely causes of a stale value.
	Notes []string `json:"notes,omitempty"`
}

// KeyOrigin is one template that a key fits.
type KeyOrigin struct {
	Rule     string `json:"rule"`
	Template string `json:"template"`
	Action   string `json:"action"`
	// Values are what the key tells, such as id=42.
	Values string `json:"values,omitempty"`
	// Rows name those that give the key, by table and primary key. Gone says that the key's row does not exist.
	Rows      []string  `json:"rows,omitempty"`
	Gone      bool      `json:"gone,omitempty"`
	Freshness Freshness `json:"freshness"`
}

// KeyValue says how the cached value compares with the database. It names members, and shows no values.
type KeyValue struct {
	Verdict    judge.Verdict `json:"verdict"`
	Why        string        `json:"why"`
	Differs    []string      `json:"differs,omitempty"`
	Uncompared []string      `json:"uncompared,omitempty"`
}

// Troubled says that the key is stale, that nothing would delete it, or that its delete has failed.
func (r *KeyReport) Troubled() bool {
	return len(r.Origins) == 0 || r.Value != nil && r.Value.Verdict == judge.Stale || r.Queue.Waiting != nil || r.Queue.DeadLetter != nil
}

// Key starts from a key, where Rows starts from a row.
func Key(ctx context.Context, p *policy.Policy, j *judge.Judge, openQueue func() (retry.Queue, error), key string) (*KeyReport, error) {
	if err := j.Study(ctx, key); err != nil {
		return nil, err
	}
	judgements, err := j.Keys(ctx, []string{key}, true)
	if err != nil {
		return nil, err
	}
	found := judgements[0]
	if found.Entry.Refused != nil && found.Entry.Type == "" {
		found.Entry.Type = "hidden by an ACL"
	}
	r := &KeyReport{
		Key: terminal.Value(key), KeyBase64: []byte(key), Origins: []KeyOrigin{}, Cached: found.Entry.Exists(), Type: found.Entry.Type,
		ProtectedBy: protectedBy(p, keyspace.Original(key)), Queue: searchQueue(ctx, openQueue, key),
	}
	if found.Entry.ExpiresIn > 0 {
		r.ExpiresIn = found.Entry.ExpiresIn.Round(time.Second).String()
	}
	record := readRecord(ctx, j.Redis, p, key)
	for _, o := range found.Origins {
		// A template such as #{sku} fits almost any key.
		if o.Sure || !o.Gone {
			r.Origins = append(r.Origins, describeOrigin(o, record))
		}
		r.Notes = append(r.Notes, safe(terminal.Prose, notesOn(o))...)
	}
	if len(r.Origins) == 0 && r.ProtectedBy == "" {
		r.Nearest = nearest(j.Rules, key)
	} else if len(r.Origins) > 0 && found.Verdict != "" {
		r.Value = &KeyValue{found.Verdict, terminal.Prose(found.Why), safe(terminal.Value, found.Differs), safe(terminal.Value, found.Uncompared)}
	}
	r.noteUnseenCause()
	return r, ctx.Err()
}

func protectedBy(p *policy.Policy, key string) string {
	for _, glob := range slices.Concat(p.Spec.Target.Redis.Protect, []string{keyspace.Prefix + "*"}) {
		if pattern.MatchGlob(glob, key) {
			return terminal.Value(glob)
		}
	}
	return ""
}

func describeOrigin(o *judge.Origin, record record) KeyOrigin {
	shown := KeyOrigin{Rule: o.Rule.Name, Template: terminal.Value(o.Key.String()), Action: o.Key.Action(), Gone: o.Gone, Freshness: record.of(o.Rule.Name)}
	var values []string
	for _, clue := range o.Clues {
		values = append(values, columnValue(clue.Definition, []byte(clue.Text)))
	}
	shown.Values = strings.Join(values, " ")
	for _, r := range o.Rows {
		shown.Rows = append(shown.Rows, strings.TrimSpace(terminal.Value(r.Table.String())+" "+identify(r.Table, r.Values)))
	}
	return shown
}

func notesOn(o *judge.Origin) (notes []string) {
	note := func(format string, args ...any) {
		notes = append(notes, fmt.Sprintf("rule %q ", o.Rule.Name)+fmt.Sprintf(format, args...))
	}
	if o.Respelt != "" {
		note("gives %q for this row, so it never deletes the key as it is spelt here; use one spelling, as with #{lower(column)}", o.Respelt)
	}
	if len(o.Unheeded) > 0 {
		note("ignores updates of %s; add that to its columns", strings.Join(o.Unheeded, " and "))
	}
	if len(o.Rows) > 0 && !slices.ContainsFunc(o.Rows, func(r judge.Row) bool { return o.Counts(r.Table, r.Values) }) {
		note("ignores this row, for which when %q is false", o.Rule.When)
	}
	if !o.Sure && o.Gone {
		note("has the template %q, which the key fits, but no row gives the key", o.Key)
	}
	return notes
}

// noteUnseenCause names what is left when a value is stale and nothing else is amiss.
func (r *KeyReport) noteUnseenCause() {
	if r.Value == nil || r.Value.Verdict != judge.Stale || len(r.Notes) > 0 || r.ProtectedBy != "" || r.Queue != (Queued{}) ||
		slices.ContainsFunc(r.Origins, func(o KeyOrigin) bool { return !o.Freshness.Fresh }) {
		return
	}
	r.Notes = []string{"unstale has handled every change that it saw. So the key was cached before the rule began, a slow reader stored an old row " +
		"(leases prevent that), the write was not in the binlog, or the change is seconds old. unstale audit --delete removes such keys"}
}
