package lookback

import (
	"context"
	"time"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
)

// maxAttempts bounds the snapshots that one call uses up. The second serves the tables that the first was not held up by.
const maxAttempts = 2

// Change is a row before and after. After is nil for a delete. The rows need Table.Widen.
type Change struct {
	Table         *Table
	Before, After row.Row
}

// Action is a key that is set off by a delete or by an update. First says that the event's own rows set it off.
type Action struct {
	Key            *Key
	Deleted, First bool
}

// Answer is what was found for one event.
type Answer struct {
	// Found is false if nothing could be told.
	Found bool
	// Cascaded holds what foreign keys did in tracked tables, to any depth, but for what follows from the actions in Lost.
	Cascaded []Change
	Lost     map[Action]bool
	// Completed holds, by a row's place in the event, what the row may have been before the change, or after it for an insert.
	Completed map[int][]row.Row
}

// Reader answers the questions about one Graph. One goroutine may use it at a time.
type Reader struct {
	server    *conn.Server
	snapshots *Snapshots
	// past is that of the last call, which may still be of use.
	past       *past
	facts      map[*Table]*facts
	triedEarly map[*Table]bool
	// resting holds the tables that have held up a snapshot, and until when they are left alone.
	resting map[*Table]time.Time
}

// NewReader returns a Reader that must be closed.
func NewReader(server *conn.Server, snapshots *Snapshots) *Reader {
	return &Reader{
		server: server, snapshots: snapshots,
		facts: map[*Table]*facts{}, triedEarly: map[*Table]bool{}, resting: map[*Table]time.Time{},
	}
}

// Answer takes events of the journal, in their order and later than those of earlier calls. A snapshot does not keep DDL from
// changing what its tables' names stand for, so the answers hold only if the binlog has no such DDL up to the position through.
func (r *Reader) Answer(ctx context.Context, journal View, questions []*Event) (answers []Answer, through conn.Position) {
	answers = make([]Answer, len(questions))
	r.learnEarly(ctx, questions)
	if r.past != nil && (r.past.snapshot.holds < journal.floors.all || !r.past.snapshot.Resume()) {
		r.Close()
	}
	attempts, found := 0, false
	for next := 0; next < len(questions) && attempts < maxAttempts; {
		if r.past == nil {
			taken := r.snapshots.take(questions[next], journal.floors.all)
			if taken == nil {
				next++
				continue
			}
			r.past = newPast(r, taken)
		}
		answered := r.past.answer(ctx, journal, questions[next:], answers[next:])
		if next, found = next+answered, found || answered > 0; next < len(questions) {
			attempts++
			r.Close()
		}
	}
	if r.past != nil {
		r.past.snapshot.Pause()
	}
	if !found {
		return answers, through
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	through, err := r.server.LoggedEnd(ctx)
	if err != nil {
		clear(answers)
	}
	return answers, through
}

// Close ends the snapshot in use. The Reader can be used again.
func (r *Reader) Close() {
	if r.past != nil {
		r.past.snapshot.End()
		r.past = nil
	}
}
