package commandport

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/unstale/unstale/internal/worker"
)

// ErrAbsent says that a worker answers, and has no such port.
var ErrAbsent = errors.New("the worker is of a release that takes no commands; upgrade the operator")

// Refusal says why a worker has not begun a command.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Interruption says why a command has not ended. It may have done a part of its work.
type Interruption string

func (i Interruption) Error() string { return string(i) }

// Client asks one worker.
type Client struct {
	http *http.Client
	url  string
}

// Find asks a worker's open port for its port for commands. The client must dial from within the worker's pod, as a port-forward does.
func Find(ctx context.Context, open worker.Client) (*Client, error) {
	var found announcement
	body, err := open.Fetch(ctx, Route, 1<<10)
	if _, answered := errors.AsType[worker.BadAnswer](err); answered || err == nil && json.Unmarshal(body, &found) != nil {
		return nil, ErrAbsent
	} else if err != nil {
		return nil, err
	}
	return &Client{http: open.HTTP, url: fmt.Sprint("http://127.0.0.1:", found.Port)}, nil
}

// Run sends a command's input as JSON, and passes on each JSON value of its output. It returns nil only if the command has ended well.
func Run[Output any](ctx context.Context, c *Client, kind Kind, input any, take func(Output) error) error {
	ctx, cancel := context.WithTimeout(ctx, kind.timeout+turnTimeout+time.Minute)
	defer cancel()
	encoded, err := json.Marshal(input)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url+kind.path, bytes.NewReader(encoded))
	if err != nil {
		return err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return Interruption("the connection failed: " + errors.Unwrap(err).Error())
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(response.Body, 1<<10))
		return Refusal(strings.TrimSpace(string(text)))
	}
	for decoder := json.NewDecoder(response.Body); ; {
		var output Output
		if err := decoder.Decode(&output); err != nil {
			return endOf(response, err)
		}
		if err := take(output); err != nil {
			return err
		}
	}
}

func endOf(response *http.Response, err error) error {
	switch outcome := response.Trailer.Get(outcomeTrailer); {
	case outcome == outcomeDone && errors.Is(err, io.EOF):
		return nil
	case outcome == outcomeDone || outcome == "":
		return Interruption("the answer broke off, as when the pod stops: " + err.Error())
	default:
		return Interruption(outcome)
	}
}
