//go:build brokers

package cases

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/brokerbed"
)

// publisher is one format of messages.
type publisher struct {
	name     string
	format   v1alpha1.StreamFormat
	settings map[string]string
}

var publishers = []publisher{
	{"canal-flat", v1alpha1.StreamCanal, nil},
	{"canal-protobuf", v1alpha1.StreamCanal, map[string]string{"canal.mq.flatMessage": "false"}},
	{"debezium", v1alpha1.StreamDebezium, nil},
	{"debezium-bare", v1alpha1.StreamDebezium, map[string]string{"converter.schemas.enable": "false"}},
	{"debezium-typed", v1alpha1.StreamDebezium, map[string]string{
		"column.propagate.source.type": ".*", "decimal.handling.mode": "string", "bigint.unsigned.handling.mode": "precise",
	}},
}

// loss is a spelling case in which a publisher does not send enough.
type loss struct {
	// of matches the publisher and the case. One that ends in -alone has no source.mysql.
	of string
	// told is what status must then say. With swept, it is the cause of a sweep that leaves no key stale.
	told  string
	swept bool
}

var losses = []loss{
	{"canal-.*/(latin1-and-gbk|label-that-the-server-shows-garbled)", "Canal has lost some of it", true},
	{"debezium-bare/.*-alone", "the messages do not give the types", false},
	{"debezium/(zero-dates|dates-and-fractions|time-fraction|timestamp-in-utc)-alone", `rule "t": column`, false},
	{"debezium/(bits|signs-and-zerofill|unfit-columns-beside-the-key|unsigned)-alone", "schemas do not show ZEROFILL", false},
	{"debezium.*/zero-dates", "a date with a zero part", false},
}

// TestPublished holds each format to the spelling of the binlog.
func TestPublished(t *testing.T) {
	fixtures := readFixtures(t)
	maps.DeleteFunc(fixtures, func(_ string, f fixture) bool {
		return f.file != "spelling.toml" || !slices.Contains(f.On, testbed.MySQL80) || f.Flags != nil
	})
	broker := brokerbed.Shared(t, brokerbed.Kafka)
	for _, p := range publishers {
		t.Run(p.name, func(t *testing.T) {
			server := testbed.StartMySQL(t, testbed.MySQL80, "--gtid-mode=ON", "--enforce-gtid-consistency=ON")
			publication := brokerbed.Publication{MySQL: server, Databases: "db_.*", Broker: broker, Topic: broker.NewTopic(t, 1), Settings: p.settings}
			brokerbed.StartPublisher(t, p.format, publication)
			var together sync.WaitGroup
			turns := make(chan struct{}, 2*casesAtOnce)
			for _, name := range slices.Sorted(maps.Keys(fixtures)) {
				for _, alone := range []bool{false, true} {
					together.Go(func() {
						turns <- struct{}{}
						defer func() { <-turns }()
						p.run(t, name, fixtures[name], publication, alone)
					})
				}
			}
			together.Wait()
		})
	}
}

func (p publisher) run(t *testing.T, name string, f fixture, via brokerbed.Publication, alone bool) {
	if alone {
		name += "-alone"
	}
	t.Run(name, func(t *testing.T) {
		// The marks have a database of their own, which no case drops.
		marks := via.MySQL.Database(t)
		via.MySQL.Exec(t, marks, brokerbed.MarkTable)
		settle := func(u *testbed.Unstale, cache *testbed.Redis) v1alpha1.PolicyStatus {
			return brokerbed.AwaitSettled(t, u, via.MySQL, marks, cache)
		}
		program, cache, status := f.play(t, via.MySQL, way{
			edit: func(spec *v1alpha1.PolicySpec) {
				via.AwaitPublished(t, marks)
				spec.Rules = append(spec.Rules, brokerbed.MarkRule)
				spec.Rules[len(spec.Rules)-1].Database = marks
				spec.Source.Stream = via.Broker.Stream(p.format, spec.Source.MySQL.Database, via.Topic)
				if p.format == v1alpha1.StreamCanal {
					spec.Source.Stream.TimeZone = brokerbed.CanalZone
				}
				if alone {
					spec.Source.MySQL = v1alpha1.MySQL{}
				}
			},
			begin: func(u *testbed.Unstale, cache *testbed.Redis) { settle(u, cache) }, settle: settle,
		})
		var known loss
		if i := slices.IndexFunc(losses, func(l loss) bool { return regexp.MustCompile(l.of).MatchString(t.Name()) }); i >= 0 {
			known = losses[i]
		}
		if known.of != "" && !known.swept {
			program.Await(t, "status says: "+known.told, func(status v1alpha1.PolicyStatus) bool {
				return strings.Contains(fmt.Sprint(status.Conditions, status.Findings), known.told)
			})
			return
		}
		for _, key := range f.Gone {
			assert.EqualValues(t, 0, cache.Do(t, "EXISTS", key), "%q is stale; causes: %s", key, causes(status))
		}
		if known.swept {
			assert.Contains(t, causes(status), known.told)
		} else {
			for _, key := range f.Kept {
				assert.EqualValues(t, 1, cache.Do(t, "EXISTS", key), "%q was deleted", key)
			}
			assert.Empty(t, causes(status), "a rule was swept or missed")
		}
	})
}
