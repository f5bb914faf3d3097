package compat

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/testbed"
)

const (
	// A round of changes left an entry for each of three keys and four other effects. Those of the rows with ID 1 are dead
	// letters, those of ID 2 wait, and those of ID 3 are ready.
	entriesPerRound = 7
	// Two more dead letters were published: a key that is nobody's, and a message of an unknown version.
	deadLetters = entriesPerRound + 2
)

// No source runs here. An entry for anything but a key is carried out only if its rule's templates have the stored digest.
func TestTheQueueIsWorkedOff(t *testing.T) {
	t.Parallel()
	eachLayout(t, func(t *testing.T, s *site) {
		s.restore(t)
		dir, ctx := s.mount(t), t.Context()
		deadLettersCommand := func(args ...string) string {
			return output(t, testbed.Binary(t), slices.Concat([]string{"dead-letters", "--config", dir, "-o", "json"}, args)...)
		}
		assertHolds(t, s.recorded(t, "dead-letters.json"), deadLettersCommand("list"))

		for id := 1; id <= 3; id++ {
			fill(t, s.cache, keysOfRound(id)...)
			require.NoError(t, s.cache.HSet(ctx, "prices", id, "cached").Err())
			require.NoError(t, s.cache.SAdd(ctx, fmt.Sprint("tag:", id), fmt.Sprint("page:", id), "order:6").Err())
		}
		// The application published both. Only the stored catalog says that an order's id is an INT.
		fill(t, s.cache, "order:4", "order:abc", "order:6")
		subscriber := s.masters[0].Client.Subscribe(ctx, "offers")
		defer subscriber.Close()
		_, err := subscriber.Receive(ctx)
		require.NoError(t, err)
		assertCarriedOut := func(ids ...int) {
			var want, messages []string
			for _, id := range ids {
				assert.Empty(t, cached(t, s.cache, keysOfRound(id)...))
				assert.False(t, s.cache.HExists(ctx, "prices", fmt.Sprint(id)).Val())
				assert.NotEmpty(t, cached(t, s.cache, fmt.Sprint("generation:", id)))
				want, messages = append(want, fmt.Sprint(id)), append(messages, nextMessage(t, subscriber))
			}
			assert.ElementsMatch(t, want, messages)
		}

		worker := startPod(t, testbed.Binary(t), "retry-worker", dir)
		awaitAttempts(t, worker, "applied", 2*entriesPerRound+1)
		assertCarriedOut(2, 3)
		assert.Equal(t, keysOfRound(1), cached(t, s.cache, keysOfRound(1)...), "dead letters wait for a person")
		testbed.Eventually(t, "order:abc is a dead letter", func() bool { return len(decode[[]any](t, deadLettersCommand("list"))) == deadLetters+1 })
		assert.Equal(t, []string{"order:abc", "order:6"}, cached(t, s.cache, "order:4", "order:abc", "order:6"))

		// A script may have kept the IDs that the release printed.
		replay := []string{"replay"}
		for _, letter := range decode[[]object](t, s.recorded(t, "dead-letters.json")) {
			replay = append(replay, letter["id"].(string))
		}
		deadLettersCommand(replay...)
		awaitAttempts(t, worker, "applied", 3*entriesPerRound+1)
		assertCarriedOut(1)
	})
}

// A replay reads each dead letter and writes it to the queue anew. No worker runs, so it stays there.
func TestAnEntryLosesNoField(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, r release) {
		s := newSite(t, r, standalone)
		letters := s.restore(t)[statePrefix+"retry:dead"].Hash
		delete(letters, "anchor")
		require.Len(t, letters, deadLetters)
		output(t, testbed.Binary(t), "dead-letters", "replay", "--config", s.mount(t))

		replayed := map[string]string{}
		for _, message := range s.cache.XRange(t.Context(), statePrefix+"retry:ready", "-", "+").Val() {
			replayed[message.Values["id"].(string)] = message.Values["entry"].(string)
		}
		for id, stored := range letters {
			letter := decode[object](t, stored)
			letter["attempts"] = 0
			assertHolds(t, encodeJSON(t, letter), replayed[id])
		}
	})
}

func keysOfRound(id int) (keys []string) {
	for _, name := range []string{"product:", "teaser:", "order:", "page:"} {
		keys = append(keys, fmt.Sprint(name, id))
	}
	return keys
}

// awaitAttempts goes by the worker's own count, since a broker's leaves out what the worker holds.
func awaitAttempts(t *testing.T, worker *testbed.Unstale, outcome string, count int) {
	t.Helper()
	series := fmt.Sprintf("unstale_retry_attempts_total{outcome=%q} %d\n", outcome, count)
	testbed.Eventually(t, series, func() bool {
		_, metrics := worker.Get(t, "/metrics")
		return strings.Contains(metrics, series)
	})
}

func nextMessage(t *testing.T, subscriber *redis.PubSub) string {
	message, err := subscriber.ReceiveTimeout(t.Context(), testbed.Patience)
	require.NoError(t, err)
	return message.(*redis.Message).Payload
}
