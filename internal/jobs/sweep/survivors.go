package sweep

import (
	"context"
	"slices"
	"time"

	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
)

const (
	rowsPerQuery = 500
	// queryLimit is how long stale keys wait for the sake of those that may not be.
	queryLimit = 2 * time.Second
)

// suspect is a key that is stale if its row has gone.
type suspect struct {
	job        string
	primaryKey []string
	delete     effect.Effect
}

// sortOut adds the deletes of the suspects that no row vouches for. A sweep begins once its cause is visible, so a row that is read now
// has outlived it, or was inserted since, and then its key is deleted for that.
func (s *scan) sortOut(ctx context.Context, suspects map[rules.RowKeys][]suspect, found *stepResult) {
	for template, all := range suspects {
		for chunk := range slices.Chunk(all, rowsPerQuery) {
			given := s.given(ctx, template, chunk)
			for _, one := range chunk {
				if !given[keyspace.Original(one.delete.Key)] {
					found.add(one.job, rules.Ours, one.delete)
				}
			}
		}
	}
}

func (s *scan) given(ctx context.Context, template rules.RowKeys, suspects []suspect) map[string]bool {
	if s.sourceFailed.Load() {
		return nil
	}
	primaryKeys := make([][]string, len(suspects))
	for i, one := range suspects {
		primaryKeys[i] = one.primaryKey
	}
	ctx, cancel := context.WithTimeout(ctx, queryLimit)
	defer cancel()
	rows, err := s.config.Source.Get(ctx, template.Table, template.Columns(), primaryKeys)
	if err != nil {
		s.sourceFailed.Store(true)
		return nil
	}
	return template.Given(rows)
}
