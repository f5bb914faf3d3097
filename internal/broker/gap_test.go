package broker

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheFirstMessageOfAReadShowsAGap(t *testing.T) {
	message := func(index int64, body string) *Message {
		return &Message{Offset: Offset{Index: index}, Body: []byte(body)}
	}
	handled, none := message(5, "a").Cursor(), Cursor{Offset: None}
	for name, c := range map[string]struct {
		at    Cursor
		first *Message
		dense bool
		want  *Gap
	}{
		"it is still there":             {handled, message(5, "a"), true, nil},
		"its sum is not known yet":      {Cursor{Offset: handled.Offset}, message(5, "b"), true, nil},
		"another is in its place":       {handled, message(5, "b"), true, &Gap{Replaced: true}},
		"only it has expired":           {handled, message(6, "b"), true, nil},
		"more have expired":             {handled, message(7, "b"), true, &Gap{}},
		"more may have expired":         {handled, message(6, "b"), false, &Gap{}},
		"a new partition has all":       {none, message(0, "a"), true, nil},
		"a new partition has lost some": {none, message(1, "a"), true, &Gap{}},
	} {
		require.Equal(t, c.want, AsGap(checkFirst("", c.at, c.first, c.dense)), name)
	}
	require.NoError(t, checkEnd("", handled, End{Last: handled.Offset, Empty: true}))
	require.Equal(t, &Gap{}, checkEnd("", handled, End{Last: Offset{Index: 6}, Empty: true}))
	require.Equal(t, &Gap{Replaced: true}, checkEnd("", handled, End{Last: Offset{Index: 4}}))
}

func TestOffsetsThatSkipAreAHoleOrAreReadAgain(t *testing.T) {
	at := func(indexes ...int64) (messages []Message) {
		for _, index := range indexes {
			messages = append(messages, Message{Offset: Offset{Index: index}})
		}
		return messages
	}
	dense := &run{dense: true, at: at(5)[0].Cursor()}
	b, err := dense.take(at(5, 6, 8))
	require.Equal(t, Batch{After: at(5)[0].Cursor(), Messages: at(6, 8), Hole: true}, b)
	require.NoError(t, err)

	sparse := &run{at: at(5)[0].Cursor()}
	b, err = sparse.take(at(5, 7, 8, 10))
	require.Equal(t, at(7, 8), b.Messages)
	require.ErrorIs(t, err, ErrReadAgain)
	sparse.opened = false
	_, err = sparse.take(at(10))
	require.Equal(t, &Gap{}, AsGap(err), "the message before it is gone")
	b, err = sparse.take(at(8, 10))
	require.Equal(t, at(10), b.Messages)
	require.NoError(t, err)
}

func TestAWindowFollowsTheSizeOfMessages(t *testing.T) {
	var w Window
	require.ErrorIs(t, w.Note(slices.Repeat([]Message{{Body: make([]byte, 900)}}, windowSample)), ErrReadAgain)
	require.Equal(t, maxWindow, w.Size())
	require.NoError(t, w.Note(slices.Repeat([]Message{{Body: make([]byte, 20_000)}}, windowSample)))
	require.ErrorIs(t, w.Note(slices.Repeat([]Message{{Body: make([]byte, 1<<20)}}, 4)), ErrReadAgain)
	require.Equal(t, 4, w.Size())
}
