//go:build frameworks

package frameworks_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy/policyfile"
	"github.com/unstale/unstale/test/testbed"
)

// recipe is unstale running a sample on a database and a Redis of its own.
type recipe struct {
	mysql    *testbed.MySQL
	redis    *testbed.Redis
	unstale  *testbed.Unstale
	database string
}

func newRecipe(t *testing.T) *recipe {
	mysql := testbed.SharedMySQL(t, testbed.MariaDB)
	return &recipe{mysql: mysql, redis: testbed.StartRedis(t), database: mysql.Database(t)}
}

// sampleSpec is a sample policy's spec, on the test's servers.
func sampleSpec(t *testing.T, name string, source v1alpha1.MySQL, redis *testbed.Redis) v1alpha1.PolicySpec {
	sample, err := policyfile.Load("../../config/samples/"+name+".yaml", "")
	require.NoError(t, err)
	spec := sample.Spec
	spec.Source.MySQL, spec.Target.Redis.Addresses = source, []string{redis.Address}
	return spec
}

// start runs the sample without the second delete, which only makes each change take a second longer.
func (r *recipe) start(t *testing.T, name string) {
	spec := sampleSpec(t, name, r.mysql.Spec(r.database), r.redis)
	spec.Strategy.Type = v1alpha1.StrategyDelete
	r.unstale = testbed.StartUnstale(t, testbed.PolicyYAML(t, spec, testbed.Secrets()))
	r.unstale.AwaitSettled(t, r.mysql)
}

// change runs the statements, calls meanwhile before unstale can see them, and returns once unstale has handled them.
func (r *recipe) change(t *testing.T, statements string, meanwhile func()) {
	r.unstale.Freeze(t)
	r.mysql.Exec(t, r.database, statements)
	meanwhile()
	r.unstale.Thaw(t)
	r.unstale.AwaitSettled(t, r.mysql)
}
