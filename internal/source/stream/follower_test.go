package stream

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/broker"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
)

var recordings = []string{"canal-flat", "canal-protobuf", "debezium", "debezium-bare"}

func recorded(t testing.TB, name string) (messages [][]byte) {
	text, err := os.ReadFile("testdata/" + name + ".txt")
	require.NoError(t, err)
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSuffix(line, "\n"); name == "canal-protobuf" {
			line, err = strconv.Unquote(line)
			require.NoError(t, err)
		}
		messages = append(messages, []byte(line))
	}
	return messages
}

func formatOf(name string) v1alpha1.StreamFormat {
	if strings.HasPrefix(name, "canal") {
		return v1alpha1.StreamCanal
	}
	return v1alpha1.StreamDebezium
}

// listener is a watcher of shop.item that writes down what it is told.
type listener struct {
	cursor     source.Cursor
	heard      []string
	unreadable int
}

var item = row.TableName{Database: "shop", Name: "item"}

func (*listener) Databases() []string             { return []string{"shop"} }
func (*listener) Watches(name row.TableName) bool { return name == item }
func (*listener) Coverage() string                { return "item" }
func (l *listener) Begin(c source.Cursor)         { l.cursor = c }
func (*listener) Commit() error                   { return nil }
func (*listener) Idle() error                     { return nil }

func (l *listener) Bind(t *row.Table) ([]row.Need, func(before, after row.Row) error) {
	show := func(values row.Row) string {
		var parts []string
		for _, v := range values {
			parts = append(parts, map[row.State]string{row.Null: "NULL", row.Present: string(v.Text), row.Unreadable: "?"}[v.State])
		}
		return strings.Join(parts, ",")
	}
	return slices.Repeat([]row.Need{row.Spell}, len(t.Columns)), func(before, after row.Row) error {
		l.heard = append(l.heard, show(before)+" > "+show(after))
		return nil
	}
}

func (l *listener) Unknown(u source.UnknownRows) error {
	if l.heard = append(l.heard, u.Table.Name+": "+u.Cause); u.Unreadable {
		l.unreadable++
	}
	return nil
}

// listen passes messages through a follower that has no database.
func listen(t testing.TB, format v1alpha1.StreamFormat, messages ...[]byte) *listener {
	s, l := &Source{Codec: NewCodec(&v1alpha1.Stream{Format: format}), named: []row.TableName{item}}, new(listener)
	known, err := s.fit(context.Background(), l, new(definitions))
	require.NoError(t, err)
	f := s.newFollower(context.Background(), position{Version: positionVersion}, known, l)
	l.Begin(f)
	b := broker.Batch{Partition: "p", After: broker.Cursor{Offset: broker.None}}
	for i, body := range messages {
		b.Messages = append(b.Messages, broker.Message{Offset: broker.Offset{Index: int64(i)}, Body: body})
	}
	require.NoError(t, f.read(b))
	return l
}

func TestEachFormatTellsTheSameChanges(t *testing.T) {
	for _, name := range recordings {
		t.Run(name, func(t *testing.T) {
			messages := recorded(t, name)
			l := listen(t, formatOf(name), messages...)
			heard := slices.Compact(l.heard)
			if formatOf(name) == v1alpha1.StreamDebezium {
				require.Contains(t, heard[0], ": Debezium has begun anew")
				heard = heard[1:]
			}
			require.Equal(t, []string{
				" > 1,a,draft,1", " > 2,NULL,live,NULL",
				"1,a,draft,1 > 1,NULL,live,1", `2,NULL,live,NULL > 2,é",live,NULL`,
				`2,é",live,NULL > `,
				"item: a foreign key may have passed a change of shop.shelf on to shop.item, which the publisher cannot see",
				"item: TRUNCATE ran on shop.item",
			}, heard)
			require.Equal(t, fmt.Sprint("p@", len(messages)-1), l.cursor.Done().Position.String())
			require.NotEmpty(t, l.cursor.Seen().(position).gtids["p"])
			require.Equal(t, name == "debezium-bare", len(l.cursor.Pending()) > 0, "whether the types are only assumed")
		})
	}
}

