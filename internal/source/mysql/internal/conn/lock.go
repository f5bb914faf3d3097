package conn

import (
	"context"
	"fmt"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// lockLife is how long the server keeps the lock of a holder that has gone silent. One that has died loses it at once.
const lockLife = 3 * time.Second

// Lock is a named lock on the server, by which relays choose the one that reads the binlog. It only saves work: two readers do
// no harm. It is for one goroutine.
type Lock struct {
	server *Server
	name   string
	conn   *conn
}

// NewLock takes a name of at most 64 characters. The caller must Close the lock.
func (s *Server) NewLock(name string) *Lock { return &Lock{server: s, name: textLiteral(name)} }

// Try takes or renews the lock. It waits a second at most, and must be called again within another.
func (l *Lock) Try(ctx context.Context) (held bool, err error) {
	if l.conn == nil {
		if l.conn, err = l.server.dial(ctx); err != nil {
			return false, err
		}
		_, err = l.conn.query(ctx, fmt.Sprintf("SET wait_timeout = %d", lockLife/time.Second))
	}
	var found result
	if err == nil {
		found, err = l.conn.query(ctx, fmt.Sprintf("SELECT IF(IS_USED_LOCK(%[1]s) = CONNECTION_ID(), 1, GET_LOCK(%[1]s, 1))", l.name))
	}
	if err == nil && found.text(0, 0) != "1" {
		// Any account can take any lock, and only a holder with our own is a relay.
		found, err = l.conn.query(ctx, "SELECT COUNT(*) = 0 AND IS_USED_LOCK("+l.name+") IS NOT NULL FROM information_schema.PROCESSLIST"+
			" WHERE ID = IS_USED_LOCK("+l.name+") AND USER = (SELECT USER FROM information_schema.PROCESSLIST WHERE ID = CONNECTION_ID())")
	}
	switch {
	case errorCode(err) == mysql.ER_NOT_SUPPORTED_YET: // Some versions of Galera have no such locks.
		return true, nil
	case err != nil:
		l.Close()
	}
	return found.text(0, 0) == "1", err
}

// Close frees the lock.
func (l *Lock) Close() {
	if l.conn != nil {
		l.conn.close()
		l.conn = nil
	}
}
