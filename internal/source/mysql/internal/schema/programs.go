package schema

import (
	"context"
	"strconv"
	"time"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
)

// Reach is what a view, a routine or a table's triggers may write, by the server's current definitions.
type Reach struct {
	Writes []statement.Write
	// Known is false if there may be others.
	Known bool
}

// account is CURRENT_USER() as the tables of privileges spell it.
const account = `CONCAT('''', SUBSTRING_INDEX(CURRENT_USER(), '@', 1), '''@''', SUBSTRING_INDEX(CURRENT_USER(), '@', -1), '''')`

// TableReach finds where else a write went that was made to a table or view at the given time.
func TableReach(ctx context.Context, server *conn.Server, name row.TableName, at time.Time) (Reach, error) {
	found, err := server.Query(ctx,
		"SELECT table_type, engine FROM information_schema.tables WHERE table_schema = ? AND table_name = ?", name.Database, name.Name)
	if err != nil || len(found) == 0 {
		return Reach{}, err
	}
	switch kind, engine := string(found[0][0].Text), string(found[0][1].Text); {
	case kind == "VIEW":
		return readBodies(ctx, server, name, statement.ParseView,
			"SELECT view_definition FROM information_schema.views WHERE table_schema = ? AND table_name = ?")
	case engine == "MRG_MYISAM", engine == "MRG_MyISAM":
		return Reach{}, nil
	}

	found, err = server.Query(ctx, `
		SELECT 1 FROM information_schema.user_privileges WHERE privilege_type = 'TRIGGER' AND grantee = `+account+` UNION
		SELECT 1 FROM information_schema.schema_privileges WHERE privilege_type = 'TRIGGER' AND grantee = `+account+` AND ? LIKE table_schema`,
		name.Database)
	if err != nil {
		return Reach{}, err
	}
	if len(found) > 0 {
		return readBodies(ctx, server, name, statement.ParseBody,
			"SELECT action_statement FROM information_schema.triggers WHERE event_object_schema = ? AND event_object_table = ?")
	}
	none, err := noTriggerRan(ctx, server, name.Database, at)
	return Reach{Known: none}, err
}

// RoutineReach finds what a call may write. A name that is no routine is one of the server's own functions.
func RoutineReach(ctx context.Context, server *conn.Server, name row.TableName) (Reach, error) {
	reach, err := readBodies(ctx, server, name, statement.ParseBody,
		"SELECT routine_definition FROM information_schema.routines WHERE routine_schema = ? AND routine_name = ?")
	if err != nil || len(reach.Writes) > 0 || !reach.Known {
		return reach, err
	}
	// Only SELECT on everything is sure to show all routines.
	found, err := server.Query(ctx, "SELECT 1 FROM information_schema.user_privileges WHERE privilege_type = 'SELECT' AND grantee = "+account)
	return Reach{Known: len(found) > 0}, err
}

// readBodies parses what a query about a name gives. The server leaves a body empty that the account may not see.
func readBodies(ctx context.Context, server *conn.Server, name row.TableName,
	parse func(string, statement.Session) (statement.Write, bool), query string,
) (Reach, error) {
	found, err := server.Query(ctx, query, name.Database, name.Name)
	if err != nil {
		return Reach{}, err
	}
	reach := Reach{Known: true}
	for _, body := range found {
		write, ok := parse(string(body[0].Text), statement.Session{Dialect: DialectOf(server), Database: name.Database})
		if !ok || len(body[0].Text) == 0 {
			return Reach{}, nil
		}
		reach.Writes = append(reach.Writes, write)
	}
	return reach, nil
}

// noTriggerRan asks the server's statistics, which tell of triggers that the account cannot see. MySQL keeps them for
// each database, MariaDB for the whole server, and both only since they started.
func noTriggerRan(ctx context.Context, server *conn.Server, database string, since time.Time) (bool, error) {
	found, err := server.Query(ctx,
		"SHOW GLOBAL STATUS WHERE Variable_name IN ('Uptime', 'Executed_triggers', 'Performance_schema_program_lost')")
	if err != nil {
		return false, err
	}
	status := map[string]string{}
	for _, variable := range found {
		status[string(variable[0].Text)] = string(variable[1].Text)
	}
	now, err := server.Now(ctx)
	if err != nil {
		return false, err
	}
	uptime, _ := strconv.Atoi(status["Uptime"]) // Without it, no time is covered.
	if started := now.Truncate(time.Second).Add(-time.Duration(uptime) * time.Second); since.Before(started) {
		return false, nil
	}
	if server.Info().MariaDB {
		return status["Executed_triggers"] == "0", nil
	}
	found, err = server.Query(ctx, `
		SELECT 1 FROM DUAL WHERE @@performance_schema AND @@performance_schema_max_program_instances <> 0 AND NOT EXISTS (
			SELECT 1 FROM performance_schema.events_statements_summary_by_program WHERE object_type = 'TRIGGER' AND object_schema = ?)`,
		database)
	if denied(err) {
		return false, nil
	}
	return len(found) > 0 && status["Performance_schema_program_lost"] == "0", err
}