func TestAMessageThatIsCutShortIsNeverPassedOver(t *testing.T) {
	for _, name := range recordings {
		for _, message := range recorded(t, name) {
			for length := 1; length < len(message); length += 1 + len(message)/40 {
				if l := listen(t, formatOf(name), message[:length]); l.unreadable != 1 {
					t.Fatalf("%s: %q gave %q", name, message[:length], l.heard)
				}
			}
		}
	}
}

func TestTheOtherPublishersMessagesAreUnreadable(t *testing.T) {
	for name, format := range map[string]v1alpha1.StreamFormat{
		"canal-flat": v1alpha1.StreamDebezium, "canal-protobuf": v1alpha1.StreamDebezium, "debezium": v1alpha1.StreamCanal, "debezium-bare": v1alpha1.StreamCanal,
	} {
		messages := slices.DeleteFunc(recorded(t, name), func(m []byte) bool { return len(m) == 0 })
		l := listen(t, format, messages...)
		require.Len(t, messages, l.unreadable, name)
		require.Contains(t, l.heard[0], "check source.stream.format")
	}
}

func TestCanalsPartialMessages(t *testing.T) {
	const head = `{"database":"shop","table":"item","isDdl":false,`
	const types = `"mysqlType":{"id":"int","sku":"varchar(9)"},`
	for message, want := range map[string]string{
		// Under a MINIMAL image, an update has only what it set.
		head + `"type":"UPDATE","mysqlType":{"sku":"varchar(9)"},"data":[{"sku":"b"}],"old":[{}]}`:                                         "?,? > ?,b",
		head + types + `"type":"UPDATE","data":[{"id":"1","sku":"b"}],"old":[]}`:                                                           "do not fit together",
		head + types + `"type":"UPDATE","data":[{"id":"1","sku":"b"}],"old":null}`:                                                         "do not fit together",
		head + types + `"type":"UPDATE","data":[{"id":"1","sku":"b"}],"old":[{"other":"a"}]}`:                                              "do not fit together",
		head + types + `"type":"INSERT","data":[{"id":"x","sku":"\ufffd"}]}`:                                                               " > ?,?",
		head + `"type":"UPDATE","sql":"UPDATE item SET sku = 'a'","data":null}`:                                                            "logged as a statement",
		head + `"type":"INSERT","mysqlType":{"id":"varchar(9)","sku":"varchar(9)"},"data":[{"id":"x"}]}`:                                   " > x,?",
		`{"database":"shop","isDdl":true,"type":"QUERY","sql":"DROP DATABASE shop"}`:                                                       "shop.item was dropped",
		`{"database":"shop","isDdl":true,"type":"RENAME","sql":"RENAME TABLE item TO old, copy TO item"}`:                                  "shop.copy was renamed to shop.item",
		`{"database":"shop","isDdl":true,"type":"ALTER","sql":"ALTER TABLE item TRUNCATE PARTITION first"}`:                                "may have changed any row",
		`{"database":"shop","isDdl":false,"type":"QUERY","sql":"/* app */ drop database shop"}`:                                            "shop.item was dropped",
		`{"database":"shop","isDdl":true,"type":"TRUNCATE","sql":"TRUNCATE TABLE ITEM"}`:                                                   "item: TRUNCATE",
		`{"database":"archive","isDdl":true,"type":"RENAME","sql":"RENAME TABLE item TO archive.old"}`:                                     "shop.item was renamed",
		`{"database":"shop","isDdl":true,"type":"ALTER","sql":"ALTER TABLE item ADD FOREIGN KEY (id) REFERENCES p(id) ON DELETE CASCADE"}`: "foreign keys of shop.item",
		`{"database":"shop","isDdl":true,"type":"QUERY","sql":"FROBNICATE item"}`:                                                          "does not understand",
	} {
		l := listen(t, v1alpha1.StreamCanal, []byte(head+types+`"type":"INSERT","data":[{"id":"1","sku":"a"}]}`), []byte(message))
		require.Contains(t, l.heard[len(l.heard)-1], want, message)
	}
	annotation := head + `"type":"QUERY","sql":"UPDATE item SET sku = 'a'"}`
	require.Empty(t, listen(t, v1alpha1.StreamCanal, []byte(annotation)).heard, "its rows follow")
}

