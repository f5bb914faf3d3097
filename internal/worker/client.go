package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"

	"github.com/unstale/unstale/api/v1alpha1"
)

const maxStatusBytes = 1 << 20

// statusClient uses no proxy and follows no redirect. It keeps no connections, since an operator asks thousands of workers.
var statusClient = &http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: 4 << 10},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// BadAnswer says that something answered, but not as a worker does. It quotes nothing of the answer.
type BadAnswer string

func (b BadAnswer) Error() string { return string(b) }

// Client asks the open port of one worker.
type Client struct {
	HTTP    *http.Client
	Address string
}

// At dials an address itself.
func At(address string) Client { return Client{HTTP: statusClient, Address: address} }

// Through reaches a port on the loopback of another machine, or of a pod. It keeps its connections until Close.
func Through(dial func(ctx context.Context, port string) (net.Conn, error), port int32) Client {
	transport := &http.Transport{DisableCompression: true, DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
		_, port, _ := net.SplitHostPort(address)
		return dial(ctx, port)
	}}
	return Client{HTTP: &http.Client{Transport: transport, CheckRedirect: statusClient.CheckRedirect}, Address: fmt.Sprint("127.0.0.1:", port)}
}

// Close ends the connections that are kept.
func (c Client) Close() { c.HTTP.CloseIdleConnections() }

// Status is what the worker reports.
func (c Client) Status(ctx context.Context) (status v1alpha1.PolicyStatus, err error) {
	body, err := c.Fetch(ctx, "/status", maxStatusBytes)
	if err == nil && (json.Unmarshal(body, &status) != nil || len(status.Conditions) == 0) {
		err = BadAnswer("the answer is not a worker's status")
	}
	return status, err
}

// Fetch returns the body of a route, if that has at most maxBytes.
func (c Client) Fetch(ctx context.Context, route string, maxBytes int) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+c.Address+route, nil)
	if err != nil {
		return nil, err
	}
	response, err := c.HTTP.Do(request)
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
	status, err = At(address).Status(ctx)
	if _, answered := errors.AsType[BadAnswer](err); answered {
		return status, fmt.Errorf("the answer of %s is not a worker's status; give the --listen address of unstale run", address)
	} else if err != nil {
		return status, fmt.Errorf("%w; check that unstale run is running, with this --listen address", err)
	}
	return status, nil
}
