// Package cases runs small fixtures through the real program: some SQL, and the keys that must go and stay.
package cases

import (
	"flag"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// Cases mostly wait, so more of them run at once than -parallel would allow.
const casesAtOnce = 5

var everyServer = flag.Bool("every-server", false, "run each case on every server that it is for, and not only on one")

var throughRelay = flag.Bool("relay", false, "run each case as the member of a shared source")

func TestCases(t *testing.T) {
	fixtures := readFixtures(t)
	var flavors sync.WaitGroup
	for _, flavor := range testbed.Flavors {
		flavors.Go(func() { t.Run(string(flavor), func(t *testing.T) { runOn(t, flavor, fixtures) }) })
	}
	flavors.Wait()
}

func runOn(t *testing.T, flavor testbed.Flavor, fixtures map[string]fixture) {
	testbed.Need(t, string(flavor))
	var together sync.WaitGroup
	var alone []func()
	turns := make(chan struct{}, casesAtOnce)
	for _, name := range slices.Sorted(maps.Keys(fixtures)) {
		f := fixtures[name]
		run := func() { t.Run(name, func(t *testing.T) { f.run(t, flavor) }) }
		switch {
		case !slices.Contains(f.servers(), flavor):
		case f.Alone:
			alone = append(alone, run)
		default:
			together.Go(func() {
				turns <- struct{}{}
				defer func() { <-turns }()
				run()
			})
		}
	}
	together.Wait()
	for _, run := range alone {
		run()
	}
}

func (f fixture) servers() []testbed.Flavor {
	switch {
	case *everyServer:
		return f.On
	case slices.Contains(f.On, testbed.AnyMySQL):
		return []testbed.Flavor{testbed.AnyMySQL}
	}
	return f.On[:1]
}

func (f fixture) run(t *testing.T, flavor testbed.Flavor) {
	var server *testbed.MySQL
	if f.Flags != nil {
		server = testbed.StartMySQL(t, flavor, f.Flags...)
	} else {
		server = testbed.SharedMySQL(t, flavor)
	}
	program, cache, status := f.play(t, server, way{
		edit:   func(*v1alpha1.PolicySpec) {},
		begin:  func(u *testbed.Unstale, _ *testbed.Redis) { u.AwaitReady(t) },
		settle: func(u *testbed.Unstale, _ *testbed.Redis) v1alpha1.PolicyStatus { return u.AwaitSettled(t, server) },
	})
	for _, key := range f.Gone {
		assert.EqualValues(t, 0, cache.Do(t, "EXISTS", key), "%q is stale; causes: %s", key, causes(status))
	}
	for _, key := range f.Kept {
		assert.EqualValues(t, 1, cache.Do(t, "EXISTS", key), "%q was deleted; causes: %s", key, causes(status))
	}
	switch {
	case f.MaySweep:
	case *throughRelay && causes(status) == "": // The relay remembers what a restart or a purge takes from a policy of its own.
	case f.Cause == "" || slices.Contains(f.Exact, flavor):
		assert.Empty(t, causes(status), "a rule was swept or missed")
	default:
		assert.Contains(t, causes(status), f.Cause)
	}
	if conditionType, reason, ok := strings.Cut(f.Condition, "/"); ok {
		program.AwaitCondition(t, conditionType, reason)
		assert.True(t, meta.IsStatusConditionTrue(program.Status(t).Conditions, conditionType))
	}
}

// way is how the changes reach the program.
type way struct {
	edit   func(*v1alpha1.PolicySpec)
	begin  func(*testbed.Unstale, *testbed.Redis)
	settle func(*testbed.Unstale, *testbed.Redis) v1alpha1.PolicyStatus
}

// play runs the setup and the steps, and returns once all has settled.
func (f fixture) play(t *testing.T, server *testbed.MySQL, by way) (*testbed.Unstale, *testbed.Redis, v1alpha1.PolicyStatus) {
	database := server.Database(t)
	expand := strings.NewReplacer("$DB2", database+"_2", "$DB", database)
	if strings.Contains(f.Setup+f.Also, "$DB2") {
		server.Exec(t, "", expand.Replace("CREATE DATABASE $DB2"))
	}
	server.Exec(t, database, expand.Replace(f.Setup+";"+f.Also))

	cache := testbed.StartRedis(t)
	spec := testbed.PolicySpec(server.Spec(database), cache.Spec(), f.Rules.compile(t, expand)...)
	spec.Target.Redis.Protect = f.Protect
	spec.Strategy.SecondDeleteDelay = &metav1.Duration{Duration: 50 * time.Millisecond}
	if f.LookBack != nil {
		spec.Source.MySQL.LookBack = &metav1.Duration{Duration: *f.LookBack}
	}
	by.edit(&spec)
	secrets := testbed.Secrets()
	if *throughRelay {
		shared := testbed.NewSharedSource(t, database, server.Address)
		shared.Grant("cases", database, database+"_2")
		shared.StartRelay(t)
		shared.Join("cases", &spec, secrets)
		server.AddReader(t, secrets, "reader")
	}
	program := testbed.StartUnstale(t, testbed.PolicyYAML(t, spec, secrets))
	by.begin(program, cache)
	fill := func() {
		for _, key := range slices.Concat(f.Gone, f.Kept) {
			cache.Do(t, "SET", key, "cached")
		}
	}
	fill()

	for _, step := range f.Steps {
		switch step {
		case "stop":
			program.Stop(t)
		case "start":
			program.Start(t)
		case "cache":
			by.settle(program, cache)
			fill()
		case "lose-state":
			require.NoError(t, cache.Client.Del(t.Context(), cache.Client.Keys(t.Context(), keyspace.Prefix+"*").Val()...).Err())
		case "edit":
			spec.Rules = append(spec.Rules, f.Later.compile(t, expand)...)
			program.Rewrite(t, testbed.PolicyYAML(t, spec, secrets))
		default:
			server.Exec(t, database, expand.Replace(step))
		}
	}

	return program, cache, by.settle(program, cache)
}

// causes joins the causes of all sweeps and misses.
func causes(status v1alpha1.PolicyStatus) string {
	var all []string
	for _, sweep := range status.Sweeps {
		all = append(all, sweep.Cause)
	}
	for _, miss := range status.Misses {
		all = append(all, miss.Cause)
	}
	return strings.Join(all, "; ")
}
