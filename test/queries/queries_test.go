// Package queries makes random schemas, queries and writes, and holds the built program to the server's own answers.
package queries

import (
	"context"
	"database/sql"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

// queriesEach is the number of rules in the policy of one schema.
const queriesEach = 100

var (
	ctx   = context.Background()
	alike = strings.NewReplacer("X", "x", "é", "e", " ", "")

	seed    = flag.Uint64("seed", 1, "the seed of the first schema")
	schemas = flag.Int("schemas", 2, "the number of schemas on each server")
	rounds  = flag.Int("rounds", 40, "how often each schema is written to and checked")
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestNoKeyOfAQueryStaysStale(t *testing.T) {
	for i, flavor := range []testbed.Flavor{testbed.MySQL84, testbed.MariaDB} {
		t.Run(string(flavor), func(t *testing.T) {
			t.Parallel()
			server := testbed.StartMySQL(t, flavor)
			var total tally
			for n := range uint64(*schemas) {
				t.Run(fmt.Sprint("seed=", *seed+n), func(t *testing.T) {
					newTrial(t, server, dice{rand.New(rand.NewPCG(*seed+n, uint64(i)))}).run(&total)
				})
			}
			t.Logf("%+v", total)
			// A sweep of every rule in every round would leave no key stale either.
			require.Greater(t, total.changedWithoutSweep, total.changed/3)
			require.Greater(t, total.kept, total.deleted)
		})
	}
}

// tally counts queries, and keys over all rounds.
type tally struct{ queries, changed, changedWithoutSweep, deleted, kept int }

type trial struct {
	*testing.T
	dice

	server   *testbed.MySQL
	database string
	db       *sql.DB
	cache    *testbed.Redis
	rules    []v1alpha1.Rule
	// statements holds, for each key, its query with the values of the parameters that give the key.
	statements map[string][]string
}

func newTrial(t *testing.T, server *testbed.MySQL, d dice) *trial {
	tr := &trial{T: t, dice: d, server: server, database: server.Database(t), cache: testbed.StartRedis(t), statements: map[string][]string{}}
	server.Exec(t, tr.database, d.schema())
	tr.db = server.Open(t, tr.database)
	for len(tr.rules) < queriesEach {
		tr.addRule(d.query())
	}
	return tr
}

// addRule passes over a query that the server refuses, as it does LIMIT inside IN, that finds no row, or that has too many tables to be quick.
func (tr *trial) addRule(query string, parameters map[string]bool) {
	name := fmt.Sprint("q", len(tr.rules))
	template, statements := name+":v", map[string][]string{name + ":v": {query}}
	for _, parameter := range slices.Sorted(maps.Keys(parameters)) {
		// The application spells text in one way, as check asks it to. It asks for no accent, and no ENUM by number.
		placeholder, literals := "#{lower(trim("+parameter+"))}", []string{"x", "X", "y", "y ", "on"}
		if !parameters[parameter] {
			placeholder, literals = "#{"+parameter+"}", []string{"0", "1", "2", "3", "4"}
		}
		longer := map[string][]string{}
		for key, queries := range statements {
			for _, literal := range literals {
				key := key + ":" + strings.ToLower(strings.TrimSpace(literal))
				if parameters[parameter] {
					literal = "'" + literal + "'"
				}
				for _, query := range queries {
					longer[key] = append(longer[key], strings.ReplaceAll(query, "#{"+parameter+"}", literal))
				}
			}
		}
		template, statements = template+":"+placeholder, longer
	}
	const mostAliases = 9
	if strings.Contains(query, fmt.Sprint(" x", mostAliases+1)) {
		return
	}
	findsRows := false
	for _, queries := range statements {
		slices.Sort(queries)
		answer, err := tr.answer(queries[0])
		if findsRows = findsRows || answer != ""; err != nil {
			return
		}
	}
	if findsRows {
		tr.rules = append(tr.rules, v1alpha1.Rule{Name: name, Query: query, Keys: []string{template}})
		maps.Copy(tr.statements, statements)
	}
}

// answer has the rows in order. Of texts that a collation takes for one, the server may return any, so they are made alike.
func (tr *trial) answer(query string) (string, error) {
	lines, err := testbed.Lines(tr.db, query)
	for i, line := range lines {
		lines[i] = alike.Replace(line)
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n"), err
}

func (tr *trial) values() map[string]string {
	values := map[string]string{}
	for key, queries := range tr.statements {
		for _, query := range queries {
			answer, err := tr.answer(query)
			require.NoError(tr, err, query)
			values[key] += answer + "\n--\n"
		}
	}
	return values
}

func (tr *trial) run(total *tally) {
	spec := testbed.PolicySpec(tr.server.Spec(tr.database), tr.cache.Spec(), tr.rules...)
	spec.Strategy = v1alpha1.Strategy{Type: v1alpha1.StrategyDelete, SecondDeleteDelay: &metav1.Duration{Duration: 100 * time.Millisecond}}
	u := testbed.StartUnstale(tr.T, testbed.PolicyYAML(tr.T, spec, testbed.Secrets()))
	status := u.AwaitSettled(tr.T, tr.server)
	total.queries += len(tr.rules)
	keys, cached := slices.Sorted(maps.Keys(tr.statements)), tr.values()
	for range *rounds {
		_, err := tr.cache.Client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
			for _, key := range keys {
				pipe.Set(ctx, key, "", 0)
			}
			return nil
		})
		require.NoError(tr, err)
		writes := tr.writeAround(u)
		now, before := tr.values(), status
		status = u.AwaitSettled(tr.T, tr.server)
		require.Empty(tr, status.Misses)
		for i, value := range tr.cache.Client.MGet(ctx, keys...).Val() {
			key := keys[i]
			if cached[key] != now[key] {
				require.Nil(tr, value, "%s is stale after\n%s\nIts query is\n%s\nwhich gave\n%sand now gives\n%s", key, writes, tr.statements[key][0], cached[key], now[key])
				if total.changed++; !swept(before, status, key) {
					total.changedWithoutSweep++
				}
			}
			if value == nil {
				total.deleted++
			} else {
				total.kept++
			}
		}
		cached = now
	}
}

// writeAround writes in one transaction, or in several while the syncer is frozen or stopped. Its lookups then miss the rows between.
func (tr *trial) writeAround(u *testbed.Unstale) (writes string) {
	var statements []string
	for range pick(tr.dice, 1, 2, 2, 3, 3, 4) {
		statements = append(statements, tr.write())
	}
	writes = strings.Join(statements, ";\n")
	switch tr.IntN(10) {
	case 0:
		u.Stop(tr.T)
		defer u.Start(tr.T)
	case 1, 2:
		u.Freeze(tr.T)
		defer u.Thaw(tr.T)
	default:
		writes = "BEGIN; " + writes + "; COMMIT"
	}
	tr.server.Exec(tr.T, tr.database, writes)
	return writes
}

func swept(before, after v1alpha1.PolicyStatus, key string) bool {
	return slices.ContainsFunc(after.Sweeps, func(s v1alpha1.SweepStatus) bool {
		return strings.HasPrefix(key, s.Rule+":") && !slices.ContainsFunc(before.Sweeps, func(was v1alpha1.SweepStatus) bool { return reflect.DeepEqual(was, s) })
	})
}
