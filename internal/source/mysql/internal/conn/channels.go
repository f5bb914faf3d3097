package conn

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
)

const (
	// mysqlHeartbeats gives what MySQL's SHOW REPLICA STATUS lacks.
	mysqlHeartbeats = "SELECT CHANNEL_NAME, COUNT_RECEIVED_HEARTBEATS, HEARTBEAT_INTERVAL FROM performance_schema.replication_connection_status" +
		" JOIN performance_schema.replication_connection_configuration USING (CHANNEL_NAME)"
	// mariaDBSigns is what every account can see of MariaDB's replication.
	mariaDBSigns = "SELECT VARIABLE_NAME, VARIABLE_VALUE FROM information_schema.GLOBAL_STATUS" +
		" WHERE VARIABLE_NAME IN ('SLAVE_RUNNING', 'SLAVES_RUNNING', 'SLAVE_HEARTBEAT_PERIOD')" +
		" UNION ALL SELECT 'writable', @@read_only IN ('0', 'OFF')" +
		" UNION ALL SELECT 'replicated', @@gtid_slave_pos UNION ALL SELECT 'logged', @@gtid_binlog_pos"
)

// channelFeeds reads the server's replication channels.
func (s *Server) channelFeeds(ctx context.Context) ([]feed, error) {
	var status, heartbeats result
	var err error
	if s.info.MariaDB {
		var allowed bool
		if status, allowed, err = s.askIfAllowed(ctx, "SHOW ALL SLAVES STATUS"); err == nil && !allowed {
			return s.guessChannels(ctx)
		}
	} else if status, err = s.ask(ctx, s.replicaStatus); len(status.rows) > 0 {
		heartbeats, _, err = s.askIfAllowed(ctx, mysqlHeartbeats)
	}
	if err != nil {
		return nil, err
	}
	feeds := make([]feed, len(status.rows))
	for i := range status.rows {
		feeds[i] = channelFeed(func(name string) string { return status.field(i, name) }, heartbeats)
	}
	return feeds, nil
}

func channelFeed(field func(name string) string, heartbeats result) feed {
	position := func(file, offset string) Position {
		number, _ := strconv.ParseUint(field(offset), 10, 64) // Always a number.
		return Position{File: field(file), Offset: number}
	}
	f := feed{
		name: "its replication", isChannel: true,
		received: position("Source_Log_File", "Read_Source_Log_Pos"), applied: position("Relay_Source_Log_File", "Exec_Source_Log_Pos"),
		reported: seconds(field("Seconds_Behind_Source")), intended: seconds(field("SQL_Delay")),
		heartbeats: field("Replica_received_heartbeats"), heartbeatPeriod: seconds(field("Replica_heartbeat_period")),
	}
	channel := cmp.Or(field("Channel_Name"), field("Connection_name"))
	if channel != "" {
		f.name = fmt.Sprintf("its replication channel %q", channel)
	}
	for i := range heartbeats.rows {
		if heartbeats.text(i, 0) == channel {
			f.heartbeats, f.heartbeatPeriod = heartbeats.text(i, 1), seconds(heartbeats.text(i, 2))
		}
	}
	// The texts of the errors can quote rows.
	failure := func(name string) string {
		if code := field(name); code != "0" {
			return " after error " + code
		}
		return ""
	}
	switch receiver := field("Replica_IO_Running"); {
	case field("Replica_SQL_Running") != "Yes" || receiver == "No":
		f.problem = stopped("the source is a replica, and %s has stopped%s, so the primary's changes delete no keys; see SHOW REPLICA STATUS "+
			"there and run START REPLICA, or RESET REPLICA ALL if it is a replica no longer", f.name, cmp.Or(failure("Last_SQL_Errno"), failure("Last_IO_Errno")))
	case receiver != "Yes" || f.received.File == "":
		f.problem = stopped("the source is a replica, and %s is still connecting%s, so the primary's changes delete no keys; "+
			"see SHOW REPLICA STATUS there", f.name, failure("Last_IO_Errno"))
	}
	return f
}

// seconds is 0 for NULL.
func seconds(text string) time.Duration {
	number, _ := strconv.ParseFloat(text, 64)
	return time.Duration(number * float64(time.Second))
}

// guessChannels is for MariaDB, where only SLAVE MONITOR may ask. To other accounts, a replica that has stopped looks the same
// as one that was promoted, until that takes a write of its own.
func (s *Server) guessChannels(ctx context.Context) ([]feed, error) {
	found, err := s.ask(ctx, mariaDBSigns)
	if err != nil {
		return nil, err
	}
	u, signs := &s.upstream, found.byName()
	appliers, configured := signs["slaves_running"] != "0", seconds(signs["slave_heartbeat_period"]) > 0
	if appliers {
		u.lastReplicated = signs["logged"]
	}
	replicated := strings.Split(signs["replicated"], ",")
	// Under a replication filter, the primary's last logged GTID is not the last replicated one either.
	own := func(gtid string) bool {
		return strings.Contains(gtid, "-"+s.identity.id+"-") && !slices.Contains(replicated, gtid)
	}
	wrote := signs["logged"] != u.lastReplicated && slices.ContainsFunc(strings.Split(signs["logged"], ","), own)
	grant := "GRANT SLAVE MONITOR ON *.* TO " + u.account

	f := feed{name: "its replication"}
	switch {
	case !appliers && (!configured && signs["replicated"] == "" || signs["writable"] == "1" && wrote):
		return nil, nil
	case !appliers:
		f.problem = stopped("the source is a replica, and its replication has stopped, so the primary's changes delete no keys; run START REPLICA "+
			"there. If it was promoted, this ends with its first write; to let unstale tell at once, run %s", grant)
	case configured && signs["slave_running"] != "ON":
		f.problem = stopped("the source is a replica, and its replication has stopped or is still connecting, so the primary's changes delete "+
			"no keys; see SHOW REPLICA STATUS there, and to let unstale see it too, run %s", grant)
	default:
		f.problem = problem.Passing(v1alpha1.ReasonReplicationUnknown,
			"the source is a replica, and the account may not ask how far it is behind; run %s, or give the primary's address", grant)
	}
	s.awaitsGrant.Store(true)
	return []feed{f}, nil
}
