package follower_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/follower"
	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/cascadebed"
)

var (
	seed         = flag.Uint64("seed", 1, "the seed of the property tests")
	transactions = flag.Int("transactions", 400, "how many transactions race on each server")
)

// span is a stretch of the binlog.
type span struct{ from, to conn.Position }

// deleter is a source.Completer that notes when each key is deleted, and each rule swept. It notes the span from Done to Seen,
// which holds the change that was the cause.
type deleter struct {
	*rules.Set

	cursor  source.Cursor
	commits int

	mu      sync.Mutex
	deletes map[string][]span
	sweeps  map[*rules.Rule][]span
	causes  map[string]int
	ways    map[source.Way]int
	done    conn.Position
	vouches bool
}

func startDeleter(t *testing.T, mysql *testbed.MySQL, database string, given ...v1alpha1.Rule) *deleter {
	spec := testbed.PolicySpec(mysql.Spec(database), v1alpha1.Redis{}, given...)
	set, err := rules.Compile(&spec, false)
	require.NoError(t, err)
	d := &deleter{Set: set, deletes: map[string][]span{}, sweeps: map[*rules.Rule][]span{}, causes: map[string]int{}, ways: map[source.Way]int{}}
	server, err := conn.Connect(t.Context(), spec.Source.MySQL, testbed.Secrets())
	require.NoError(t, err)
	from, err := follower.Start(t.Context(), server, d)
	require.NoError(t, err)

	ctx, cancel := context.WithCancel(context.Background())
	var following sync.WaitGroup
	following.Go(func() { assert.ErrorIs(t, follower.Follow(ctx, server, from, d), context.Canceled) })
	t.Cleanup(func() {
		cancel()
		following.Wait()
		server.Close()
	})
	d.awaitHead(t, mysql)
	return d
}

func headOf(t *testing.T, mysql *testbed.MySQL, d *deleter) conn.Position {
	file, offset := mysql.Head(t)
	d.mu.Lock()
	defer d.mu.Unlock()
	return conn.Position{Server: d.done.Server, File: file, Offset: offset}
}

func (d *deleter) awaitHead(t *testing.T, mysql *testbed.MySQL) {
	testbed.Eventually(t, "the stream has passed on all changes", func() bool {
		head := headOf(t, mysql, d)
		d.mu.Lock()
		defer d.mu.Unlock()
		return d.vouches && d.done.Covers(head)
	})
}

func (d *deleter) Begin(c source.Cursor) { d.cursor = c }

// Commit now and then holds the stream up, so that it meets changes which are older than the newest snapshot.
func (d *deleter) Commit() error {
	if d.commits++; d.commits%100 == 0 {
		time.Sleep(700 * time.Millisecond)
	}
	return nil
}

func (d *deleter) LookBack() (span, commitDelay time.Duration) { return 5 * time.Second, 0 }

func (d *deleter) Idle() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.done, d.vouches = d.cursor.Done().Position.(conn.Position), len(d.cursor.Pending()) == 0
	return nil
}

func (d *deleter) Cascaded(way source.Way, rows int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.ways[way] += rows
}

func (d *deleter) now() span {
	return span{d.cursor.Done().Position.(conn.Position), d.cursor.Seen().(conn.Position)}
}

func (d *deleter) Unknown(change source.UnknownRows) error {
	for _, rule := range d.Affected(change.Table, change.Columns) {
		d.sweep(rule, change.Cause)
	}
	return nil
}

func (d *deleter) sweep(rule *rules.Rule, cause string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.sweeps[rule] = append(d.sweeps[rule], d.now())
	d.causes[cause]++
}

func (d *deleter) take(fill func(*effect.List)) error {
	var list effect.List
	fill(&list)
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, e := range list.Take().Effects {
		d.deletes[e.Key] = append(d.deletes[e.Key], d.now())
	}
	return nil
}

func (d *deleter) Bind(t *row.Table) ([]row.Need, func(before, after row.Row) error) {
	binding := d.Set.Bind(t)
	return binding.Needs(), func(before, after row.Row) error {
		return d.take(func(list *effect.List) { binding.Map(before, after, list, d.sweep) })
	}
}

