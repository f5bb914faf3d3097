package pipeline

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

// requireSmall checks the peak resident size against a pod's default limit.
func (s *shop) requireSmall() {
	s.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.PID()))
	require.NoError(s.T, err)
	var kibibytes int
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(peak, &kibibytes)
	require.NoError(s.T, err)
	s.Logf("the peak is %d MiB", kibibytes>>10)
	require.Less(s.T, kibibytes>>10, 512)
}

// document is the SQL for a document with a slug, and a list that repeats an item.
func document(slug, item string, count int) string {
	return fmt.Sprintf(`CONCAT('{"items": [', REPEAT('%s,', %d), '{"a": 7}], "slug": "%s"}')`, item, count, slug)
}

func documentShop(t *testing.T, flavor testbed.Flavor) *shop {
	server := testbed.StartRedis(t)
	s := newShop(t, testbed.StartMySQL(t, flavor), server.Spec(), server.Client)
	s.sql("CREATE TABLE page(id INT PRIMARY KEY, doc JSON, views INT)")
	return s
}

func TestKeysOfAHugeDocumentTakeLittleMemory(t *testing.T) {
	t.Parallel()
	for _, flavor := range []testbed.Flavor{testbed.MySQL84, testbed.MariaDB} {
		t.Run(string(flavor), func(t *testing.T) {
			t.Parallel()
			s := documentShop(t, flavor)
			s.spec.Rules = []v1alpha1.Rule{
				{Name: "slug", Table: "page", Keys: []string{"slug:#{doc.slug}"}, When: "'items' in doc"},
				{Name: "last", Table: "page", Keys: []string{"last:#{doc.items[size(doc.items) - 1].a}"}},
				{Name: "loop", Table: "page", Keys: []string{"loop:#{doc.items.exists(i, i.a == 7)}"}},
			}
			s.sql("INSERT INTO page VALUES (1, " + document("old", `{"a":1}`, 1_000_000) + ", 0)")
			s.run()
			s.fill("slug:old", "slug:new", "slug:other", "last:7", "last:1", "loop:false")
			s.sql("UPDATE page SET doc = " + document("new", `{"a":1}`, 1_000_000))
			s.awaitGone("slug:old", "slug:new", "last:7", "loop:false")
			status := s.settle()
			s.requireKept("slug:other", "last:1")
			require.Len(t, status.Sweeps, 1)
			require.Contains(t, status.Sweeps[0].Cause, "the expression costs more than")
			s.requireSmall()
		})
	}
}

func TestADocumentPastTheLimitIsSwept(t *testing.T) {
	t.Parallel()
	s := documentShop(t, testbed.MySQL84)
	s.spec.Rules = []v1alpha1.Rule{{Name: "slug", Table: "page", Keys: []string{"slug:#{doc.slug}"}}}
	s.run()
	s.fill("slug:new")
	s.sql("INSERT INTO page VALUES (1, " + document("new", `"`+strings.Repeat("x", 1000)+`"`, 17_000) + ", 0)")
	s.awaitGone("slug:new")
	require.Contains(t, s.settle().Sweeps[0].Cause, `column "doc" is too large`)
	s.requireSmall()
}

func TestRefreshOfAHugeDocumentTakesLittleMemory(t *testing.T) {
	t.Parallel()
	s := documentShop(t, testbed.MariaDB)
	s.spec.Strategy.Type = v1alpha1.StrategyRefresh
	s.spec.Rules = []v1alpha1.Rule{
		{Name: "slug", Table: "page", Values: []v1alpha1.Value{{Key: "slug:#{id}", Format: v1alpha1.FormatText, Expression: "doc.slug"}}},
		{Name: "items", Table: "page", Values: []v1alpha1.Value{{Key: "items:#{id}", Expression: "doc.items"}}},
	}
	s.sql("INSERT INTO page VALUES (1, '{}', 0)")
	s.run()
	s.sql("UPDATE page SET doc = " + document("new", `{"a":1}`, 1_000_000))
	// On a busy machine a read can pass its time limit, and the value is then only deleted.
	testbed.Eventually(t, "one value is refreshed, and the other found too large", func() bool {
		s.settle()
		s.fill("slug:1", "items:1")
		s.sql("UPDATE page SET views = views + 1")
		degraded := meta.FindStatusCondition(s.settle().Conditions, v1alpha1.ConditionDegraded)
		return s.cache.Get(ctx, "slug:1").Val() == "new" && strings.Contains(degraded.Message, "a value is larger than")
	})
	s.awaitGone("items:1")
	s.requireSmall()
}

func TestTheLargestPolicyTakesLittleMemory(t *testing.T) {
	t.Parallel()
	s, _ := plainShop(t)
	s.spec.Rules = make([]v1alpha1.Rule, 128)
	for r := range s.spec.Rules {
		s.spec.Rules[r] = v1alpha1.Rule{Name: fmt.Sprint("r", r), Table: "item"}
		for k := range 32 {
			s.spec.Rules[r].Keys = append(s.spec.Rules[r].Keys, fmt.Sprintf("r%d:k%d:#{upper(sku + '%[1]d')}:#{id + %[3]d}", r, k, 32*r+k))
		}
	}
	s.run()
	s.fill("r0:k0:S10:1", "r127:k31:S1127:4096")
	s.update(1, 10)
	s.awaitGone("r0:k0:S10:1", "r127:k31:S1127:4096")
	s.settle()
	s.requireSmall()
}
