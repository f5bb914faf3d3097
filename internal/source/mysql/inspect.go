package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/follower"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
)

// shortRetention is the least binlog retention that covers an outage which lasts overnight.
const shortRetention = 12 * time.Hour

// Warnings leaves out the settings that Connect refuses.
func (s *Source) Warnings(ctx context.Context) (warnings []*problem.Problem, err error) {
	warn := func(reason, format string, args ...any) {
		warnings = append(warnings, problem.Passing(reason, format, args...))
	}
	warnings, err = s.RowImageWarnings(ctx)
	if !s.server.ConfirmsVisibility() {
		warn(v1alpha1.ReasonVisibilityAssumed, "without GTIDs the source cannot confirm that a change can be read, so every key is deleted twice; "+
			"set gtid_mode=ON and enforce_gtid_consistency=ON")
	}
	switch retention, known := s.server.Retention(ctx); {
	case known && retention == 0:
		warnings = append(warnings, purgedAtOnce)
	case known && retention < shortRetention:
		warn(v1alpha1.ReasonRetentionAtRisk, "the source keeps binlogs for only %s, and a longer outage sweeps every rule; "+
			"raise binlog_expire_logs_seconds to 86400 or more", retention)
	}
	if err != nil {
		return warnings, err
	}
	asReplica, err := s.server.UpstreamWarnings(ctx)
	return append(warnings, asReplica...), err
}

// RowImageWarnings names the settings under which the binlog leaves values out.
func (s *Source) RowImageWarnings(ctx context.Context) (warnings []*problem.Problem, err error) {
	partial, err := s.server.Query(ctx, "SHOW GLOBAL VARIABLES WHERE Variable_name = 'binlog_row_image' AND Value NOT LIKE 'FULL%'"+
		" OR Variable_name = 'binlog_row_value_options' AND Value != ''")
	for _, setting := range partial {
		warnings = append(warnings, problem.Passing(v1alpha1.ReasonPartialRowImages, "the source has %[1]s=%[2]s, so a change may lack a value that a key needs, which costs a read of the source or a sweep; "+
			"unless keys read only primary keys, run SET GLOBAL %[1]s = DEFAULT, and remove it from the server's configuration", setting[0].Text, setting[1].Text))
	}
	return warnings, err
}

// UnloggedCascades gives none on a server that logs the rows which foreign keys change. A replica logs them only if its primary
// does, which it cannot tell us.
func (s *Source) UnloggedCascades(ctx context.Context, known source.Schema) (cascades []source.Cascade, err error) {
	logs := s.server.Info().LogsCascades
	if logs && s.server.SelectOnly() {
		return nil, nil
	} else if logs {
		if replicates, err := s.server.Replicates(ctx); err != nil || !replicates {
			return nil, err
		}
	}
	catalog := known.(*schema.Catalog)
	for _, parent := range catalog.Parents() {
		cascades = append(cascades, source.Cascade{
			Parent: parent, Readable: catalog.Table(parent) != nil, UpToPrimary: logs, Changes: follower.Cascades(catalog, parent),
		})
	}
	return cascades, nil
}

// LooseColumns finds the collations that ignore case.
func (s *Source) LooseColumns(ctx context.Context, table *row.Table) (loose []source.LooseColumn, err error) {
	found, err := s.server.Query(ctx, "SELECT column_name, collation_name FROM information_schema.columns WHERE table_schema = ? AND table_name = ?"+
		" AND RIGHT(collation_name, 3) = '_ci' AND data_type NOT IN ('enum', 'set') ORDER BY ordinal_position", table.Database, table.Name)
	for _, values := range found {
		loose = append(loose, source.LooseColumn{Name: string(values[0].Text), Collation: string(values[1].Text)})
	}
	return loose, err
}

// TableNames gives those on which the account has some privilege.
func (s *Source) TableNames(ctx context.Context, database string) (tables, views []row.TableName, err error) {
	found, err := s.server.Query(ctx, "SHOW FULL TABLES FROM "+conn.QuoteName(database))
	for _, values := range found {
		if name := (row.TableName{Database: database, Name: string(values[0].Text)}); string(values[1].Text) == "VIEW" {
			views = append(views, name)
		} else {
			tables = append(tables, name)
		}
	}
	return tables, views, err
}