func (d *deleter) BindPartial(t *row.Table) source.PartialBinding { return partial{d.Set.Bind(t), d} }

type partial struct {
	*rules.Binding

	d *deleter
}

func (p partial) Known(absent []int, before, after row.Row) (more bool, err error) {
	err = p.d.take(func(list *effect.List) { more = p.MapKnown(absent, before, after, list, p.d.sweep) })
	return more, err
}

func (p partial) Rest(absent []int, before, after row.Row) error {
	return p.d.take(func(list *effect.List) { p.MapRest(absent, before, after, list, p.d.sweep) })
}

// during says whether one of the spans has a part in common with that of a change.
func during(spans []span, change span) bool {
	return slices.ContainsFunc(spans, func(s span) bool { return !change.from.Covers(s.to) && !s.from.Covers(change.to) })
}

// Each key that a transaction changes must be deleted, or its rule swept, after the stream has met the transaction and before Done
// passes it. So an earlier or a later delete of the same key hides no miss.
func TestCascadesRacedAgainstWritesToChildren(t *testing.T) {
	for i, c := range []struct {
		flavor testbed.Flavor
		image  string
	}{
		{testbed.MySQL80, "FULL"}, {testbed.MySQL84, "FULL"}, {testbed.MySQL96, "FULL"}, {testbed.MariaDB, "FULL"},
		{testbed.MySQL84, "MINIMAL"}, {testbed.MariaDB, "MINIMAL"},
	} {
		t.Run(fmt.Sprint(c.flavor, "/", c.image), func(t *testing.T) {
			t.Parallel()
			mysql := testbed.StartMySQL(t, c.flavor, "--binlog-row-image="+c.image)
			bed := cascadebed.New(t, mysql, 3, *seed*10+uint64(i))
			d := startDeleter(t, mysql, bed.Database, cascadebed.Rules()...)
			changes := race(t, bed, func() conn.Position { return headOf(t, mysql, d) })
			d.awaitHead(t, mysql)

			d.mu.Lock()
			defer d.mu.Unlock()
			patterns, changed, exact := d.Patterns(nil), 0, 0
			for _, change := range changes {
				for _, key := range change.keys {
					if changed++; during(d.deletes[key], change.span) {
						exact++
						continue
					}
					rule, _ := patterns.Owner(key)
					require.True(t, during(d.sweeps[rule], change.span), "%q is stale after %q", key, change.statements)
				}
			}
			t.Logf("%d of %d changed keys were found exactly; cascades: %v; sweeps: %v", exact, changed, d.ways, d.causes)
			// A loaded machine may leave some without a snapshot.
			require.Greater(t, exact, changed*3/4)
			if c.flavor == testbed.MySQL96 {
				require.Empty(t, d.ways)
			} else {
				require.Greater(t, d.ways[source.LookedBack], d.ways[source.Swept])
			}
		})
	}
}

type change struct {
	span
	statements, keys []string
}

func race(t *testing.T, bed *cascadebed.Bed, head func() conn.Position) (changes []change) {
	random, values, at := rand.New(rand.NewPCG(*seed, 1)), bed.Values(), head()
	for range *transactions {
		var c change
		if random.IntN(4) > 0 {
			c.statements = bed.Transaction()
			bed.Commit(c.statements)
		} else {
			// The parent's write begins while the children's are open, and may have to wait for them.
			c.statements = []string{bed.ChildWrite(), bed.ChildWrite(), bed.ChildWrite(), bed.ParentWrite()}
			children, parent, written := bed.Begin(c.statements[:3]...), bed.Begin(), make(chan error)
			go func() { written <- cascadebed.Try(parent, c.statements[3]) }()
			between := bed.ValuesIn(children)
			require.NoError(t, children.Commit())
			require.NoError(t, <-written)
			require.NoError(t, parent.Commit())
			c.keys, values = values.Changed(between), between
		}
		next, end := bed.Values(), head()
		c.span, c.keys = span{at, end}, append(c.keys, values.Changed(next)...)
		changes, values, at = append(changes, c), next, end
	}
	return changes
}
