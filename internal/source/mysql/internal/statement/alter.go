package statement

import (
	"cmp"
	"slices"
	"strings"

	"github.com/unstale/unstale/internal/row"
)

// AlterTable changes a table's definition.
type AlterTable struct {
	Name row.TableName
	// NewName is zero unless the table is renamed.
	NewName row.TableName
	Columns []ColumnChange
	// Added are the new keys.
	Added           Keys
	DropPrimaryKey  bool
	DropForeignKeys []string
	// Charset is the new default, and Convert says that all text columns take it. With Convert, an empty Charset is the database's.
	Charset, Collation string
	Convert            bool
	// Versioned says that it speaks of MariaDB's system versioning.
	Versioned bool
	// Strict says that the server refused to bend a value to fit its new column.
	Strict bool
	// PadsChars says that the server read CHAR values with their padding, and ZeroesDates that it turned a date with a zero
	// month or day into 0000-00-00, if it copied the table.
	PadsChars, ZeroesDates bool
	// KeepsZeros says that it did not number the rows that have 0 in a new AUTO_INCREMENT column.
	KeepsZeros bool
	// IfExists says that there may have been no such table.
	IfExists bool
	// Copies says that the statement asks for such a copy.
	Copies bool
	// ReplacesRows names the clause that adds or removes rows, if there is one.
	ReplacesRows string
	// Partner is the table that a partition is exchanged with, made from or turned into.
	Partner row.TableName
	// Opaque says that a clause was not understood.
	Opaque bool
}

// ColumnChange adds (no Old), drops (no New), renames (New has no Type) or redefines a column.
type ColumnChange struct {
	Old string
	New Column
	// First and After give a new place.
	First bool
	After string
	// Optional stands for IF EXISTS and IF NOT EXISTS.
	Optional bool
}

// keepingEngines hold on to the rows of a table that is converted to them.
var keepingEngines = []string{"", "innodb", "myisam", "aria", "rocksdb", "memory"}

// harmlessClauses change neither rows nor columns.
var harmlessClauses = []string{
	"ALTER", "ALGORITHM", "LOCK", "FORCE", "ENABLE KEYS", "DISABLE KEYS", "WITH VALIDATION", "WITHOUT VALIDATION",
	"RENAME INDEX", "RENAME KEY", "DROP CHECK", "DROP PERIOD FOR", "SECONDARY_LOAD", "SECONDARY_UNLOAD",
	"ADD SYSTEM VERSIONING",
}

// finalClauses are harmless too, and what follows their commas is no clause.
var finalClauses = []string{
	"ORDER BY", "PARTITION BY", "REMOVE PARTITIONING", "UPGRADE PARTITIONING", "ADD PARTITION", "COALESCE PARTITION",
	"REBUILD PARTITION", "ANALYZE PARTITION", "OPTIMIZE PARTITION", "CHECK PARTITION",
}

// rowClauses add or remove rows. Reorganizing lists does where the new ones take fewer values than the old.
var rowClauses = []string{
	"DROP PARTITION", "TRUNCATE PARTITION", "REORGANIZE PARTITION", "REPAIR PARTITION", "DISCARD PARTITION",
	"IMPORT PARTITION", "EXCHANGE PARTITION", "CONVERT PARTITION", "CONVERT TABLE", "DISCARD TABLESPACE", "IMPORT TABLESPACE",
}

// optionWords start the table options that can stand without "=".
var optionWords = []string{
	"DEFAULT", "CHARACTER SET", "CHAR SET", "CHARSET", "COLLATE", "ENGINE", "COMMENT", "AUTO_INCREMENT", "ROW_FORMAT",
	"KEY_BLOCK_SIZE", "TABLESPACE", "COMPRESSION", "ENCRYPTION", "STATS_PERSISTENT", "STATS_AUTO_RECALC",
	"STATS_SAMPLE_PAGES", "MAX_ROWS", "MIN_ROWS", "AVG_ROW_LENGTH", "CHECKSUM", "PACK_KEYS", "WITH SYSTEM VERSIONING",
	"DELAY_KEY_WRITE", "INSERT_METHOD", "PAGE_CHECKSUM", "TABLE_CHECKSUM", "TRANSACTIONAL", "PASSWORD", "DATA DIRECTORY",
	"INDEX DIRECTORY", "STORAGE", "AUTOEXTEND_SIZE", "ENGINE_ATTRIBUTE", "SECONDARY_ENGINE", "SECONDARY_ENGINE_ATTRIBUTE", "UNION",
}

