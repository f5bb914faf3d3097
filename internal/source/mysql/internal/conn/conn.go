package conn

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/row"
)

// silenceTimeout is how long a server may be silent before it counts as gone.
const silenceTimeout = 5 * time.Second

// The server's defaults must not change what we read: an open snapshot, dirty reads, padded or missing rows, a concealed column.
// Nor may they close a connection between two pings, or answer a lookup of 200 values or more by the statistics of its index, which
// after a bulk load can make the server read the whole table.
const (
	sessionSettings = "NAMES utf8mb4, autocommit = 1, time_zone = '+00:00', sql_mode = '', sql_quote_show_create = 1," +
		" sql_select_limit = 18446744073709551615, wait_timeout = 28800, eq_range_index_dive_limit = 0" +
		" /*!80030 , show_gipk_in_create_table_and_information_schema = ON */"
	sessionTransactions = "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED, READ ONLY"
)

// endpoint is where to connect, and as whom.
type endpoint struct {
	address string // empty: in the Secret
	spec    v1alpha1.MySQL
	store   credentials.Store
}

// conn is one connection, for one goroutine at a time.
type conn struct {
	client      *client.Conn
	socket      net.Conn
	readLimiter readLimiter
	address     string
	identity    identity
	// thread is the server's number for the session, or empty where a proxy puts that in doubt.
	thread string
	// lastUsed is zero until the connection is first given back to its pool.
	opened, lastUsed time.Time
	broken           bool

	// The session's present settings.
	database    string
	limit       time.Duration
	uncommitted bool

	// denied holds when each optional statement was last denied.
	denied map[string]time.Time
	// cluster is the answer of galeraCluster, once asked.
	cluster *string
}

// identity tells servers apart, and a server from itself in another GTID mode.
type identity struct {
	id, host string
	mariaDB  bool
	gtids    bool
}

