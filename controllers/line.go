package controllers

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/unstale/unstale/internal/worker"
)

const maxHeaderBytes = 4 << 10

var readers = sync.Pool{New: func() any { return bufio.NewReader(nil) }}

// line is a connection to one worker that stays open between polls. An http.Transport will not do for thousands of workers: it
// either dials each time, or holds two goroutines and two buffers for each idle connection.
type line struct {
	address string
	conn    net.Conn
	reports reports
}

// status returns the body of /status. It uses no proxy and follows no redirect.
func (l *line) status(ctx context.Context) ([]byte, error) {
	deadline := time.Now().Add(answerTimeout)
	if l.conn != nil {
		// The worker may have closed the connection since the last poll, which is no fault.
		if body, err := l.exchange(deadline); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
			return body, err
		}
	}
	conn, err := (&net.Dialer{Deadline: deadline, KeepAlive: -1}).DialContext(ctx, "tcp", l.address)
	if err != nil {
		return nil, err
	}
	l.conn = conn
	return l.exchange(deadline)
}

// exchange keeps the connection only if all that the worker sent was one whole answer.
func (l *line) exchange(deadline time.Time) (body []byte, err error) {
	reader, reusable := readers.Get().(*bufio.Reader), false
	defer func() {
		if !reusable {
			l.close()
		}
		reader.Reset(nil)
		readers.Put(reader)
	}()
	if err := l.conn.SetDeadline(deadline); err != nil {
		return nil, err
	}
	if _, err := io.WriteString(l.conn, "GET /status HTTP/1.1\r\nHost: "+l.address+"\r\n\r\n"); err != nil {
		return nil, err
	}
	allowance := &io.LimitedReader{R: l.conn, N: maxHeaderBytes}
	reader.Reset(allowance)
	response, err := http.ReadResponse(reader, nil) //nolint:bodyclose // closing would read a refused body to its end
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, worker.BadAnswer(fmt.Sprintf("the answer is HTTP %d", response.StatusCode))
	}
	allowance.N = 2 * maxAnswerBytes // with room for the framing of chunks
	body, err = io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes+1))
	if len(body) > maxAnswerBytes {
		return nil, worker.BadAnswer(fmt.Sprintf("the answer is longer than %d KiB", maxAnswerBytes>>10))
	}
	reusable = err == nil && !response.Close && reader.Buffered() == 0
	return body, err
}

func (l *line) close() {
	if l.conn != nil {
		_ = l.conn.Close()
		l.conn = nil
	}
}
