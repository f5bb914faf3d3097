package lookback

import (
	"cmp"
	"context"
	"slices"

	"github.com/unstale/unstale/internal/row"
)

// readAhead reads, level by level, what the steps are likely to need. Many cascades then share a few queries. What it misses is
// read when it is needed.
func (p *past) readAhead(ctx context.Context, steps []loggedRows) {
	byTable := map[*Table][]loggedRows{}
	var level []Change
	for _, step := range steps {
		if byTable[step.Table] = append(byTable[step.Table], step); step.Cascades {
			level = append(level, step.changes...)
		}
	}
	for t, events := range byTable {
		p.readOldRows(ctx, t, events)
	}
	type parentOf struct {
		key    *Key
		values string
	}
	for seen := map[parentOf]bool{}; len(level) > 0; {
		byKey := setOffBy(level)
		level = nil
		for k, parents := range byKey {
			var wanted []row.Row
			for _, parent := range parents {
				values := pick(parent.Before, k.Parent.places(k.ParentColumns))
				if name := (parentOf{k, encode(values)}); allPresent(values) && !seen[name] {
					wanted, seen[name] = append(wanted, values), true
				}
			}
			// One parent stands for all, and a delete leads furthest.
			parent := slices.MinFunc(parents, func(a, b Change) int { return cmp.Compare(len(a.After), len(b.After)) })
			for _, child := range p.likelyChildren(ctx, k, wanted, byTable[k.Child]) {
				level = append(level, k.applyTo(parent, child))
			}
		}
	}
}

// setOffBy groups changes by the keys into tracked tables that they set off.
func setOffBy(changes []Change) map[*Key][]Change {
	byKey := map[*Key][]Change{}
	for _, c := range changes {
		for _, k := range c.Table.Keys {
			if k.Alike && k.Child.Tracked && k.actsOn(c) {
				byKey[k] = append(byKey[k], c)
			}
		}
	}
	return byKey
}

// likelyChildren gives the rows that some parents have now, and those that events which have yet to be applied give them.
func (p *past) likelyChildren(ctx context.Context, k *Key, parents []row.Row, steps []loggedRows) (children []row.Row) {
	if len(parents) == 0 {
		return nil
	}
	found, known := p.find(ctx, k, parents)
	if !known {
		return nil
	}
	for _, child := range slices.Concat(found...) {
		children = append(children, child.values)
	}
	var written []row.Row
	all, places := slices.Clone(parents), k.Child.places(k.Columns)
	for _, logged := range slices.Concat(p.decodeLogged(ctx, k.Child).decoded, steps) {
		for _, c := range logged.changes {
			if c.After != nil && allPresent(pick(c.After, places)) {
				written, all = append(written, c.After), append(all, pick(c.After, places))
			}
		}
	}
	compared, known := p.compared(ctx, k, all)
	isParent := map[string]bool{}
	for i := 0; known && i < len(all); i++ {
		if i < len(parents) {
			isParent[compared[i]] = true
		} else if isParent[compared[i]] {
			children = append(children, written[i-len(parents)])
		}
	}
	return children
}
