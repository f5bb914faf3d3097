package conn

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/source"
)

// check tries what we will need instead of reading SHOW GRANTS, so roles and wildcards count as the server counts them.
func (s *Server) check(ctx context.Context) error {
	if err := s.checkSettings(ctx); err != nil {
		return err
	}
	if s.selectOnly {
		return s.checkSelectOnly(ctx)
	}
	if s.member != nil {
		return s.checkMember(ctx)
	}
	databases := slices.DeleteFunc([]string{s.endpoint.spec.Database}, func(name string) bool { return name == "" }) // A relay has none.
	if err := s.CheckLogged(ctx, databases); err != nil {
		return err
	}
	if err := s.CheckReadable(ctx, databases); err != nil {
		return err
	}
	head, err := use(ctx, s.heads, func(ctx context.Context, c *conn) (Position, error) {
		if err := s.checkReplication(ctx, c); err != nil {
			return Position{}, err
		}
		return s.head(ctx, c)
	})
	if err != nil {
		return err
	}
	err = s.Probe(ctx, Position{File: head.File, Offset: FirstOffset}, func([]byte) bool { return false })
	if code := errorCode(err); code == mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR || code == mysql.ER_ACCESS_DENIED_ERROR {
		return s.grantMissing(ctx, "REPLICATION SLAVE", "*.*")
	}
	return err
}

func (s *Server) checkSettings(ctx context.Context) error {
	settings, err := s.settings(ctx, "version", "log_bin", "binlog_format", "lower_case_table_names",
		"log_replica_updates", "log_slave_updates", "innodb_native_foreign_keys", "binlog_storage_engine", "binlog_row_image", "wsrep_on", "wsrep_provider")
	if err != nil {
		return err
	}
	s.info = Info{
		MariaDB:       s.identity.mariaDB,
		Version:       settings["version"],
		GTIDs:         s.identity.gtids,
		ID:            s.identity.id,
		LogsCascades:  settings["innodb_native_foreign_keys"] == "OFF",
		PartialImages: settings["binlog_row_image"] == "MINIMAL" || settings["binlog_row_image"] == "NOBLOB",
	}
	if s.info.MariaDB && isGalera(settings) {
		s.info.ID += "@" + s.identity.host
	}
	s.info.LowerCaseTableNames, _ = strconv.Atoi(settings["lower_case_table_names"]) // Always 0, 1 or 2.
	s.logsReplicated = cmp.Or(settings["log_replica_updates"], settings["log_slave_updates"]) == "ON"

	s.binlogStatus, s.replicaStatus = "SHOW BINARY LOG STATUS", "SHOW REPLICA STATUS"
	if s.info.MariaDB || s.olderThan(8, 2, 0) {
		s.binlogStatus = "SHOW MASTER STATUS"
	}
	if s.olderThan(8, 0, 22) {
		s.replicaStatus = "SHOW SLAVE STATUS"
	}

	switch format := cmp.Or(settings["binlog_format"], "ROW"); {
	case s.olderThan(8, 0, 0):
		return problem.Stalled(v1alpha1.ReasonSourceMisconfigured, "the source is version %s; MySQL 8.0 or later, or MariaDB, is needed", s.info.Version)
	case s.selectOnly:
		return nil
	case settings["log_bin"] != "ON":
		return binlogOff()
	case settings["binlog_storage_engine"] != "":
		return problem.Stalled(v1alpha1.ReasonSourceMisconfigured,
			"the source has binlog_storage_engine=%s, and unstale can read only a binlog in files of its own; remove that setting and"+
				" restart the server, or give the address of a replica without it", settings["binlog_storage_engine"])
	case format != "ROW":
		return problem.Stalled(v1alpha1.ReasonSourceMisconfigured,
			"the source has binlog_format=%s, and ROW is needed; run SET GLOBAL binlog_format = 'ROW', set it in the server's"+
				" configuration too, and let applications reconnect", format)
	}
	return nil
}

func (s *Server) olderThan(version ...int) bool {
	found := make([]int, 3)
	_, _ = fmt.Sscanf(s.info.Version, "%d.%d.%d", &found[0], &found[1], &found[2]) // A missing part counts as 0.
	return slices.Compare(found, version) < 0
}

func binlogOff() *problem.Problem {
	return problem.Stalled(v1alpha1.ReasonSourceMisconfigured,
		"the source's binlog is off (log_bin=OFF); restart it with --log-bin and --binlog-format=ROW, or on a managed service turn on binary logging")
}

// CheckLogged refuses databases that a binlog filter hides.
func (s *Server) CheckLogged(ctx context.Context, databases []string) error {
	if s.member != nil {
		return nil // The relay checks all that it grants.
	}
	status, err := s.ask(ctx, s.binlogStatus)
	if errorCode(err) == mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR {
		return s.grantMissing(ctx, "REPLICATION CLIENT", "*.*")
	}
	if err != nil {
		return err
	}
	only, ignored := status.text(0, 2), status.text(0, 3)
	for _, database := range databases {
		switch {
		case only != "" && !s.lists(only, database):
			return problem.Stalled(v1alpha1.ReasonSourceMisconfigured,
				"the source's filter binlog-do-db=%s keeps database %q out of the binlog; remove the filter and restart the server", only, database)
		case only == "" && s.lists(ignored, database):
			return problem.Stalled(v1alpha1.ReasonSourceMisconfigured,
				"the source's filter binlog-ignore-db=%s keeps database %q out of the binlog; remove the filter and restart the server", ignored, database)
		}
	}
	return nil
}

