package follower

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/binlog"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
	"github.com/unstale/unstale/test/testbed"
)

// No answer here covers a later position, as on a server that is always ahead.
func TestInquiriesEndOnABusyServer(t *testing.T) {
	for name, calls := range map[string]map[string]string{
		"a cycle of two":   {"a": "b", "b": "a"},
		"a cycle of three": {"a": "b", "b": "c", "c": "a"},
		"a chain":          {"a": "b", "b": "c"},
	} {
		for _, repeated := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, repeated=%t", name, repeated), func(t *testing.T) {
				f := &follower{cursor: cursor{stream: &binlog.Cursor{}}, reaches: map[program]knownReach{}}
				call := func(routine string) statement.Write {
					return statement.Write{Routines: []row.TableName{{Name: routine}}}
				}
				require.NoError(t, f.write(call("a"), nil))
				first := f.inquiries.oldest()
				for round := 0; f.inquiries.oldest() == first; round++ {
					require.Less(t, round, 3, "each program takes one round")
					running, answers := f.inquiries.queued, map[program]knownReach{}
					f.inquiries.queued = nil
					if repeated {
						require.NoError(t, f.write(call("a"), nil))
					}
					for p := range running.programs() {
						reach := schema.Reach{Known: true}
						if next, ok := calls[p.name.Name]; ok {
							reach.Writes = append(reach.Writes, call(next))
						}
						answers[p] = knownReach{Reach: reach}
					}
					require.NoError(t, f.inquiryAnswered(running, answers))
				}
			})
		}
	}
}

func TestOneFailedQuestionLeavesTheOtherAnswers(t *testing.T) {
	t.Parallel()
	mysql := testbed.SharedMySQL(t, testbed.MySQL84)
	database := mysql.Database(t)
	server, err := conn.Connect(t.Context(), mysql.Spec(database), testbed.Secrets())
	require.NoError(t, err)
	defer server.Close()
	head, err := server.Head(t.Context())
	require.NoError(t, err)

	// The server cannot compare its names with a character of four bytes.
	programs := map[program]bool{}
	for _, name := range []string{"a", "\U0001F600", "b", "c"} {
		programs[program{name: row.TableName{Database: database, Name: name}}] = true
	}
	answers, err := readReaches(t.Context(), server, programs, head, time.Now())
	require.Error(t, err)
	require.Len(t, answers, 3)
}
