package statement

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/unstale/unstale/internal/row"
)

// Column is a column's definition, with what tells whether redefining it rewrites values.
type Column struct {
	row.Column
	NotNull       bool `json:"notNull,omitempty"`
	AutoIncrement bool `json:"autoIncrement,omitempty"`
	// Reads has the words in a generated column's expression, in lower case, and so the columns that it reads. Empty is unknown.
	Reads []string `json:"reads,omitempty"`
	// Expression is a digest of that expression. Empty is unknown.
	Expression string `json:"expression,omitempty"`
	// Plain says that the expression only joins, hashes, adds and multiplies, so that no collation bears on it.
	Plain bool `json:"plain,omitempty"`
	// Assumed marks a column that DDL has added, until the server has shown what type it made of it.
	Assumed bool `json:"assumed,omitempty"`
}

// typeSynonyms leads to the names that information_schema uses. Longer phrases come first.
var typeSynonyms = [][]string{
	{"varchar", "CHARACTER VARYING", "CHAR VARYING", "NCHAR VARYING", "NCHAR VARCHAR", "NVARCHAR", "VARCHARACTER", "VARCHAR2"},
	{"char", "CHARACTER", "NCHAR"},
	{"mediumblob", "LONG VARBINARY"},
	{"mediumtext", "LONG VARCHAR", "LONG CHAR VARYING", "LONG"},
	{"tinyint", "BOOL", "BOOLEAN", "INT1"},
	{"smallint", "INT2"},
	{"mediumint", "INT3", "MIDDLEINT"},
	{"int", "INTEGER", "INT4"},
	{"bigint", "INT8", "SERIAL"},
	{"decimal", "DEC", "NUMERIC", "FIXED"},
	{"float", "FLOAT4"},
	{"double", "DOUBLE PRECISION", "REAL", "FLOAT8"},
}

// unsignedDigits is the width that ZEROFILL pads an integer to by default.
var unsignedDigits = map[string]int{"tinyint": 3, "smallint": 5, "mediumint": 8, "int": 10, "bigint": 20}

// column reads a column's definition, and adds the keys that it declares to keys.
func (p *parser) column(keys *Keys) Column {
	c := Column{Column: row.Column{Name: p.columnName()}}
	width, saysNull, binary := p.columnType(&c), false, false
	for !p.done() && !p.at("FIRST", "AFTER") {
		switch {
		case p.accept("UNSIGNED"):
			c.Unsigned = true
		case p.accept("ZEROFILL"):
			c.Unsigned, c.Zerofill = true, width
		case p.accept("CHARACTER SET", "CHAR SET", "CHARSET"):
			c.Charset = charsetOf(p.name())
		case p.accept("COLLATE"):
			c.Collation = collationOf(p.name())
			c.Charset = cmp.Or(c.Charset, charsetOf(c.Collation))
		case p.accept("BINARY"):
			binary = true
		case p.accept("INVISIBLE"):
			c.Invisible = true
		case p.accept("ASCII"):
			c.Charset = "latin1"
		case p.accept("UNICODE"):
			c.Charset = "ucs2"
		case p.accept("BYTE"):
			c.Charset = "binary"
		case p.accept("NOT NULL"):
			c.NotNull = true
		case p.accept("NULL"):
			saysNull = true
		case p.accept("AUTO_INCREMENT", "SERIAL DEFAULT VALUE"):
			c.AutoIncrement, c.NotNull = true, true
		case p.accept("AS"):
			c.Generated, c.Virtual, c.RowEnd = true, !p.at("ROW"), p.at("ROW END")
			expression := p.group()
			c.Plain = expression.isPlain()
			if c.Reads, c.Expression = expression.words(), expression.digest(); c.Reads == nil {
				c.Reads = []string{""} // It reads nothing, like ROW START.
			}
		case p.accept("STORED", "PERSISTENT"):
			c.Virtual = false
		case p.accept("UNIQUE KEY"):
		case p.accept("PRIMARY KEY", "KEY"):
			keys.PrimaryKey = []string{c.Name}
		case p.at("REFERENCES"):
			// MySQL before 9.0 ignores this form. Reading the table back from the server then takes the key away.
			keys.ForeignKeys = append(keys.ForeignKeys, p.references(ForeignKey{Columns: []string{c.Name}}))
		case p.accept("DEFAULT"):
			p.skip()
		default:
			p.skip()
		}
	}
	if binary {
		c.Collation = cmp.Or(c.Collation, BinaryCollation)
	}
	c.Collation = cmp.Or(c.Collation, p.defaultCollation(c.Charset))
	if p.ImplicitTimestamps && c.Type == "timestamp" && !saysNull && !c.Generated {
		c.NotNull = true
	}
	return c
}

