package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/unstale/unstale/api/v1alpha1"
)

const maxStatusBytes = 1 << 20

// statusClient uses no proxy and follows no redirect. It keeps no connections, since an operator asks thousands of workers.
var statusClient = &http.Client{
	Timeout:       requestTimeout,
	Transport:     &http.Transport{DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: 4 << 10},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// BadAnswer says that something answered, but not as a worker does. It quotes nothing of the answer.
type BadAnswer string

func (b BadAnswer) Error() string { return string(b) }

// FetchStatus returns the body of /status at an address, if that has at most maxBytes.
func FetchStatus(ctx context.Context, address string, maxBytes int) ([]byte, error) {
	return fetch(ctx, "http://"+address+"/status", maxBytes)
}

func fetch(ctx context.Context, url string, maxBytes int) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := statusClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, BadAnswer(fmt.Sprintf("the answer is HTTP %d", response.StatusCode))
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, int64(maxBytes)+1))
	if len(body) > maxBytes {
		return nil, BadAnswer(fmt.Sprintf("the answer is longer than %d KiB", maxBytes>>10))
	}
	return body, err
}

// AskStatus returns what `unstale run` at an address reports, or an error with advice for the person who asked.
func AskStatus(ctx context.Context, address string) (status v1alpha1.PolicyStatus, err error) {
	body, err := FetchStatus(ctx, address, maxStatusBytes)
	if _, answered := errors.AsType[BadAnswer](err); err != nil && !answered {
		return status, fmt.Errorf("%w; check that unstale run is running, with this --listen address", err)
	}
	if json.Unmarshal(body, &status) != nil || len(status.Conditions) == 0 {
		return status, fmt.Errorf("the answer of %s is not a worker's status; give the --listen address of unstale run", address)
	}
	return status, nil
}