// Tables leaves out views, and tables that the account may not read.
func (s *Source) Tables(ctx context.Context, database string) (tables []*row.Table, err error) {
	database = schema.DialectOf(s.server).Fold(row.TableName{Database: database}).Database
	snapshot, err := schema.LoadDatabases(ctx, s.server, []string{database}, func(row.TableName) bool { return true })
	if err != nil {
		return nil, err
	}
	for name, unread := range snapshot.Unread {
		if name.Database == database {
			return nil, problem.Passing(v1alpha1.ReasonTableUnreadable, "the definition of %s could not be read: %s", name, unread.Cause)
		}
	}
	for name, table := range snapshot.Tables {
		if table != nil && name.Database == database {
			tables = append(tables, table.Row())
		}
	}
	slices.SortFunc(tables, func(a, b *row.Table) int { return strings.Compare(a.Name, b.Name) })
	return tables, nil
}

// Indexes leaves out those for full text, and those that the optimizer is told to pass over.
func (s *Source) Indexes(ctx context.Context, table *row.Table) (indexes []source.Index, err error) {
	parts, err := s.server.Query(ctx, "SELECT seq_in_index, non_unique, column_name, index_name FROM information_schema.statistics"+
		" WHERE table_schema = ? AND table_name = ? AND index_type != 'FULLTEXT'"+
		" /*!80000 AND is_visible = 'YES' */ /*M!100600 AND ignored = 'NO' */ ORDER BY index_name, seq_in_index", table.Database, table.Name)
	for _, part := range parts {
		if string(part[0].Text) == "1" {
			indexes = append(indexes, source.Index{Name: string(part[3].Text), Unique: string(part[1].Text) == "0"})
		}
		last := &indexes[len(indexes)-1]
		last.Columns = append(last.Columns, table.Find(string(part[2].Text)))
	}
	return indexes, err
}

// ForeignKeys reads the server's catalog.
func (s *Source) ForeignKeys(ctx context.Context, table *row.Table) (keys []source.ForeignKey, err error) {
	parts, err := s.server.Query(ctx, "SELECT ordinal_position, referenced_table_name, column_name, referenced_column_name"+
		" FROM information_schema.key_column_usage WHERE table_schema = ? AND table_name = ? AND referenced_table_schema = table_schema"+
		" ORDER BY constraint_name, ordinal_position", table.Database, table.Name)
	for _, part := range parts {
		if string(part[0].Text) == "1" || len(keys) == 0 {
			keys = append(keys, source.ForeignKey{Parent: string(part[1].Text)})
		}
		last := &keys[len(keys)-1]
		last.Columns, last.ParentColumns = append(last.Columns, string(part[2].Text)), append(last.ParentColumns, string(part[3].Text))
	}
	return keys, err
}

// IndexStatement indexes only the start of a long column, as the server requires.
func (s *Source) IndexStatement(table *row.Table, columns []int) string {
	// An index holds 3,072 bytes, and a character takes up to four.
	const characters, longestName = 700, 64
	prefix := min(255, characters/len(columns))
	name, parts := "by", make([]string, len(columns))
	for i, index := range columns {
		column := table.Columns[index]
		name, parts[i] = name+"_"+column.Name, conn.QuoteName(column.Name)
		if column.Kind == row.LongText || column.Kind == row.LongBytes || (column.Kind == row.Text || column.Kind == row.Bytes) && column.Length > prefix {
			parts[i] += fmt.Sprintf("(%d)", prefix)
		}
	}
	name = fmt.Sprintf("%.*s", longestName, name)
	return fmt.Sprintf("CREATE INDEX %s ON %s (%s)", conn.QuoteName(name), conn.QuoteTable(table.TableName), strings.Join(parts, ", "))
}

// Search treats an error from the server as no rows, as when the table's character set lacks a letter of some value.
func (s *Source) Search(ctx context.Context, m source.Match) ([]row.Row, error) {
	selected := selection{m.Table, m.Columns}
	conditions := make([]string, len(m.By))
	for i, column := range m.By {
		literals := make([]string, len(m.Values[i]))
		for j, text := range m.Values[i] {
			literals[j] = selected.literal(column, text)
		}
		conditions[i] = selected.list(m.By[i:i+1]) + " IN (" + strings.Join(literals, ",") + ")"
	}
	rows, err := s.server.Query(ctx, fmt.Sprintf("SELECT DISTINCT %s WHERE %s LIMIT %d", selected.from(), strings.Join(conditions, " AND "), m.Limit))
	if _, refused := errors.AsType[*conn.Refusal](err); refused && !errors.Is(err, source.ErrBusy) {
		return nil, nil
	}
	return selected.widen(rows), err
}
