package lookback

import (
	"cmp"
	"context"
	"slices"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
)

// answer carries the past forward through the questions, and says how many it has answered before the snapshot ended.
//
// Earlier cascades are followed again, since neither the snapshot nor the binlog need show what they did: if parent 1 became 2
// and is then deleted, nothing else tells of a child of 2.
func (p *past) answer(ctx context.Context, journal View, questions []*Event, answers []Answer) (answered int) {
	for t, floor := range journal.floors.byTable {
		if floor > p.snapshot.holds {
			p.lose(t)
		}
	}
	steps := p.takeEvents(journal, questions, answers)
	p.readAhead(ctx, steps)
	for _, step := range steps {
		if step.changes != nil {
			p.take(ctx, step)
		}
		if p.ended {
			clear(answers[answered:])
			return answered
		}
		if step.answer != nil {
			answered++
		}
	}
	return answered
}

// takeEvents returns the events that must be taken in turn. It leaves the others with their tables.
func (p *past) takeEvents(journal View, questions []*Event, answers []Answer) (steps []loggedRows) {
	first, _ := slices.BinarySearchFunc(journal.events, p.through+1, func(e *Event, number uint64) int { return cmp.Compare(e.number, number) })
	decoders := map[*rowimage.TableMap]*rowimage.Decoder{}
	for _, e := range journal.events[first:] {
		if len(questions) == 0 {
			break
		}
		p.through = e.number
		if rows := p.rowsOf(e.Table); e != questions[0] && !e.Cascades {
			if !rows.lost {
				rows.logged = append(rows.logged, e)
			}
			continue
		}
		step, ok := p.decode(e, decoders)
		if !ok {
			step.changes = nil
		}
		if e == questions[0] {
			step.answer, questions, answers = &answers[0], questions[1:], answers[1:]
		}
		steps = append(steps, step)
	}
	return steps
}

func (k *Key) actsOn(c Change) bool {
	if k.ParentColumns == nil {
		return k.setOff(nil, c.Before, c.After)
	}
	return k.setOff(k.Parent.places(k.ParentColumns), c.Before, c.After)
}

// applyTo gives what the key does to one child.
func (k *Key) applyTo(parent Change, child row.Row) Change {
	t, places := k.Child, k.Child.places(k.Columns)
	after := k.act(k.Parent.places(k.ParentColumns), places, parent.Before, parent.After, child)
	if after != nil {
		for _, place := range t.places(t.computedFrom(k.Columns)) {
			if place >= 0 {
				after[place] = row.Value{State: row.Unreadable}
			}
		}
	}
	return Change{t, child, after}
}

// take applies an event, and follows its cascades.
func (p *past) take(ctx context.Context, step loggedRows) {
	answer := cmp.Or(step.answer, &Answer{})
	*answer = Answer{Found: true, Lost: map[Action]bool{}, Completed: map[int][]row.Row{}}
	p.catchUp(ctx, step.Table, step.number)
	for place, c := range step.changes {
		all := p.apply(ctx, step, c)
		if step.Cascades {
			w := walk{past: p, at: step.number, answer: answer, seen: map[seenChange]bool{}}
			w.follow(ctx, step.Table, all, true)
		}
		if !step.Lacks || p.rowsOf(step.Table).lost {
			continue
		}
		for _, one := range all {
			if one.Before == nil {
				one.Before = one.After
			}
			answer.Completed[place] = append(answer.Completed[place], one.Before)
		}
	}
}

// walk follows the cascades of one parent's change.
type walk struct {
	*past

	// at is the number of the parent's event.
	at     uint64
	answer *Answer
	// seen ends the loops that versions which are not sure, and so stay, can form.
	seen map[seenChange]bool
}

type seenChange struct {
	table         *Table
	before, after string
}

// follow takes changes of one table down each of its keys.
func (w walk) follow(ctx context.Context, t *Table, changes []possible, first bool) {
	for _, k := range t.Keys {
		parents := slices.DeleteFunc(slices.Clone(changes), func(parent possible) bool { return !k.actsOn(parent.Change) })
		if len(parents) == 0 || !k.Child.Tracked {
			continue
		}
		if children, known := w.children(ctx, k, parents); known {
			w.follow(ctx, k.Child, children, false)
			continue
		}
		w.lose(k.Child)
		for _, parent := range parents {
			w.answer.Lost[Action{k, parent.After == nil, first}] = true
		}
	}
}

// children applies a key's action, and gives the changes that it makes.
func (w walk) children(ctx context.Context, k *Key, parents []possible) (changes []possible, known bool) {
	if !k.Alike {
		return nil, false
	}
	places := k.Parent.places(k.ParentColumns)
	values := make([]row.Row, len(parents))
	for i, parent := range parents {
		if values[i] = pick(parent.Before, places); !k.carries(values[i]) || parent.After != nil && !k.carries(pick(parent.After, places)) {
			return nil, false
		}
	}
	rows := w.catchUp(ctx, k.Child, w.at)
	found, known := w.find(ctx, k, values)
	if !known {
		return nil, false
	}
	for i, parent := range parents {
		for _, child := range found[i] {
			if child.gone {
				continue
			}
			c := possible{k.applyTo(parent.Change, child.values), parent.sure && child.sure && child.surely && !rows.orderMatters}
			if child.sure = false; c.sure {
				child.remove()
			}
			if !w.charge(c.After) || c.After != nil && !rows.add(version{values: c.After, sure: c.sure}) {
				return nil, false
			}
			if seen := (seenChange{k.Child, encode(c.Before), encode(c.After)}); !w.seen[seen] {
				changes, w.answer.Cascaded, w.seen[seen] = append(changes, c), append(w.answer.Cascaded, c.Change), true
			}
		}
	}
	return changes, true
}
