package conn

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/test/testbed"
)

func TestOpenConnectionsServeWhileLoginsFail(t *testing.T) {
	t.Parallel()
	eachFlavor(t, families, func(t *testing.T, flavor testbed.Flavor) {
		mysql, other := testbed.StartMySQL(t, flavor), testbed.SharedMySQL(t, flavor)
		spec, address := mysql.Spec(mysql.Database(t)), mysql.StandIn(t, nil)
		spec.Address, spec.ReadReplicas = address.Address, []v1alpha1.ReadReplica{{Address: mysql.Address}}
		server := connect(t, spec, testbed.Secrets())
		testbed.Eventually(t, "the replica is connected", func() bool { return len(server.replicas[0].pool.idle) == 1 })
		serves := func() {
			_, err := server.Upstream(t.Context())
			require.NoError(t, err)
			head, err := server.Head(t.Context())
			require.NoError(t, err)
			require.NoError(t, server.AwaitVisible(t.Context(), head))
			require.NoError(t, server.AwaitReplicas(within(t, testbed.Patience), head))
			_, err = server.Query(t.Context(), "SELECT 1")
			require.NoError(t, err)
			head.Offset = FirstOffset // Only a new connection could look there.
			require.NoError(t, server.CheckHistory(t.Context(), head))
		}

		mysql.Exec(t, "", "ALTER USER unstale IDENTIFIED BY 'changed'")
		testbed.Eventually(t, "the trouble is named", func() bool { serves(); return server.ConnectionProblem() != nil })
		require.Equal(t, v1alpha1.ReasonSourceAuthFailed, server.ConnectionProblem().Reason)
		_, err := server.Find(t.Context(), row.TableName{}, "SELECT 1")
		require.ErrorIs(t, err, source.ErrBusy)

		t.Log("the barrier loses its own connection")
		c, err := server.barriers.borrow(t.Context())
		require.NoError(t, err)
		mysql.Exec(t, "", "KILL "+c.thread)
		server.barriers.giveBack(c)
		serves()
		serves()

		mysql.Exec(t, "", "ALTER USER unstale IDENTIFIED BY '"+testbed.Password+"'")
		testbed.Eventually(t, "the trouble ends", func() bool { serves(); return server.ConnectionProblem() == nil })

		address.SendNewConnectionsTo(other)
		testbed.Eventually(t, "the other server is noticed", func() bool {
			_, err := server.Head(t.Context())
			return errors.Is(err, source.ErrMoved)
		})
	})
}