// CheckReadable refuses databases that are missing, or that the account cannot read.
func (s *Server) CheckReadable(ctx context.Context, databases []string) error {
	if err := s.CheckGranted(databases); err != nil {
		return err
	}
	for _, database := range databases {
		if err := s.checkReadable(ctx, database); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) lists(filter, database string) bool {
	if s.info.LowerCaseTableNames != 0 {
		filter, database = strings.ToLower(filter), strings.ToLower(database)
	}
	return strings.Contains(","+filter+",", ","+database+",")
}

// tryDatabase always fails. The server checks the grant before it looks for the table.
func (s *Server) tryDatabase(ctx context.Context, database string) error {
	_, err := s.Query(ctx, "SELECT 1 FROM "+QuoteName(database)+".`unstale: no such table`")
	return err
}

// CheckSeesAll refuses a database of which the account cannot read every table. The database need not exist.
func (s *Server) CheckSeesAll(ctx context.Context, database string) error {
	switch err := s.tryDatabase(ctx, database); errorCode(err) {
	case mysql.ER_TABLEACCESS_DENIED_ERROR, mysql.ER_DBACCESS_DENIED_ERROR:
		return s.grantMissing(ctx, "SELECT", QuoteName(database)+".*")
	case mysql.ER_NO_SUCH_TABLE, mysql.ER_BAD_DB_ERROR, mysql.ER_WRONG_DB_NAME:
		return nil
	default:
		return err
	}
}

func (s *Server) checkReadable(ctx context.Context, database string) error {
	err := s.tryDatabase(ctx, database)
	switch errorCode(err) {
	case mysql.ER_TABLEACCESS_DENIED_ERROR, mysql.ER_DBACCESS_DENIED_ERROR:
		// Grants on single tables also do.
		readable, err := s.Query(ctx,
			"SELECT 1 FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = ? AND PRIVILEGES LIKE '%select%' LIMIT 1", database)
		if err != nil || len(readable) > 0 {
			return err
		}
		return s.grantMissing(ctx, "SELECT", QuoteName(database)+".*")
	case mysql.ER_NO_SUCH_TABLE, mysql.ER_BAD_DB_ERROR, mysql.ER_WRONG_DB_NAME:
		found, err := s.Query(ctx, "SELECT 1 FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = ?", database)
		if err != nil || len(found) > 0 {
			return err
		}
		return problem.Stalled(v1alpha1.ReasonTableMissing, "database %q does not exist on the source; create it, or correct its name in the policy", database)
	}
	return err
}

// account is ours, as GRANT spells it.
func (s *Server) account(ctx context.Context) (string, error) {
	found, err := s.ask(ctx, "SELECT CURRENT_USER()")
	account := found.text(0, 0)
	if at := strings.LastIndexByte(account, '@'); at >= 0 {
		account = QuoteName(account[:at]) + "@" + QuoteName(account[at+1:])
	}
	return account, err
}

func (s *Server) grantMissing(ctx context.Context, privilege, object string) error {
	account, err := s.account(ctx)
	if err != nil {
		return err
	}
	return problem.Stalled(v1alpha1.ReasonGrantMissing,
		"the account lacks %[1]s on %[2]s; run GRANT %[1]s ON %[2]s TO %[3]s, or make the role that has it a default role", privilege, object, account)
}

// checkReplication refuses a replica whose binlog leaves out what it replicates.
func (s *Server) checkReplication(ctx context.Context, c *conn) error {
	if s.logsReplicated || s.selectOnly || s.member != nil {
		return nil
	}
	query, setting := s.replicaStatus, "log_replica_updates"
	if s.info.MariaDB {
		// SHOW SLAVE STATUS would need one more grant.
		setting = "log_slave_updates"
		query = "SELECT 1 FROM information_schema.GLOBAL_STATUS WHERE VARIABLE_NAME IN ('SLAVES_RUNNING', 'WSREP_CLUSTER_SIZE')" +
			" AND (VARIABLE_VALUE > 0 OR @@read_only NOT IN ('0', 'OFF') AND @@gtid_slave_pos != '') LIMIT 1"
	}
	found, err := c.query(ctx, query)
	if err != nil || len(found.rows) == 0 {
		return err
	}
	return marked{problem.Stalled(v1alpha1.ReasonSourceMisconfigured,
		"the source is a replica with %[1]s=OFF, so its binlog lacks what it replicates; give the primary's address, or restart it"+
			" with %[1]s=ON, or run RESET REPLICA ALL if it is a replica no longer", setting), source.ErrMoved}
}
