package conn

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/testbed"
)

func TestALentConnectionIsReplacedToo(t *testing.T) {
	t.Parallel()
	mysql := testbed.SharedMySQL(t, testbed.MariaDB)
	p := newReplica(endpoint{address: mysql.Address, spec: mysql.Spec(mysql.Database(t)), store: testbed.Secrets()}).pool
	defer p.close()
	lent, err := p.borrow(t.Context())
	require.NoError(t, err)
	newer, err := p.dial(t.Context())
	require.NoError(t, err)
	p.replace(newer)
	p.giveBack(lent)
	p.giveBack(<-p.idle)
	require.Equal(t, 1, len(p.idle))
	kept := <-p.idle
	defer p.giveBack(kept)
	require.Same(t, newer, kept)
}

func TestIdleConnectionsArePingedWhileLoginsFail(t *testing.T) {
	t.Parallel()
	mysql := testbed.StartMySQL(t, testbed.MariaDB)
	server := connect(t, mysql.Spec(mysql.Database(t)), testbed.Secrets())
	mysql.Exec(t, "", "ALTER USER unstale IDENTIFIED BY 'changed'")
	_, err := server.dial(t.Context())
	require.Error(t, err)

	c, err := server.barriers.borrow(t.Context())
	require.NoError(t, err)
	c.opened, c.lastUsed = c.opened.Add(-pingAfter), time.Now().Add(-pingAfter)
	pings := func() string {
		return mysql.Value(t, "SELECT VARIABLE_VALUE FROM information_schema.GLOBAL_STATUS WHERE VARIABLE_NAME = 'COM_ADMIN_COMMANDS'")
	}
	before := pings()
	server.barriers.putBack(c)
	testbed.Eventually(t, "it is pinged", func() bool { return pings() != before })
}
