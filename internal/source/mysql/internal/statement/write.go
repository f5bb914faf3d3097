package statement

import (
	"strings"

	"github.com/unstale/unstale/internal/row"
)

// Write is SQL that changes rows: a statement that was logged in place of its rows, or the body of a stored program.
type Write struct {
	// Tables are the tables and views that it may write directly.
	Tables []row.TableName `json:"tables,omitempty"`
	// Routines are the names that it calls and that may be stored routines.
	Routines []row.TableName `json:"routines,omitempty"`
	// Deletes says that it may delete rows.
	Deletes bool `json:"deletes,omitempty"`
	// Assigns names the columns that it may set in rows that exist.
	Assigns []string `json:"assigns,omitempty"`
}

// AnyColumn stands in Assigns for columns whose names are unknown.
const AnyColumn = "*"

// ParseView reads the query of a view, for where writes to the view go. It fails where Parse gives up.
func ParseView(sql string, session Session) (w Write, ok bool) {
	p := newParser(sql, session)
	w = p.viewBase()
	return w, !p.gaveUp()
}

func (p *parser) viewBase() Write {
	return Write{Routines: p.calls(), Tables: p.sources(), Deletes: true, Assigns: []string{AnyColumn}}
}

// ParseBody reads the body of a trigger or routine. It fails where Parse gives up.
func ParseBody(sql string, session Session) (w Write, ok bool) {
	p := newParser(sql, session)
	w = p.write()
	return w, !p.gaveUp()
}

// write finds every writing verb ahead, so it reads a single statement and a program's body alike.
func (p *parser) write() Write {
	w := Write{Routines: p.calls()}
	for !p.done() {
		switch {
		case p.accept("FOR UPDATE", "INSERT (", "REPLACE ("): // A locking read, and two string functions.
		case p.accept("KEY UPDATE"):
			w.Assigns = append(w.Assigns, p.clause(";").assigned()...)
		case p.accept("INTO TABLE"): // LOAD DATA, which may replace rows.
			w.Tables, w.Deletes = append(w.Tables, p.tableName()), true
		case p.accept("REPLACE INTO TABLE"):
			w.Tables, w.Deletes = append(w.Tables, p.tableName()), true
		case p.at("INSERT", "REPLACE"):
			w.Deletes = p.next().is("REPLACE") || w.Deletes
			p.skipAll("LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "IGNORE", "INTO")
			w.Tables = append(w.Tables, p.tableName())
		case p.accept("UPDATE"):
			p.skipAll("LOW_PRIORITY", "IGNORE")
			w.Tables = append(w.Tables, p.until("SET", ";").tableReferences()...)
			w.Assigns = append(w.Assigns, p.clause("WHERE", ";").assigned()...)
		case p.accept("DELETE"):
			// The targets of a multi-table DELETE may be aliases, so all the tables that it joins count.
			joined := p.until("WHERE", "ORDER BY", "RETURNING", ";")
			joined.until("FROM")
			joined.next()
			rest := *joined
			if rest.until("USING"); rest.accept("USING") && !rest.at("(") {
				joined = &rest
			}
			w.Tables, w.Deletes = append(w.Tables, joined.tableReferences()...), true
		case p.accept("TRUNCATE"):
			if p.accept("TABLE") || p.peek(0).isName() {
				w.Tables = append(w.Tables, p.tableName())
			}
		case p.accept("."):
			p.next()
		default:
			p.next()
		}
	}
	return w
}

// clause returns what comes before the first of the phrases, without consuming it.
func (p parser) clause(phrases ...string) *parser { return p.until(phrases...) }

// assigned reads the columns on the left of "a = …, b = …".
func (p *parser) assigned() []string {
	var columns []string
	for _, item := range p.list() {
		if left := item.until("=", ":").tokens; len(left) > 0 {
			columns = append(columns, strings.Clone(left[len(left)-1].text))
		}
	}
	return columns
}

// tableReferences reads the tables of a join. Subqueries are passed over, since they cannot be written.
func (p *parser) tableReferences() []row.TableName {
	var tables []row.TableName
	for !p.done() {
		switch {
		case p.at("( SELECT", "( WITH", "( VALUES", "( TABLE", "LATERAL", "JSON_TABLE ("):
		case p.at("("):
			tables = append(tables, p.group().tableReferences()...)
		case p.accept("{ OJ"):
			continue
		default:
			tables = append(tables, p.tableName())
		}
		for p.until(",", "JOIN", "STRAIGHT_JOIN", "FOR JOIN"); p.accept("FOR JOIN"); {
			p.until(",", "JOIN", "STRAIGHT_JOIN", "FOR JOIN")
		}
		p.next()
	}
	return tables
}

// sources reads the tables behind every FROM ahead.
func (p *parser) sources() []row.TableName {
	var tables []row.TableName
	for !p.done() {
		switch {
		case p.accept("FROM"):
			tables = append(tables, p.clause("WHERE", "GROUP BY", "ORDER BY", "UNION", ")").tableReferences()...)
		case p.accept("TABLE"):
			tables = append(tables, p.tableName())
		default:
			p.next()
		}
	}
	return tables
}

// calls lists the names ahead that are called and may be stored routines.
func (p parser) calls() []row.TableName {
	var called []row.TableName
	listed := map[row.TableName]bool{}
	for !p.done() {
		// Behind these words, parentheses hold a list of columns.
		if p.accept("INTO TABLE", "INTO", "INSERT INTO", "REPLACE INTO") {
			p.tableName()
			continue
		}
		procedure := p.accept("CALL")
		first, qualified := p.peek(0), p.peek(1).is(".")
		if !first.isName() {
			p.next()
			continue
		}
		if !procedure && !qualified && (!p.peek(1).is("(") || first.kind == word && builtIn[strings.ToUpper(first.text)]) {
			p.next()
			continue
		}
		if name := p.tableName(); (procedure || p.at("(")) && !listed[name] {
			called, listed[name] = append(called, name), true
		}
	}
	return called
}

// builtIn holds common words that stand before a parenthesis and are no stored function. The server is asked about others.
var builtIn = func() map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsSeq(`
		ALL AND ANY AS BETWEEN BINARY BY CASE CHAR DATETIME DECIMAL DEFAULT DISTINCT DIV ELSE ELSEIF EXISTS FROM HAVING IF IN
		INDEX INT INTERVAL JOIN KEY LIKE NOT ON OR OVER PARTITION RETURN ROW SELECT SET THEN UNION UPDATE USING VALUE VALUES
		VARCHAR WHEN WHERE WHILE XOR
		ABS AVG BIT_XOR CAST CEIL COALESCE CONCAT CONCAT_WS CONV CONVERT COUNT CRC32 CURDATE CURRENT_DATE CURRENT_TIME
		CURRENT_TIMESTAMP CURTIME DATE DATE_ADD DATE_FORMAT DATE_SUB FLOOR FROM_UNIXTIME GREATEST HEX IFNULL INSERT ISNULL
		JSON_ARRAY JSON_EXTRACT JSON_OBJECT JSON_SET LAST_INSERT_ID LEAST LEFT LENGTH LOWER LPAD MAX MD5 MIN MOD NAME_CONST NOW
		NULLIF RAND REPEAT REPLACE RIGHT ROUND SUBSTR SUBSTRING SUM SYSDATE TIMESTAMP TRIM TRUNCATE UNHEX UNIX_TIMESTAMP UPPER
		UTC_TIMESTAMP UUID`) {
		words[word] = true
	}
	return words
}()
