package statement

import (
	"cmp"
	"strings"

	"github.com/unstale/unstale/internal/row"
)

// CreateTable creates a table. Columns that give no character set have none yet.
type CreateTable struct {
	Name    row.TableName
	Columns []Column
	Keys
	Charset, Collation string
	// Versioned says that it speaks of MariaDB's system versioning.
	Versioned bool
	// Like is the table whose definition is copied, if any.
	Like row.TableName
	// Select is set if a query adds columns and rows. It holds what else the query may write.
	Select *Write

	Temporary, Replace, IfNotExists bool
}

// Keys are the constraints that matter to us.
type Keys struct {
	PrimaryKey  []string     `json:"primaryKey,omitempty"`
	ForeignKeys []ForeignKey `json:"foreignKeys,omitempty"`
}

// ForeignKey ties Columns to ParentColumns of Parent. Name is empty if the server was left to choose it.
type ForeignKey struct {
	Name          string        `json:"name,omitempty"`
	Columns       []string      `json:"columns"`
	Parent        row.TableName `json:"parent"`
	ParentColumns []string      `json:"parentColumns,omitempty"`
	OnDelete      Action        `json:"onDelete,omitempty"`
	OnUpdate      Action        `json:"onUpdate,omitempty"`
}

// Action is what a change to a parent row does to its children. It is empty if it does nothing.
type Action string

// The actions.
const (
	Cascade Action = "CASCADE"
	SetNull Action = "SET NULL"
)

func (p *parser) createTable(replace bool) CreateTable {
	create := CreateTable{Replace: replace, Temporary: p.accept("TEMPORARY")}
	p.accept("TABLE")
	create.IfNotExists = p.accept("IF NOT EXISTS")
	create.Name = p.tableName()
	create.Versioned = p.contains("VERSIONING")
	if p.accept("LIKE", "( LIKE") {
		create.Like = p.tableName()
		return create
	}
	if !p.at("( SELECT", "( WITH", "( (") {
		for _, item := range p.group().list() {
			if !item.constraint(&create.Keys) {
				create.Columns = append(create.Columns, item.column(&create.Keys))
			}
		}
	}
	create.ownParents(create.Name)
	if p.contains("SELECT", "TABLE") || p.contains("VALUES") && !p.contains("PARTITION") {
		create.Select = &Write{Routines: p.calls()}
	}
	options := p.tableOptions()
	create.Charset, create.Collation = options.charset, options.collation
	return create
}

// constraint reads an item of a table's definition, unless it is a column.
func (p *parser) constraint(keys *Keys) bool {
	var name string
	named := p.accept("CONSTRAINT")
	p.accept("IF NOT EXISTS")
	if named && !p.at("PRIMARY", "FOREIGN", "UNIQUE", "CHECK") {
		name = p.name()
	}
	switch {
	case p.accept("PRIMARY KEY"):
		p.until("(")
		keys.PrimaryKey = p.names()
	case p.accept("FOREIGN KEY"):
		p.until("(")
		keys.ForeignKeys = append(keys.ForeignKeys, p.references(ForeignKey{Name: name, Columns: p.names()}))
	default:
		return named || p.at("INDEX", "KEY", "UNIQUE", "FULLTEXT", "SPATIAL", "VECTOR INDEX", "VECTOR KEY", "CHECK", "PERIOD FOR", "PERIOD IF")
	}
	return true
}

// references completes a foreign key. The parent's database is empty if the statement gives none.
func (p *parser) references(key ForeignKey) ForeignKey {
	p.accept("REFERENCES")
	p.Database = ""
	key.Parent, key.ParentColumns = p.tableName(), p.names()
	for {
		switch {
		case p.accept("MATCH"):
			p.next()
		case p.accept("ON DELETE"):
			key.OnDelete = p.action()
		case p.accept("ON UPDATE"):
			key.OnUpdate = p.action()
		default:
			return key
		}
	}
}

func (p *parser) action() Action {
	switch {
	case p.accept("CASCADE"):
		return Cascade
	case p.accept("SET NULL", "SET DEFAULT"):
		return SetNull
	}
	p.accept("RESTRICT", "NO ACTION")
	return ""
}

// ownParents puts parents without a database into their child's, which need not be the session's.
func (k *Keys) ownParents(child row.TableName) {
	for i := range k.ForeignKeys {
		parent := &k.ForeignKeys[i].Parent
		parent.Database = cmp.Or(parent.Database, child.Database)
	}
}

type tableOptions struct {
	charset, collation, engine string
	// union says that a MERGE table is given other members.
	union bool
}

// tableOptions reads the options of a table or database, as far as its partitions.
func (p *parser) tableOptions() tableOptions {
	var options tableOptions
	value := func() string {
		p.accept("=")
		return p.name()
	}
	for !p.done() && !p.at("PARTITION BY", "SELECT") {
		switch {
		case p.accept("CHARACTER SET", "CHAR SET", "CHARSET"):
			options.charset = cmp.Or(charsetOf(value()), options.charset)
		case p.accept("COLLATE"):
			options.collation = collationOf(value())
			options.charset = cmp.Or(charsetOf(options.collation), options.charset)
		case p.accept("ENGINE"):
			options.engine = strings.ToLower(value())
		case p.accept("UNION"):
			options.union = true
		default:
			p.skip()
		}
	}
	options.collation = cmp.Or(options.collation, p.defaultCollation(options.charset))
	return options
}
