package worker

import (
	"context"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/cache/checkpoint"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/wait"
)

// patternsLife is how long the tables' definitions are used before they are read from the checkpoint again.
const patternsLife = 5 * time.Second

// admission finds the rule that could have produced a key, such as one that an application has published. It matches the rules'
// templates by the column types in the syncer's checkpoint.
type admission struct {
	rules  *rules.Set
	target *cache.Target
	codec  source.Codec

	mu       wait.Mutex
	patterns *rules.Patterns
	readAt   time.Time
}

func (a *admission) refresh(ctx context.Context) error {
	if time.Since(a.readAt) <= patternsLife {
		return nil
	}
	stored, err := checkpoint.Read(ctx, a.codec, a.target)
	if err != nil {
		return err
	}
	if len(stored) == 0 {
		return problem.Passing(v1alpha1.ReasonStarting, "the syncer has not yet written a checkpoint")
	}
	a.patterns, a.readAt = a.rules.Patterns(stored[len(stored)-1].Bookmark.Schema.Tables()), time.Now()
	return nil
}

// mustStay says whether a key is a counter or a tag set. While the columns' types cannot be read, a placeholder matches any text.
func (a *admission) mustStay(ctx context.Context, key string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.refresh(ctx) != nil && a.patterns == nil {
		a.patterns = a.rules.Patterns(nil)
	}
	return a.patterns.MustStay(key)
}

func (a *admission) admit(ctx context.Context, key string) (rule uint16, ok bool, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.refresh(ctx); err != nil {
		return 0, false, err
	}
	owner, ok := a.patterns.Owner(key)
	if !ok {
		return 0, false, nil
	}
	return owner.Index, true, nil
}