func (p *parser) alterTable() AlterTable {
	alter := AlterTable{Strict: p.SQLMode&modeStrict != 0, Versioned: p.contains("VERSIONING")}
	if p.until("TABLE").contains("IGNORE") {
		alter.ReplacesRows, alter.Strict = "IGNORE", false // It drops the rows that break a new unique key.
	}
	alter.PadsChars, alter.ZeroesDates = p.SQLMode&modePadChar != 0, p.SQLMode&modeNoZeroInDate != 0 && !alter.Strict
	p.next()
	alter.KeepsZeros, alter.IfExists = p.SQLMode&modeNoAutoValueOnZero != 0, p.accept("IF EXISTS")
	alter.Name = p.tableName()
	p.skipWait()
	splitsRanges := p.contains("LESS") && p.contains("THAN") && !p.contains("IN")
	for _, clause := range p.list() {
		// New ranges must cover all that the old ones did.
		if clause.at(finalClauses...) || clause.at("REORGANIZE PARTITION") && splitsRanges {
			break
		}
		if i := slices.IndexFunc(rowClauses, func(phrase string) bool { return clause.at(phrase) }); i >= 0 {
			alter.ReplacesRows = rowClauses[i]
			if clause.until("TABLE"); clause.accept("TABLE") {
				alter.Partner = clause.tableName()
			}
			break
		}
		clause.until("PARTITION BY", "REMOVE PARTITIONING").alterClause(&alter)
	}
	alter.Added.ownParents(alter.Name)
	return alter
}

func (p *parser) zeroesDates() bool {
	return p.SQLMode&modeNoZeroInDate != 0 && p.SQLMode&modeStrict == 0
}

func (p *parser) alterClause(alter *AlterTable) {
	switch {
	case p.at("ALGORITHM = COPY", "ALGORITHM COPY"):
		alter.Copies = true
	case p.at(harmlessClauses...):
	case p.accept("ADD"):
		p.addClause(alter)
	case p.at("DROP SYSTEM VERSIONING"):
		alter.Opaque = true // It may take columns along.
	case p.accept("DROP"):
		p.dropClause(alter)
	case p.at("MODIFY", "CHANGE"):
		renames := p.next().is("CHANGE")
		p.accept("COLUMN")
		change := ColumnChange{Optional: p.accept("IF EXISTS")}
		named := *p
		if change.Old = named.columnName(); renames {
			*p = named
		}
		p.placedColumn(change, alter)
	case p.accept("RENAME COLUMN"):
		change := ColumnChange{Optional: p.accept("IF EXISTS"), Old: p.name()}
		p.accept("TO")
		change.New.Name = p.name()
		alter.Columns = append(alter.Columns, change)
	case p.accept("RENAME"):
		p.accept("TO", "AS", "=")
		alter.NewName = p.tableName()
	case p.accept("CONVERT TO"):
		toDefault := p.at("CHARACTER SET DEFAULT", "CHAR SET DEFAULT", "CHARSET DEFAULT")
		options := p.tableOptions()
		alter.Charset, alter.Collation, alter.Convert = options.charset, options.collation, true
		alter.Opaque = alter.Opaque || alter.Charset == "" && !toDefault
	case p.at(optionWords...), p.peek(1).is("="):
		options := p.tableOptions()
		alter.Charset, alter.Collation = cmp.Or(options.charset, alter.Charset), cmp.Or(options.collation, alter.Collation)
		if options.union || !slices.Contains(keepingEngines, options.engine) {
			alter.ReplacesRows = "ENGINE"
		}
	default:
		alter.Opaque = true
	}
}

func (p *parser) addClause(alter *AlterTable) {
	p.accept("COLUMN")
	optional := p.accept("IF NOT EXISTS")
	items := []*parser{p}
	if p.at("(") {
		items = p.group().list()
	}
	for _, item := range items {
		if !item.constraint(&alter.Added) {
			item.placedColumn(ColumnChange{Optional: optional}, alter)
		}
	}
}

func (p *parser) dropClause(alter *AlterTable) {
	switch {
	case p.accept("PRIMARY KEY"):
		alter.DropPrimaryKey = true
	case p.accept("INDEX", "KEY"):
		p.accept("IF EXISTS")
		alter.DropPrimaryKey = alter.DropPrimaryKey || strings.EqualFold(p.name(), "PRIMARY")
	case p.accept("FOREIGN KEY", "CONSTRAINT"):
		p.accept("IF EXISTS")
		alter.DropForeignKeys = append(alter.DropForeignKeys, p.name())
	default:
		p.accept("COLUMN")
		alter.Columns = append(alter.Columns, ColumnChange{Optional: p.accept("IF EXISTS"), Old: p.columnName()})
	}
}

func (p *parser) placedColumn(change ColumnChange, alter *AlterTable) {
	change.New = p.column(&alter.Added)
	if change.First = p.accept("FIRST"); p.accept("AFTER") {
		change.After = p.name()
	}
	alter.Columns = append(alter.Columns, change)
}