func TestDebeziumsHeartbeatDoesNotVouchForABacklog(t *testing.T) {
	const hour = 3_600_000
	beat := func(at int) []byte { return fmt.Appendf(nil, `{"ts_ms":%d}`, at) }
	old := fmt.Appendf(nil, `{"op":"c","after":{"id":1},"source":{"db":"shop","table":"other","ts_ms":%d},"ts_ms":%d}`, hour, 2*hour)
	reached := func(messages ...[]byte) int64 {
		return listen(t, v1alpha1.StreamDebezium, messages...).cursor.(*follower).reached
	}
	require.EqualValues(t, hour, reached(beat(hour), beat(2*hour)))
	require.EqualValues(t, hour+1000, reached(beat(hour), beat(2*hour), old, beat(2*hour+1000)))
	require.EqualValues(t, hour+1000, reached(beat(hour), beat(hour+1000), beat(hour+2000)))
}

func TestAHoleInAPartitionIsSwept(t *testing.T) {
	l := listen(t, v1alpha1.StreamCanal)
	require.NoError(t, l.cursor.(*follower).read(broker.Batch{Partition: "p", Hole: true}))
	require.Equal(t, []string{": messages of partition p may have expired or been removed before they were read"}, l.heard)
}

func FuzzMessages(f *testing.F) {
	for _, name := range recordings {
		for _, message := range recorded(f, name) {
			f.Add(formatOf(name) == v1alpha1.StreamCanal, message)
		}
	}
	f.Fuzz(func(t *testing.T, canal bool, message []byte) {
		l := listen(t, map[bool]v1alpha1.StreamFormat{true: v1alpha1.StreamCanal, false: v1alpha1.StreamDebezium}[canal], message)
		require.LessOrEqual(t, l.unreadable, 1)
		stored, err := Codec{}.EncodeSchema(l.cursor.Schema())
		require.NoError(t, err)
		_, err = Codec{}.DecodeSchema(stored)
		require.NoError(t, err)
	})
}

func TestAPositionOfFormatOneIsRead(t *testing.T) {
	const stored = `{"stream":1,"topics":"t","epoch":"e","cursors":{"a":{"ledger":7,"index":3,"part":1,"sum":"18446744073709551615"},"b":{"index":-1}},"gone":["c"],"time":5}`
	p, err := Codec{}.DecodePosition([]byte(stored))
	require.NoError(t, err)
	again, err := Codec{}.EncodePosition(p)
	require.NoError(t, err)
	require.JSONEq(t, stored, string(again))

	at := func(epoch, partition string, ledger int64) position {
		return position{Version: 1, Epoch: epoch, Cursors: broker.Cursors{partition: {Offset: broker.Offset{Ledger: ledger}}}}
	}
	require.True(t, p.Covers(at("", "a", 7)))
	require.True(t, p.Covers(at("e", "c", 9)), "nothing more will come from a partition that is gone")
	require.False(t, p.Covers(at("", "a", 8)))
	require.False(t, p.Covers(at("", "new", 0)))
	require.False(t, p.Covers(at("other", "a", 1)))

	_, err = Codec{}.DecodePosition([]byte(`{"stream":2}`))
	require.ErrorContains(t, err, "format 2")
}

func TestAPartitionThatVanishesHoldsUpTheHeadUntilItIsGivenUp(t *testing.T) {
	var p partitions
	p.begin(position{Cursors: broker.Cursors{"a": {}, "b": {}}})
	start, one := time.Now(), broker.Ends{"a": {}}
	require.ErrorContains(t, p.check(one, start), "partition b")
	require.Empty(t, p.gone(start.Add(goneAfter)))
	require.Error(t, p.check(one, start.Add(2*goneAfter)), "nobody has swept for it yet")
	require.Equal(t, []string{"b"}, p.gone(start.Add(2*goneAfter)))
	require.NoError(t, errors.Join(p.check(one, start), p.check(broker.Ends{"a": {}, "b": {}}, start)))
	require.Empty(t, p.gone(start))
}

func TestAChangeFromTheFutureVouchesOnlyForNow(t *testing.T) {
	h, now := heartbeat{bound: 5 * time.Second}, time.Now()
	require.True(t, h.upstream(now).Unknown)
	h.note(now.Add(time.Hour), now)
	h.note(now.Add(-time.Hour), now.Add(time.Second))
	require.Equal(t, source.Upstream{Delay: 3 * time.Second}, h.upstream(now.Add(3*time.Second)))
	require.True(t, h.upstream(now.Add(7*time.Second)).Quiet)
}
