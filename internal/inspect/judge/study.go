package judge

import (
	"context"
	"errors"

	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/pattern"
)

// maxStudiedPages bounds the scan for other keys of a template.
const maxStudiedPages = 100

var errEnough = errors.New("enough keys")

// Study learns from other keys of a key's template what its values are made of. It does so once for each template.
func (j *Judge) Study(ctx context.Context, key string) error {
	producers := j.Patterns.Producers(keyspace.Original(key))
	if len(producers) == 0 || producers[0].Key.Value != nil || j.stateOf(producers[0].Key).studied {
		return nil
	}
	template, pages := producers[0].Key, 0
	j.stateOf(template).studied = true
	var keys []string
	err := j.Redis.Scan(ctx, pattern.EscapeGlob(template.Prefix())+"*", func(page []string) error {
		for _, other := range page {
			if theirs := j.Patterns.Producers(other); len(keys) < BatchSize && other != key && len(theirs) > 0 && theirs[0].Key == template {
				keys = append(keys, other)
			}
		}
		if pages++; pages == maxStudiedPages || len(keys) == BatchSize {
			return errEnough
		}
		return nil
	})
	if err == nil || errors.Is(err, errEnough) {
		_, err = j.Keys(ctx, keys, false)
	}
	return err
}

func (j *Judge) stateOf(template *rules.Key) *templateState {
	if j.templates[template] == nil {
		j.templates[template] = &templateState{copies: map[string]*copies{}, learnt: map[string]bool{}}
	}
	return j.templates[template]
}
