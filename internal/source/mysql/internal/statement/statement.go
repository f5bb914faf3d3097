// Package statement says what a logged statement does to tables.
//
// It reads only the outline of a statement that a server has already accepted, and passes over the rest. A full grammar,
// such as TiDB's, rejects everyday DDL of our sources (invisible and spatial columns, UUID, triggers, MariaDB's options),
// and each rejection would cost a sweep.
package statement

import (
	"strings"

	"github.com/unstale/unstale/internal/row"
)

// Dialect is how a server reads SQL.
type Dialect struct {
	MariaDB bool
	// FoldNames says that lower_case_table_names is on.
	FoldNames bool
}

// Fold spells a name as the server compares it.
func (d Dialect) Fold(name row.TableName) row.TableName {
	if !d.FoldNames {
		return name
	}
	return row.TableName{Database: strings.ToLower(name.Database), Name: strings.ToLower(name.Name)}
}

// Session is the setting in which a statement ran.
type Session struct {
	Dialect
	Database string
	SQLMode  uint64
	// ImplicitTimestamps says that explicit_defaults_for_timestamp is off.
	ImplicitTimestamps bool
}

// Statement is one of the types below, or Write, CreateTable or AlterTable.
type Statement any

type (
	// Harmless changes no row and no column.
	Harmless struct{}
	// Unknown may have done anything.
	Unknown struct{}
	// ReplaceRows changes the rows of tables and leaves their columns.
	ReplaceRows struct {
		Verb   string
		Tables []row.TableName
	}
	// DropTables drops tables or views.
	DropTables struct {
		Tables    []row.TableName
		Temporary bool
	}
	// RenameTables renames tables, one after another.
	RenameTables []Rename
	// Rename is one step of RenameTables. IfExists says that it may have done nothing.
	Rename struct {
		From, To row.TableName
		IfExists bool
	}
	// DefineDatabase creates or alters a database. Charset is empty if the statement gives none.
	DefineDatabase struct {
		Name, Charset string
		// Replace says that the database was dropped first.
		Replace bool
		// IfNotExists says that nothing may have happened.
		IfNotExists bool
	}
	// DropDatabase drops a database with its tables.
	DropDatabase struct{ Name string }
	// CreateTrigger makes writes to Table also do Body.
	CreateTrigger struct {
		Table row.TableName
		Body  Write
		// Replace says that it may take the place of another.
		Replace bool
	}
	// DefineView creates or alters a view, whose writes go to Base.
	DefineView struct {
		Name row.TableName
		Base Write
	}
	// DropProgram drops or replaces a trigger or routine.
	DropProgram struct{}
)

