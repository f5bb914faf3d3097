package lookback

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
)

const (
	// factsLimit is short, since the snapshot may hold locks meanwhile. earlyFactsLimit is for the time before it is read.
	factsLimit      = 400 * time.Millisecond
	earlyFactsLimit = 2 * time.Second
)

var errNoSnapshots = errors.New("the table is not in InnoDB, so a snapshot shows its present rows")

// facts are what looking back needs of a table and its definition does not hold. They last until the next DDL.
type facts struct {
	innoDB bool
	// collations and defaults are by column.
	collations map[int]collation
	defaults   map[int]row.Value
}

type collation struct{ charset, name string }

// learnEarly reads the facts of the tables that the questions can reach, since a busy server may answer too slowly for the
// time that a snapshot's reads have. Each table gets one such try, so that one which always fails does not age the snapshots.
func (r *Reader) learnEarly(ctx context.Context, questions []*Event) {
	ctx, cancel := context.WithTimeout(ctx, earlyFactsLimit)
	defer cancel()
	for _, e := range questions {
		if r.triedEarly[e.Table] {
			continue
		}
		e.Table.Below(func(t *Table) {
			if t.Tracked && !r.triedEarly[t] && ctx.Err() == nil {
				_ = r.learn(ctx, t, earlyFactsLimit) // The read that needs the facts asks again.
			}
			r.triedEarly[t] = true
		})
	}
}

// learn fails unless a snapshot can show the table.
func (r *Reader) learn(ctx context.Context, t *Table, limit time.Duration) error {
	if r.facts[t] == nil {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		found, err := r.server.Query(ctx, `SELECT column_name, character_set_name, collation_name,
			(SELECT engine FROM information_schema.tables WHERE table_schema = ? AND table_name = ?)
			FROM information_schema.columns WHERE table_schema = ? AND table_name = ?`, t.Name.Database, t.Name.Name, t.Name.Database, t.Name.Name)
		if err != nil {
			return err
		}
		learnt := &facts{collations: map[int]collation{}, defaults: map[int]row.Value{}}
		for _, column := range found {
			learnt.collations[t.Row.Find(string(column[0].Text))] = collation{string(column[1].Text), string(column[2].Text)}
			learnt.innoDB = string(column[3].Text) == "InnoDB"
		}
		r.facts[t] = learnt
	}
	if !r.facts[t].innoDB {
		return errNoSnapshots
	}
	return nil
}

// withDefaults fills in the columns that a MINIMAL insert leaves out. The server logs every default that it computes, so
// these are constants. One that cannot be told is unreadable.
func (p *past) withDefaults(ctx context.Context, t *Table, inserted row.Row) row.Row {
	filled := slices.Clone(inserted)
	for place, column := range t.kept {
		if filled[place].State == row.Absent {
			filled[place] = p.defaultOf(ctx, t, column)
		}
	}
	return filled
}

func (p *past) defaultOf(ctx context.Context, t *Table, column int) row.Value {
	value := row.Value{State: row.Unreadable}
	if t.Row.Columns[column].Generated {
		return value
	}
	p.query(t, func() error {
		if err := p.reader.learn(ctx, t, factsLimit); p.reader.facts[t] == nil {
			return err
		}
		defaults := p.reader.facts[t].defaults
		if known, ok := defaults[column]; ok {
			value = known
			return nil
		}
		ctx, cancel := context.WithTimeout(ctx, factsLimit)
		defer cancel()
		// DEFAULT needs a row, which the snapshot may be too old to have.
		found, err := p.reader.server.Query(ctx, "SELECT DEFAULT("+t.list([]int{column})+") FROM "+conn.QuoteTable(t.Name)+" LIMIT 1")
		if len(found) > 0 {
			value, defaults[column] = found[0][0], found[0][0]
		}
		return err
	})
	return value
}
