package explain

import (
	"context"
	"slices"
	"time"

	"github.com/unstale/unstale/internal/inspect/terminal"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/source"
)

// Change is a Report on something in the source's log.
type Change struct {
	// Time is that of the transaction, by the source's clock.
	Time time.Time `json:"time"`
	// Kind is insert, update, delete, or unknown for a change whose rows are not in the log.
	Kind string `json:"kind"`
	Report
}

// Follow shows each change since New, until ctx ends or show fails. With a table, it shows only that table's.
func (e *Explainer) Follow(ctx context.Context, only *row.Table, show func(Change) error) error {
	return e.source.Follow(ctx, e.head, &watcher{Set: e.rules, explainer: e, ctx: ctx, only: only, show: show})
}

type watcher struct {
	*rules.Set

	explainer *Explainer
	ctx       context.Context
	only      *row.Table
	show      func(Change) error
	cursor    source.Cursor
	// among holds the definitions for the next Bind.
	among []*row.Table
	// causes are those shown for the open transaction, which may repeat one for each of its rows.
	causes []string
}

func (f *watcher) Begin(cursor source.Cursor) { f.cursor = cursor }

func (f *watcher) Among(tables []*row.Table) { f.among = tables }

func (f *watcher) Bind(table *row.Table) ([]row.Need, func(before, after row.Row) error) {
	binding := f.Set.Bind(table, f.among...)
	needs := slices.Clone(binding.Needs())
	for _, column := range table.PrimaryKey {
		if table.Columns[column].Unfit == "" {
			needs[column] = row.Spell
		}
	}
	looksUp := f.Has(effect.LookUp)
	return needs, func(before, after row.Row) error {
		if f.hides(table.TableName) {
			return nil
		}
		var tables []*row.Table
		if looksUp {
			if err := f.explainer.source.AwaitVisible(f.ctx, f.cursor.Seen()); err != nil {
				return err
			}
			tables = f.cursor.Schema().Tables()
		}
		kind := "update"
		if before == nil {
			kind = "insert"
		} else if after == nil {
			kind = "delete"
		}
		return f.tell(kind, f.explainer.report(f.ctx, table, binding, tables, before, after))
	}
}

func (f *watcher) LookBack() (span, commitDelay time.Duration) {
	spec := &f.explainer.policy.Spec
	return policy.LookBack(spec), spec.Strategy.SecondDeleteDelay.Duration
}

func (f *watcher) Cascaded(source.Way, int) {}

func (f *watcher) BindPartial(table *row.Table) source.PartialBinding {
	_, each := f.Bind(table)
	return wholeRows{f.Set.Bind(table, f.among...), each}
}

// wholeRows shows a change once, when as much of it is known as will be.
type wholeRows struct {
	*rules.Binding

	show func(before, after row.Row) error
}

func (w wholeRows) Known(absent []int, before, after row.Row) (more bool, err error) {
	if w.MapKnown(absent, before, after, new(effect.List), func(*rules.Rule, string) {}) {
		return true, nil
	}
	return false, w.show(before, after)
}

func (w wholeRows) Rest(_ []int, before, after row.Row) error { return w.show(before, after) }

func (f *watcher) Unknown(m source.UnknownRows) error {
	report := Report{Effects: []Effect{}}
	if m.Table != (row.TableName{}) {
		report.Table = terminal.Value(m.Table.String())
	}
	cause := report.Table + m.Cause
	if report.Table != "" && f.hides(m.Table) || slices.Contains(f.causes, cause) {
		return nil
	}
	f.causes = append(f.causes, cause)
	for _, rule := range f.Affected(m.Table, m.Columns) {
		if (!m.OnlineSwap || !rule.Sweep.SkipOnlineSchemaChange) && !rule.Spared(f.cursor.Schema().Tables(), m.Table, m.Columns, m.Known) {
			report.Notes = append(report.Notes, sweepNote(rule, m.Cause))
		}
	}
	if report.Notes == nil {
		return nil
	}
	return f.tell("unknown", report)
}

func (f *watcher) Commit() error {
	f.causes = nil
	return nil
}

func (f *watcher) Idle() error { return nil }

func (f *watcher) hides(table row.TableName) bool { return f.only != nil && f.only.TableName != table }

func (f *watcher) tell(kind string, report Report) error {
	return f.show(Change{Time: time.UnixMilli(f.cursor.CommitTime()), Kind: kind, Report: report})
}
