package syncer

import (
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/source/mysql/schema"
)

type catalogPatterns struct {
	*rules.Patterns

	of *schema.Catalog
}

// kept says whether a key is a counter or a tag set, by the definitions at the reader's position.
func (t *term) kept(key string) bool {
	patterns := t.patterns.Load()
	if catalog := t.catalog.Load(); patterns == nil || patterns.of != catalog {
		patterns = &catalogPatterns{Patterns: t.rules.Patterns(catalog.Tables()), of: catalog}
		t.patterns.Store(patterns)
	}
	return patterns.Kept(key)
}
