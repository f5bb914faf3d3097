package worker

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/unstale/unstale/internal/wait"
)

const (
	// waitRound is how long one request to /wait is held. waitPoll is how often the worker is asked meanwhile.
	waitRound = 500 * time.Millisecond
	waitPoll  = 10 * time.Millisecond
)

// Waiter is a Service that can tell when changes have had their first effects.
type Waiter interface {
	// WaitsFor describes what keeps the changes that were committed before a time from having had them. It answers from memory,
	// and is empty once they all have.
	WaitsFor(committed time.Time) []string
}

// WaitAnswer is the body of /wait.
type WaitAnswer struct {
	// Done says that every change which was committed before the first request has had its first effect.
	Done bool `json:"done"`
	// Ticket stands for the time of that request. Pass it as the parameter ticket to go on waiting.
	Ticket   string   `json:"ticket"`
	WaitsFor []string `json:"waitsFor,omitempty"`
}

// waitHandler keeps nothing for a request, and needs no agreement between clocks: a ticket holds a time by this process's clock.
// The ticket of another process counts as now, which is later.
func waitHandler(w Waiter) http.HandlerFunc {
	process, started := rand.Text()+"-", time.Now()
	return func(reply http.ResponseWriter, request *http.Request) {
		offset := time.Since(started)
		if given, ours := strings.CutPrefix(request.FormValue("ticket"), process); ours {
			if parsed, err := time.ParseDuration(given); err == nil {
				offset = min(offset, parsed)
			}
		}
		round, cancel := context.WithTimeout(request.Context(), waitRound)
		defer cancel()
		answer := WaitAnswer{Ticket: fmt.Sprintf("%s%dns", process, offset)}
		for ok := true; ok; ok = !answer.Done && wait.Sleep(round, waitPoll) {
			answer.WaitsFor = w.WaitsFor(started.Add(offset))
			answer.Done = len(answer.WaitsFor) == 0
		}
		reply.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(reply).Encode(answer)
	}
}

// Wait makes one request to /wait. The first has no ticket.
func (c Client) Wait(ctx context.Context, ticket string) (answer WaitAnswer, err error) {
	body, err := c.Fetch(ctx, "/wait?ticket="+url.QueryEscape(ticket), maxStatusBytes)
	if err == nil && (json.Unmarshal(body, &answer) != nil || answer.Ticket == "" || answer.Done != (len(answer.WaitsFor) == 0)) {
		err = BadAnswer("the answer is not that of a syncer")
	}
	return answer, err
}