// columnName passes over the names of the table and the database, which MariaDB allows before it.
func (p *parser) columnName() string {
	p.accept(".")
	name := p.name()
	for p.accept(".") {
		name = p.name()
	}
	return name
}

// words gives the distinct words and names ahead, in lower case.
func (p *parser) words() (words []string) {
	for _, t := range p.tokens {
		if t.isName() {
			words = append(words, strings.Clone(strings.ToLower(t.text)))
		}
	}
	slices.Sort(words)
	return slices.Compact(words)
}

// columnType reads a type with its arguments, and returns the width that ZEROFILL would pad it to.
func (p *parser) columnType(c *Column) (width int) {
	if p.accept("NATIONAL") || p.at("NCHAR", "NVARCHAR") {
		c.Charset = "utf8mb3"
	}
	if p.at("SERIAL") {
		c.Unsigned, c.NotNull, c.AutoIncrement = true, true, true
	}
	if substitute := p.typeByMode(); substitute != "" {
		c.Type = substitute
	} else if i := slices.IndexFunc(typeSynonyms, func(s []string) bool { return p.accept(s[1:]...) }); i >= 0 {
		c.Type = typeSynonyms[i][0]
	} else {
		c.Type = strings.ToLower(p.name())
	}

	arguments := p.group().list()
	if c.Type == "enum" || c.Type == "set" {
		for _, label := range arguments {
			c.Labels = append(c.Labels, label.label())
		}
		return 0
	}
	var numbers [2]int
	for i, argument := range arguments[:min(len(arguments), 2)] {
		numbers[i], _ = strconv.Atoi(argument.next().text)
	}
	switch first, second := numbers[0], numbers[1]; c.Type {
	case "tinyint", "smallint", "mediumint", "int", "bigint":
		return cmp.Or(first, unsignedDigits[c.Type])
	case "decimal":
		c.Length, c.Scale = cmp.Or(first, 10), second
		return c.Length + min(c.Scale, 1)
	case "float", "double":
		if len(arguments) == 2 {
			c.Length, c.Scale = first, second
		} else if first > 24 {
			c.Type = "double"
		}
	case "time", "datetime", "timestamp":
		c.Scale = first
	case "char", "binary", "bit":
		if c.Length = first; len(arguments) == 0 {
			c.Length = 1
		}
	case "varchar", "varbinary", "text", "blob":
		c.Length = first
	case "year":
		if first == 2 {
			c.Length = 2
		}
	case "json":
		if p.MariaDB {
			c.Type, c.Charset, c.Collation = "longtext", "utf8mb4", BinaryCollation
		}
	case "geometrycollection":
		if !p.MariaDB {
			c.Type = "geomcollection"
		}
	}
	return 0
}

// typeByMode consumes a type's name that sql_mode gives another meaning, and returns that.
func (p *parser) typeByMode() string {
	switch {
	case p.SQLMode&modeRealAsFloat != 0 && p.accept("REAL"):
		return "float"
	case p.MariaDB && p.SQLMode&modeOracle != 0 && p.accept("DATE"), p.MariaDB && p.SQLMode&modeMaxDB != 0 && p.accept("TIMESTAMP"):
		return "datetime"
	case !p.MariaDB || p.SQLMode&modeOracle == 0:
	case p.at("NUMBER (") && p.accept("NUMBER"):
		return "decimal"
	case p.accept("NUMBER"):
		return "double"
	case p.accept("RAW"):
		return "varbinary"
	case p.accept("CLOB"):
		return "longtext"
	case !p.at("BLOB (") && p.accept("BLOB"):
		return "longblob"
	}
	return ""
}

// label reads a member of an ENUM or SET.
func (p *parser) label() string {
	t := p.next()
	if digits, ok := strings.CutPrefix(t.text, "0x"); ok && t.kind == word {
		t = tokenize("x'"+digits+"'", 0, false)[0]
	}
	return t.text
}
