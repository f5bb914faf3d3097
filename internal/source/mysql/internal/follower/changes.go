package follower

import (
	"slices"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/lookback"
	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
)

// openEvent is what the rows of the event that is being read have left to look back for.
type openEvent struct {
	// cascading counts the rows that set off a key into a tracked table, and lacks says that a key needs an absent column.
	cascading int
	lacks     bool
}

// eachRow passes on at once all that a row tells by itself. keys are those that its changes can set off unlogged.
func (f *follower) eachRow(r *route, keys []*lookback.Key) func(before, after row.Row) error {
	b := r.binding
	return func(before, after row.Row) error {
		if b != nil {
			var err error
			if absent := b.absent(before, after); absent == nil {
				err = b.each(before, after)
			} else {
				var more bool
				more, err = b.partial.Known(absent, before, after)
				f.open.lacks = f.open.lacks || more
			}
			if err != nil {
				return err
			}
		}
		if len(keys) == 0 {
			return nil
		}
		return f.setOff(keys, before, after)
	}
}

// absent lists the columns that the watcher needs, and that the old row's image lacks, or the new row's for an insert.
func (b *binding) absent(before, after row.Row) (columns []int) {
	if before == nil {
		before = after
	}
	for _, column := range b.spelt {
		if before[column].State == row.Absent {
			columns = append(columns, column)
		}
	}
	return columns
}

// setOff handles and counts the cascades of a logged change that need no look-back.
func (f *follower) setOff(keys []*lookback.Key, before, after row.Row) error {
	acts, tracked := false, false
	for _, k := range keys {
		if k.SetOff(before, after) {
			acts, tracked = true, tracked || k.Child.Tracked
		}
	}
	if !acts {
		return nil
	}
	told, err := f.fromParent(keys, before, after)
	switch {
	case tracked:
		f.open.cascading++
	case told:
		f.count(source.FromParent, 1)
	default:
		f.count(source.Swept, 1)
	}
	return err
}

// fromParent takes a change down the keys whose own columns tell all, and says whether it could. It does not know whether
// there were any children.
func (f *follower) fromParent(keys []*lookback.Key, before, after row.Row) (told bool, err error) {
	told = true
	for _, k := range keys {
		if k.Child.Tracked || !k.SetOff(before, after) {
			continue
		}
		childBefore, childAfter, ok := k.ToChild(before, after)
		if ok {
			ok, err = f.passCascaded(k.Child, childBefore, childAfter)
		} else {
			f.noteAbsent(k, before)
			err = f.sweepThrough(k, after == nil, false)
		}
		if told = told && ok; err != nil {
			return false, err
		}
	}
	return told, nil
}

// passCascaded passes on a change that a foreign key made.
func (f *follower) passCascaded(t *lookback.Table, before, after row.Row) (told bool, err error) {
	if t.Definition.Watched {
		if err := f.bind(t.Definition).each(before, after); err != nil {
			return false, err
		}
	}
	return f.fromParent(t.Keys, before, after)
}

// noteAbsent makes ready for sessions with a binlog_row_image of their own.
func (f *follower) noteAbsent(k *lookback.Key, before row.Row) {
	if slices.ContainsFunc(k.ParentColumns, func(column int) bool { return before[column].State == row.Absent }) {
		f.lookBacks.nextGaps.Columns = true
	}
}

// closeEvent journals an event whose rows have been read, and asks about it if they have left something open.
func (f *follower) closeEvent(r *route, m *rowimage.TableMap, e rowimage.Event) error {
	l, open := &f.lookBacks, f.open
	tracked := r.table != nil && r.table.Tracked
	journals := l.reader != nil && !l.catchingUp
	if open == (openEvent{}) && (!journals || !tracked) {
		return nil
	}
	l.nextGaps.Columns = l.nextGaps.Columns || open.lacks && !tracked
	event := lookback.Event{Event: e, Table: r.table, TableMap: m, Cascades: open.cascading > 0, Lacks: open.lacks}
	if !journals || !tracked && !event.Cascades {
		return f.giveUp(pastQuestion{new(event), r, open.cascading})
	}
	f.noteRollbacks()
	event.Start = f.cursor.stream.Start()
	q := pastQuestion{l.journal.Add(event), r, open.cascading}
	if open == (openEvent{}) || f.queue(q) {
		return nil
	}
	return f.giveUp(q)
}

func (f *follower) count(way source.Way, rows int) {
	if f.completer != nil && rows > 0 {
		f.completer.Cascaded(way, rows)
	}
}
