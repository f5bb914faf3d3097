package follower

import (
	"slices"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/lookback"
)

// giveUp reports what a question leaves unknown.
func (f *follower) giveUp(q pastQuestion) error {
	_, err := f.passAnswer(q, lookback.Answer{})
	f.count(source.Swept, q.cascading)
	return err
}

// passAnswer passes on the rows that were found, and reports the others as unknown.
func (f *follower) passAnswer(q pastQuestion, answer lookback.Answer) (source.Way, error) {
	way := source.LookedBack
	if !answer.Found || len(answer.Lost) > 0 {
		way = source.Swept
	}
	for _, c := range answer.Cascaded {
		told, err := f.passCascaded(c.Table, c.Table.Widen(c.Before), c.Table.Widen(c.After))
		if err != nil {
			return way, err
		}
		if !told {
			way = source.Swept
		}
	}
	for action := range answer.Lost {
		if !action.First {
			if err := f.sweepThrough(action.Key, action.Deleted, false); err != nil {
				return way, err
			}
		}
	}
	if !q.event.Lacks && way == source.LookedBack {
		return way, nil
	}
	place := -1
	return way, q.route.decoder.Decode(q.event.Event, func(before, after row.Row) error {
		if place++; q.event.Lacks {
			if err := q.route.complete(before, after, answer.Completed[place]); err != nil {
				return err
			}
		}
		if !q.event.Cascades {
			return nil
		}
		return f.sweepLost(q.route.table, before, after, answer)
	})
}

// complete passes on the keys that a logged row did not tell, for each of its possible versions.
func (r *route) complete(before, after row.Row, versions []row.Row) error {
	absent := r.binding.absent(before, after)
	switch {
	case absent == nil:
		return nil
	case len(versions) == 0:
		return r.binding.partial.Rest(absent, before, after)
	}
	lacking := &before
	if before == nil {
		lacking = &after
	}
	*lacking = slices.Clone(*lacking)
	for _, version := range versions {
		whole := r.table.Widen(version)
		for _, column := range absent {
			(*lacking)[column] = whole[column]
		}
		if err := r.binding.partial.Rest(absent, before, after); err != nil {
			return err
		}
	}
	return nil
}

// sweepLost is for the actions that a logged row set off, and whose rows were not found. Keys that read only the foreign
// key's columns still need no sweep.
func (f *follower) sweepLost(t *lookback.Table, before, after row.Row, answer lookback.Answer) error {
	for _, k := range t.Keys {
		if !k.Child.Tracked || !k.SetOff(before, after) || answer.Found && !answer.Lost[lookback.Action{Key: k, Deleted: after == nil, First: true}] {
			continue
		}
		if !t.Tracked {
			f.noteAbsent(k, before)
		}
		childBefore, childAfter, known := k.ToChild(before, after)
		if known = known && f.completer != nil && k.Child.Definition.Watched; known {
			b := f.bind(k.Child.Definition)
			if _, err := b.partial.Known(b.absent(childBefore, childAfter), childBefore, childAfter); err != nil {
				return err
			}
		}
		if err := f.sweepThrough(k, after == nil, known); err != nil {
			return err
		}
	}
	return nil
}

// sweepThrough reports all that may follow from a key's action.
func (f *follower) sweepThrough(k *lookback.Key, deleted, known bool) error {
	reaches, action := f.questions.reaches, lookback.Action{Key: k, Deleted: deleted, First: known}
	if _, has := reaches[action]; !has {
		reaches[action] = cascadeThrough(f.lookBacks.graph.Catalog, k, deleted, known)
	}
	return f.passUnknown(reaches[action])
}