// dial opens a connection that is ready for queries.
func (e endpoint) dial(ctx context.Context) (*conn, error) {
	c, err := e.open(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.setUp(ctx); err != nil {
		return nil, err
	}
	return c, nil
}

// open logs in and identifies the server. It reads the Secrets anew, so that rotated passwords and certificates are used.
func (e endpoint) open(ctx context.Context) (*conn, error) {
	address, err := credentials.Address(e.store, e.address, &e.spec.SecretRef, "3306")
	if err != nil {
		return nil, err
	}
	account, err := credentials.AccountFor(e.store, &e.spec.SecretRef, address)
	if err != nil {
		return nil, err
	}
	if account.Username == "" {
		return nil, problem.Stalled(v1alpha1.ReasonSecretInvalid,
			"Secret %q has no key \"username\"; add it, or set secretRef.usernameKey or secretRef.username", e.spec.SecretRef.Name)
	}
	encryption, err := credentials.TLSFor(e.store, e.spec.TLS, address)
	if err != nil {
		return nil, err
	}
	socket, err := (&net.Dialer{Timeout: silenceTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, e.explainLogin(err, address, account)
	}
	c := &conn{socket: socket, address: address, opened: time.Now(), denied: map[string]time.Time{}}
	if err := c.within(ctx, silenceTimeout, func() error { return c.login(ctx, account, encryption) }); err != nil {
		c.close()
		return nil, e.explainLogin(err, address, account)
	}
	if err := c.identify(ctx); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *conn) login(ctx context.Context, account credentials.Account, encryption *tls.Config) (err error) {
	c.readLimiter.Conn = c.socket
	guard := &clearTextGuard{Conn: &c.readLimiter, watching: encryption == nil}
	dialed := func(context.Context, string, string) (net.Conn, error) { return guard, nil }
	c.client, err = client.ConnectWithDialer(ctx, "tcp", c.address, account.Username, account.Password, "", dialed,
		func(options *client.Conn) error {
			options.SetTLSConfig(encryption)
			options.SetAttributes(map[string]string{"program_name": "unstale"})
			return options.SetCollation("utf8mb4_general_ci")
		})
	guard.watching = false
	if guard.refused {
		return errClearText
	}
	return err
}

// setUp closes the connection if it fails.
func (c *conn) setUp(ctx context.Context) error {
	c.limit = longestQuery
	for _, statement := range []string{"SET " + sessionSettings + ", " + c.limitSettings(c.limit), sessionTransactions} {
		if _, err := c.query(ctx, statement); err != nil {
			c.close()
			return err
		}
	}
	return nil
}

func (c *conn) identify(ctx context.Context) error {
	// A proxy may greet with any version, so the server itself is asked. Only MariaDB runs /*M! comments, and it
	// skips those for MySQL 5.7 and later.
	found, err := c.query(ctx, "SELECT @@version, @@hostname, @@port /*M! , @@server_id, 'ON' */ /*!50700 , @@server_uuid, @@gtid_mode */"+
		", CONNECTION_ID() LIMIT 1")
	if err != nil {
		return err
	}
	c.identity = identity{
		id:      found.text(0, 3),
		host:    net.JoinHostPort(found.text(0, 1), found.text(0, 2)),
		mariaDB: strings.Contains(found.text(0, 0), "MariaDB"),
		gtids:   found.text(0, 4) == "ON",
	}
	if thread := found.text(0, 5); thread == fmt.Sprint(c.client.GetConnectionID()) {
		c.thread = thread
	}
	return nil
}

// within bounds an exchange by a limit and by ctx.
func (c *conn) within(ctx context.Context, limit time.Duration, exchange func() error) (err error) {
	deadline := time.Now().Add(limit)
	_ = c.socket.SetDeadline(deadline) // Fails only on a closed socket, and then so does the exchange.
	stop := context.AfterFunc(ctx, func() { _ = c.socket.Close() })
	defer func() {
		// The client library indexes into replies without checking their length.
		if recover() != nil {
			err = errors.New("the reply is not in MySQL's protocol")
		}
		refused := errorCode(err) != 0
		c.broken = !stop() || err != nil && !refused
		switch {
		case err == nil || refused:
		case ctx.Err() != nil:
			err = ctx.Err()
		case time.Now().After(deadline):
			err = fmt.Errorf("no answer in %s: %w", limit, os.ErrDeadlineExceeded)
		}
	}()
	return exchange()
}

func (c *conn) query(ctx context.Context, sql string) (result, error) {
	return c.queryWithin(ctx, silenceTimeout, sql)
}

func (c *conn) queryWithin(ctx context.Context, limit time.Duration, sql string) (result, error) {
	var found result
	err := c.within(ctx, limit, func() error {
		reply, err := c.client.Execute(sql)
		if err != nil {
			return err
		}
		defer reply.Close()
		found, err = copyResult(reply)
		return err
	})
	if err != nil {
		return result{}, explain(err, c.address)
	}
	return found, nil
}

// close says goodbye where it can, or the server would count and log an aborted connection.
func (c *conn) close() {
	if c.client != nil && !c.broken {
		_ = c.socket.SetDeadline(time.Now().Add(time.Second))
		_ = c.client.Quit()
	}
	_ = c.socket.Close()
}

var errClearText = errors.New("the server asked for the password in clear text")

// clearTextGuard ends a login before the client library can obey a request to send the password as it is.
type clearTextGuard struct {
	net.Conn
	watching, refused bool
	received          []byte
}

func (g *clearTextGuard) Read(p []byte) (int, error) {
	n, err := g.Conn.Read(p)
	if g.watching {
		plugin := []byte(mysql.AUTH_CLEAR_PASSWORD)
		g.received = append(g.received[max(0, len(g.received)-len(plugin)):], p[:n]...)
		if g.refused = bytes.Contains(g.received, plugin); g.refused {
			return 0, errClearText
		}
	}
	return n, err
}

// result holds the server's own text for each value; the client library's parsed numbers would lose ZEROFILL.
type result struct {
	columns []string
	kinds   []row.Kind
	rows    []row.Row
}

func copyResult(reply *mysql.Result) (result, error) {
	var found result
	if reply.Resultset == nil {
		return found, nil
	}
	for _, field := range reply.Fields {
		found.columns = append(found.columns, string(field.Name))
		found.kinds = append(found.kinds, kindOf(field))
	}
	for _, data := range reply.RowDatas {
		data = bytes.Clone(data)
		values := make(row.Row, len(found.columns))
		for i := range values {
			text, null, size, err := mysql.LengthEncodedString(data)
			if err != nil {
				return result{}, err
			}
			values[i] = row.Value{Text: text[:len(text):len(text)], State: row.Present}
			if null {
				values[i] = row.Value{State: row.Null}
			}
			data = data[size:]
		}
		found.rows = append(found.rows, values)
	}
	return found, nil
}

// field is text for a column's name. Where MySQL says Source and Replica, older versions and MariaDB say Master and Slave.
func (r result) field(line int, name string) string {
	return r.text(line, max(slices.Index(r.columns, name), slices.Index(r.columns, olderNames.Replace(name))))
}

var olderNames = strings.NewReplacer("Source", "Master", "Replica", "Slave")

// byName reads an answer of names and values, such as that of SHOW STATUS. The names are in lower case.
func (r result) byName() map[string]string {
	values := make(map[string]string, len(r.rows))
	for i := range r.rows {
		values[strings.ToLower(r.text(i, 0))] = r.text(i, 1)
	}
	return values
}

// text is empty for NULL and for a value that is not there.
func (r result) text(line, column int) string {
	if line >= len(r.rows) || column < 0 || column >= len(r.columns) {
		return ""
	}
	return string(r.rows[line][column].Text)
}
