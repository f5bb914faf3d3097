package conn

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/source"
)

const (
	// longestQuery and longestLockWait are the server's limits where the caller's deadline gives no shorter ones.
	longestQuery    = 10 * time.Second
	longestLockWait = 8 * time.Second
	// limitStep is what limits are rounded up to, so that a session's seldom need to be set again.
	limitStep = 250 * time.Millisecond
	// killTimeout bounds one KILL, and with it the wait of Close.
	killTimeout = time.Second
)

// limitFor is how long the server may work for a caller.
func limitFor(ctx context.Context) time.Duration {
	deadline, has := ctx.Deadline()
	if !has {
		return longestQuery
	}
	return min(max(time.Until(deadline), 0).Truncate(limitStep)+limitStep, longestQuery)
}

// limitSettings spells a limit for SET. MySQL's max_execution_time covers only SELECT, so its SHOW needs the one for locks.
func (c *conn) limitSettings(limit time.Duration) string {
	lockWait := (min(limit, longestLockWait) + time.Second - 1) / time.Second
	if c.identity.mariaDB {
		return fmt.Sprintf("lock_wait_timeout = %d, max_statement_time = %g", lockWait, limit.Seconds())
	}
	return fmt.Sprintf("lock_wait_timeout = %d, max_execution_time = %d", lockWait, limit.Milliseconds())
}

// read is a statement that reads tables, and so may wait for a lock or take any time.
type read struct {
	sql string
	// database, unless empty, is the default one.
	database    string
	uncommitted bool
	// bounded cuts off the answer at source.MaxAnswerBytes.
	bounded bool
}

// run answers a read within ctx. The read holds its connection until the server has stopped working on it, so the size of the
// pool bounds the server's load.
func (s *Server) run(ctx context.Context, p *pool, r read) (result, error) {
	found, err := use(ctx, p, func(life context.Context, c *conn) (result, error) {
		limit := limitFor(ctx)
		if err := c.configure(life, r, limit); err != nil {
			return result{}, err
		}
		began := time.Now()
		stopWatching := s.killWhenOverdue(ctx, c, limit)
		found, err := c.read(life, r, limit+silenceTimeout)
		killed := stopWatching()
		switch {
		case c.broken && (life.Err() != nil || errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, source.ErrTooLarge)):
			// The server does not notice a closed socket until it has something to send.
			s.kill(c, "CONNECTION")
		case err == nil && (killed || time.Since(began) >= limit):
			// An interrupted SLEEP or BENCHMARK gives a wrong value, and no error.
			err = marked{problem.Passing(v1alpha1.ReasonSourceUnreachable, "a query on MySQL at %s took over %s", c.address, limit), source.ErrBusy}
		}
		return found, err
	})
	if err != nil {
		return result{}, markBusy(err)
	}
	return found, nil
}

// configure sends only what differs from the session's last read.
func (c *conn) configure(ctx context.Context, r read, limit time.Duration) error {
	if r.database != "" && r.database != c.database {
		if err := c.within(ctx, silenceTimeout, func() error { return c.client.UseDB(r.database) }); err != nil {
			return explain(err, c.address)
		}
		c.database = r.database
	}
	if limit == c.limit && r.uncommitted == c.uncommitted {
		return nil
	}
	statement := "SET " + c.limitSettings(limit)
	switch {
	case r.uncommitted:
		statement += ", transaction_isolation = 'READ-UNCOMMITTED'"
	case c.uncommitted:
		statement += ", transaction_isolation = 'READ-COMMITTED'"
	}
	_, err := c.query(ctx, statement)
	if err == nil {
		c.limit, c.uncommitted = limit, r.uncommitted
	}
	return err
}

func (c *conn) read(ctx context.Context, r read, timeout time.Duration) (result, error) {
	c.readLimiter.left, c.readLimiter.limited = source.MaxAnswerBytes, r.bounded
	found, err := c.queryWithin(ctx, timeout, r.sql)
	c.readLimiter.limited = false
	if err == nil {
		return found, nil
	}
	c.database = "" // A new grant on the database takes effect when that is chosen again.
	if r.bounded && c.readLimiter.left <= 0 {
		return result{}, source.ErrTooLarge
	}
	return result{}, err
}

// killWhenOverdue kills the statement that c is about to run, if that outlasts its caller or its limit: a hint or a stored function
// can lift the session's. stop waits for a KILL that is under way, which could otherwise hit the next statement.
func (s *Server) killWhenOverdue(caller context.Context, c *conn, limit time.Duration) (stop func() (killed bool)) {
	overdue, cancel := context.WithTimeout(caller, limit)
	finished, outcome := make(chan struct{}), make(chan bool)
	release := context.AfterFunc(overdue, func() {
		for killed := false; ; killed = true {
			select {
			case <-finished:
				outcome <- killed
				return
			case <-time.After(limitStep):
				s.kill(c, "QUERY")
			}
		}
	})
	return func() bool {
		defer cancel()
		close(finished)
		return !release() && <-outcome
	}
}

// kill needs no grant, as the session is the account's own. If it fails, the session's limit still holds.
func (s *Server) kill(c *conn, what string) {
	if c.thread == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), killTimeout)
	defer cancel()
	_, _ = s.ask(ctx, "KILL "+what+" "+c.thread)
}

// markBusy adds source.ErrBusy to the failures that are not the statement's own fault.
func markBusy(err error) error {
	switch errorCode(err) {
	case mysql.ER_LOCK_WAIT_TIMEOUT, mysql.ER_LOCK_DEADLOCK, mysql.ER_QUERY_INTERRUPTED, codeQueryTimeout, codeQueryTimeoutMaria:
	case 0:
		if errors.Is(err, source.ErrTooLarge) || errors.Is(err, context.Canceled) {
			return err
		}
	default:
		if !errors.Is(err, errNoConnection) {
			return err
		}
	}
	return marked{err, source.ErrBusy}
}