// Parse reads one statement, in UTF-8.
func Parse(sql string, session Session) Statement {
	p := newParser(sql, session)
	for p.accept("SET STATEMENT") {
		// The text was split under the session's mode, and the binlog has only the statement's.
		if p.until("FOR").contains("sql_mode") && strings.Contains(sql, `\`) {
			return Unknown{}
		}
		p.next()
	}
	parsed := p.statement()
	if p.gaveUp() {
		return Unknown{}
	}
	return parsed
}

func (p *parser) statement() Statement {
	switch {
	case p.done(), p.at("GRANT", "REVOKE", "OPTIMIZE", "FLUSH", "ANALYZE TABLE", "ANALYZE TABLES", "RENAME USER",
		"SET PASSWORD", "SET DEFAULT ROLE", "INSTALL", "UNINSTALL", "SAVEPOINT", "RELEASE", "ROLLBACK", "COMMIT", "XA"):
		return Harmless{}
	case p.at("INSERT", "REPLACE", "UPDATE", "DELETE", "LOAD", "WITH", "SELECT", "DO", "CALL", "ANALYZE"):
		return p.write()
	case p.accept("TRUNCATE"):
		p.accept("TABLE")
		return ReplaceRows{"TRUNCATE", []row.TableName{p.tableName()}}
	case p.accept("REPAIR TABLE", "REPAIR TABLES", "REPAIR VIEW"):
		return ReplaceRows{"REPAIR TABLE", p.tableNames()}
	case p.accept("RENAME TABLE", "RENAME TABLES"):
		return p.renameTables()
	case p.accept("CREATE"):
		return p.create()
	case p.accept("ALTER"):
		return p.alter()
	case p.accept("DROP"):
		return p.drop()
	}
	return Unknown{}
}

// rowless are the objects that can be created, altered and dropped without a change to any table's rows or columns.
var rowless = []string{
	"USER", "ROLE", "EVENT", "SERVER", "TABLESPACE", "UNDO TABLESPACE", "LOGFILE GROUP", "INSTANCE", "RESOURCE GROUP",
	"SPATIAL REFERENCE SYSTEM", "SEQUENCE", "TEMPORARY SEQUENCE", "LIBRARY", "MASKING POLICY",
}

var routines = []string{"PROCEDURE", "FUNCTION", "AGGREGATE FUNCTION", "PACKAGE"}

func (p *parser) create() Statement {
	replace := p.accept("OR REPLACE")
	p.skipProgramOptions()
	switch {
	case p.at("TABLE", "TEMPORARY TABLE"):
		return p.createTable(replace)
	case p.accept("DATABASE", "SCHEMA"):
		ifNotExists := p.accept("IF NOT EXISTS")
		return DefineDatabase{Name: p.databaseName(), Charset: p.tableOptions().charset, Replace: replace, IfNotExists: ifNotExists}
	case p.accept("TRIGGER"):
		p.until("ON")
		p.next()
		table := p.tableName()
		p.Database = table.Database
		return CreateTrigger{Table: table, Body: p.write(), Replace: replace}
	case p.accept("VIEW"):
		return p.defineView()
	case replace && p.at(routines...):
		return DropProgram{}
	case p.at(routines...), p.at(rowless...):
		return Harmless{}
	case p.at("INDEX", "UNIQUE", "FULLTEXT", "SPATIAL", "VECTOR"):
		if p.until("ON"); p.zeroesDates() && p.accept("ON") {
			return AlterTable{Name: p.tableName(), ZeroesDates: true}
		}
		return Harmless{}
	}
	return Unknown{}
}

func (p *parser) alter() Statement {
	p.skipProgramOptions()
	switch {
	case p.at("TABLE", "ONLINE", "IGNORE"):
		return p.alterTable()
	case p.accept("DATABASE", "SCHEMA"):
		name := p.Fold(row.TableName{Database: p.Database}).Database
		if !p.at("DEFAULT", "CHARACTER SET", "CHARSET", "COLLATE") {
			name = p.databaseName()
		}
		if charset := p.tableOptions().charset; charset != "" {
			return DefineDatabase{Name: name, Charset: charset}
		}
		return Harmless{}
	case p.accept("VIEW"):
		return p.defineView()
	case p.at(routines...), p.at(rowless...):
		return Harmless{}
	}
	return Unknown{}
}

func (p *parser) drop() Statement {
	switch temporary := p.accept("TEMPORARY"); {
	case p.accept("TABLE", "TABLES", "VIEW"):
		p.accept("IF EXISTS")
		return DropTables{Tables: p.tableNames(), Temporary: temporary}
	case p.accept("DATABASE", "SCHEMA"):
		p.accept("IF EXISTS")
		return DropDatabase{p.databaseName()}
	case p.accept("INDEX"):
		p.accept("IF EXISTS")
		primary := strings.EqualFold(p.name(), "PRIMARY")
		p.accept("ON")
		return AlterTable{Name: p.tableName(), DropPrimaryKey: primary, ZeroesDates: p.zeroesDates()}
	case p.at("TRIGGER"), p.at(routines...):
		return DropProgram{}
	case p.at(rowless...):
		return Harmless{}
	}
	return Unknown{}
}

// skipProgramOptions consumes what stands before the word VIEW, TRIGGER, EVENT, FUNCTION or PROCEDURE.
func (p *parser) skipProgramOptions() {
	for {
		switch {
		case p.accept("ALGORITHM =", "SQL SECURITY", "DEFINER =", "@"):
			for p.next(); p.accept("."); { // A host needs no quotes.
				p.next()
			}
			p.group()
		case !p.accept("JSON RELATIONAL DUALITY", "JSON DUALITY"):
			return
		}
	}
}

func (p *parser) renameTables() Statement {
	ifExists := p.accept("IF EXISTS")
	if p.done() {
		return Unknown{}
	}
	var renames RenameTables
	for _, item := range p.list() {
		from := item.tableName()
		item.skipWait()
		if !item.accept("TO") {
			return Unknown{}
		}
		renames = append(renames, Rename{from, item.tableName(), ifExists})
	}
	return renames
}

func (p *parser) defineView() Statement {
	if p.accept("IF NOT EXISTS") {
		return Harmless{} // It may have changed nothing, so it tells nothing about the view.
	}
	return DefineView{Name: p.tableName(), Base: p.viewBase()}
}
