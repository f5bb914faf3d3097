package follower_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/test/testbed"
)

// An answer wakes the stream by cutting its read short, which the TLS layer must not take for a broken connection.
func TestAnswersDoNotBreakAnEncryptedStream(t *testing.T) {
	t.Parallel()
	certificates, secrets := testbed.NewCertificates(t), testbed.Secrets()
	h := begin(t, testbed.StartMySQL(t, testbed.MariaDB, certificates.MySQLFlags()...), twoTables, "item")
	spec := h.mysql.Spec(h.database)
	spec.TLS = certificates.Spec(t, secrets)
	var err error
	h.server, err = conn.Connect(t.Context(), spec, secrets)
	require.NoError(t, err)
	t.Cleanup(h.server.Close)

	l, _ := h.follow()
	h.exec("ALTER TABLE item ADD a INT FIRST")
	l.awaitDone()
	h.exec("INSERT INTO item VALUES (0,2,0)")
	require.Equal(t, []string{"item id=2"}, l.awaitDone().lines)
}
