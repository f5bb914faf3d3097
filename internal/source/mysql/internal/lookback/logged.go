package lookback

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
)

var errOverBudget = errors.New("too many rows")

// loggedRows is an event with its rows decoded.
type loggedRows struct {
	*Event

	changes []Change
	// blurred says that the snapshot may hold the event already.
	blurred bool
	// answer is nil unless the event is being asked about.
	answer *Answer
}

// decode loses the event's table if it fails.
func (p *past) decode(e *Event, decoders map[*rowimage.TableMap]*rowimage.Decoder) (_ loggedRows, ok bool) {
	t, logged := e.Table, loggedRows{Event: e, blurred: !e.Start.Covers(p.snapshot.Before)}
	var err error
	if decoders[e.TableMap] == nil {
		needs := make([]row.Need, len(t.Row.Columns))
		for _, column := range t.kept {
			needs[column] = row.Spell
		}
		decoders[e.TableMap], err = rowimage.NewDecoder(e.TableMap, t.Row, needs)
	}
	if err == nil {
		decoders[e.TableMap].Referenced = len(t.Keys) > 0
		err = decoders[e.TableMap].Decode(e.Event, func(before, after row.Row) error {
			c := Change{t, t.narrow(before), t.narrow(after)}
			if !e.Cascades && !e.Lacks && c.keepsAll() {
				return nil
			}
			if logged.changes = append(logged.changes, c); !p.charge(c.latest()) {
				return errOverBudget
			}
			return nil
		})
	}
	if err != nil {
		p.lose(t)
	}
	return logged, err == nil
}

func (t *Table) narrow(wide row.Row) row.Row {
	if wide == nil {
		return nil
	}
	kept := pick(wide, t.kept)
	for i := range kept {
		kept[i].Text = bytes.Clone(kept[i].Text)
	}
	return kept
}

func (c Change) latest() row.Row {
	if c.After != nil {
		return c.After
	}
	return c.Before
}

// keepsAll says that an update left every kept column as it was.
func (c Change) keepsAll() bool {
	if c.Before == nil || c.After == nil {
		return false
	}
	for place, column := range c.Table.kept {
		if changed(c.Before[place], c.After[place]) || c.After[place].State == row.Absent && c.Table.Row.Columns[column].Generated {
			return false
		}
	}
	return true
}

func isPartial(values row.Row) bool {
	return slices.ContainsFunc(values, func(v row.Value) bool { return v.State == row.Absent })
}

// needsOldRow says that the row must be known in order to apply the change, or to tell what it set off.
func (l loggedRows) needsOldRow(c Change) bool {
	return c.Table.Tracked && isPartial(c.Before) && (l.Cascades || l.answer != nil || !c.keepsAll() && c.After != nil)
}

// readOldRows reads, in batches, the rows that events of one table will need.
func (p *past) readOldRows(ctx context.Context, t *Table, events []loggedRows) {
	var wanted []row.Row
	for _, logged := range events {
		for _, c := range logged.changes {
			if logged.needsOldRow(c) {
				wanted = append(wanted, c.Before)
			}
		}
	}
	p.readRows(ctx, p.rowsOf(t), wanted)
}

// decodeLogged decodes all events of a table that wait, so that their old rows are read together.
func (p *past) decodeLogged(ctx context.Context, t *Table) *tableRows {
	rows := p.rowsOf(t)
	if len(rows.logged) == 0 {
		return rows
	}
	var events []loggedRows
	decoders := map[*rowimage.TableMap]*rowimage.Decoder{}
	for _, e := range rows.logged {
		logged, ok := p.decode(e, decoders)
		if !ok {
			return rows
		}
		events = append(events, logged)
	}
	rows.logged, rows.decoded = nil, append(rows.decoded, events...)
	p.readOldRows(ctx, t, events)
	return rows
}

// catchUp applies the events of a table that come before a number.
func (p *past) catchUp(ctx context.Context, t *Table, before uint64) *tableRows {
	rows := p.decodeLogged(ctx, t)
	for len(rows.decoded) > 0 && rows.decoded[0].number < before {
		next := rows.decoded[0]
		rows.decoded = rows.decoded[1:]
		for _, c := range next.changes {
			p.apply(ctx, next, c)
		}
	}
	return rows
}

// possible is one thing that a change may have been.
type possible struct {
	Change

	sure bool
}

// apply lays a logged change over its table. It gives what the change may have been, with as many columns as are known.
func (p *past) apply(ctx context.Context, logged loggedRows, c Change) []possible {
	rows := p.rowsOf(c.Table)
	// A versioned table logs the removal of its history like that of a row.
	all := []possible{{c, !logged.blurred && !c.Table.opaque}}
	if c.Before == nil && isPartial(c.After) && !rows.lost {
		all[0].After = p.withDefaults(ctx, c.Table, c.After)
	}
	if logged.needsOldRow(c) {
		name, named := rows.nameOf(c.Before)
		if rows.lost || !named || rows.identity == nil || len(rows.row(name).versions) == 0 && !logged.blurred {
			p.lose(c.Table)
		} else {
			all = nil
			for _, v := range rows.row(name).versions {
				all = append(all, possible{Change{c.Table, v.values, c.After}, v.sure && !logged.blurred})
			}
		}
	}
	for i, one := range all {
		if one.Before != nil && one.After != nil {
			all[i].After = c.Table.fill(one.After, one.Before)
		}
	}
	if c.Table.Tracked && !rows.lost && !c.keepsAll() && !rows.replace(c, all, logged.blurred) {
		p.lose(c.Table)
	}
	return all
}

// fill gives an updated row the old values of the columns that the update did not set.
func (t *Table) fill(after, before row.Row) row.Row {
	filled := slices.Clone(after)
	for place, column := range t.kept {
		switch {
		case after[place].State != row.Absent:
		case t.Row.Columns[column].Generated: // A replica computes it again, and does not log it.
			filled[place].State = row.Unreadable
		default:
			filled[place] = before[place]
		}
	}
	return filled
}

func (t *tableRows) replace(c Change, all []possible, blurred bool) (ok bool) {
	supersede := func(values row.Row) bool {
		if values == nil || t.identity == nil {
			return true
		}
		name, known := t.nameOf(values)
		t.row(name).supersede(blurred)
		return known
	}
	ok = supersede(c.Before)
	for _, one := range all {
		ok = ok && supersede(one.After)
	}
	for _, one := range all {
		ok = ok && (one.After == nil || t.add(version{values: one.After, sure: one.sure && t.identity != nil}))
	}
	return ok
}
