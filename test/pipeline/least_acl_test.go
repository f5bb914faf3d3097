package pipeline

import (
	"testing"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

// The rules are those of docs/reference/security.md.
func TestTheLeastACLServesACluster(t *testing.T) {
	t.Parallel()
	cluster := testbed.StartCluster(t, 3, 0)
	s := newShop(t, testbed.SharedMySQL(t, testbed.AnyMySQL), cluster.Spec(), cluster.Client)
	grant := func(pattern string) {
		for _, node := range cluster.Nodes {
			s.useRedisUser(node, "~unstale:*", pattern, "+@read", "+@write", "+@scripting", "+@connection", "-@dangerous", "+time", "+info",
				"+cluster|slots", "+cluster|nodes")
		}
	}
	grant("~item:?")
	s.run()
	s.fill(items(1, 100)...)
	s.update(1, 10)
	s.awaitGone(items(1, 9)...)
	s.Await(t, "the refused key is queued", func(status v1alpha1.PolicyStatus) bool {
		return status.FailedDeletes != nil && status.FailedDeletes.Retrying > 0
	})

	grant("~item:*")
	s.awaitGone("item:10")
	s.sql("TRUNCATE item")
	s.awaitGone(items(1, 100)...)
}
