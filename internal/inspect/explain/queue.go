package explain

import (
	"context"
	"fmt"

	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/inspect/terminal"
	"github.com/unstale/unstale/internal/retry"
)

// Queued says what the retry queue holds for a key.
type Queued struct {
	Waiting    *Failure `json:"waiting,omitempty"`
	DeadLetter *Failure `json:"deadLetter,omitempty"`
	// Unknown, unless empty, says why the key may wait all the same.
	Unknown string `json:"unknown,omitempty"`
}

// Failure is an effect that Redis has refused.
type Failure struct {
	// ID is what dead-letters takes.
	ID       string `json:"id"`
	Attempts int32  `json:"attempts"`
	Error    string `json:"error"`
}

func searchQueue(ctx context.Context, open func() (retry.Queue, error), key string) (found Queued) {
	queue, err := open()
	if err != nil {
		return Queued{Unknown: terminal.Prose(err.Error())}
	}
	defer queue.Close()
	note := func(into **Failure, e retry.Entry) {
		if stored := string(e.Key); stored == key || stored == keyspace.Original(key) {
			*into = &Failure{e.ShortID(), e.Attempts, terminal.Value(e.Error)}
		}
	}
	// The dead letters come last, since that is where entries go.
	if searchable, ok := queue.(retry.Searchable); ok {
		err = searchable.Waiting(ctx, func(e retry.Entry) { note(&found.Waiting, e) })
	} else {
		var stats retry.Stats
		if stats, err = queue.Stats(ctx); stats.Retrying > 0 || stats.Uncounted {
			found.Unknown = fmt.Sprintf("%d keys wait in the queue, and its broker does not show which", stats.Retrying)
		}
	}
	if err == nil {
		_, err = retry.Decide(ctx, queue, retry.Keep, func(e retry.Entry) bool {
			note(&found.DeadLetter, e)
			return false
		})
	}
	if err != nil {
		found.Unknown = terminal.Prose(err.Error())
	}
	return found
}
