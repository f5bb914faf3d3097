package brokerbed

import (
	"context"
	"sync"
	"time"

	"github.com/unstale/unstale/internal/wait"
	"github.com/unstale/unstale/test/testbed"
)

// StartHeartbeat keeps updating a row, in a database of its own whose name begins like those of testbed.MySQL.Database.
func StartHeartbeat(t testbed.T, server *testbed.MySQL) (stop func()) {
	t.Helper()
	database := server.Database(t)
	server.Exec(t, database, "CREATE TABLE beat(id INT PRIMARY KEY, n BIGINT); INSERT INTO beat VALUES (1, 0)")
	db := server.Open(t, database)
	ctx, cancel := context.WithCancel(context.Background())
	var beating sync.WaitGroup
	beating.Go(func() {
		for wait.Sleep(ctx, 200*time.Millisecond) {
			_, _ = db.ExecContext(ctx, "UPDATE beat SET n = n + 1") // a fault may have the server away
		}
	})
	stop = func() {
		cancel()
		beating.Wait()
	}
	t.Cleanup(stop)
	return stop
}
