// Package rowimage reads the rows of binlog events. It steps over the columns that nobody needs,
// and allocates nothing for a row.
package rowimage

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/unstale/unstale/internal/row"
)

// ErrMalformed is wrapped by every error about bytes that no server would write.
var ErrMalformed = errors.New("malformed binlog event")

// TableMap is the event that names a table and lays out its rows. It is never changed once parsed.
type TableMap struct {
	row.TableName

	mariaDB bool
	// layout stays unparsed until NewDecoder, so that a strange column in an unwatched table harms nobody.
	layout []byte
}

// ParseTableMap reads a table map event from after its table id and flags, without the checksum.
func ParseTableMap(body []byte, mariaDB bool) (*TableMap, error) {
	in := reader{rest: body}
	m := &TableMap{mariaDB: mariaDB}
	m.Database = string(in.counted())
	in.take(1)
	m.Name = string(in.counted())
	in.take(1)
	if in.short {
		return nil, fmt.Errorf("%w: a table map ends inside the table's name", ErrMalformed)
	}
	m.layout = bytes.Clone(in.rest)
	return m, nil
}

// AppendTo gives the bytes that ParseTableMap reads.
func (m *TableMap) AppendTo(body []byte) []byte {
	for _, name := range [...]string{m.Database, m.Name} {
		body = append(append(mysql.AppendLengthEncodedInteger(body, uint64(len(name))), name...), 0)
	}
	return append(body, m.layout...)
}

// Size is about the memory that the map takes.
func (m *TableMap) Size() int { return len(m.Database) + len(m.Name) + len(m.layout) }

// maxColumns is the most that any server allows in a table.
const maxColumns = 4096

// columns gives the type of each logged column, and the optional metadata by its kind.
func (m *TableMap) columns() ([]logged, map[byte][]byte, error) {
	in := reader{rest: m.layout}
	codes := in.counted()
	if len(codes) > maxColumns {
		return nil, nil, fmt.Errorf("%w: a table map has %d columns", ErrMalformed, len(codes))
	}
	metadata := reader{rest: in.counted()}
	in.take(bitmapSize(len(codes))) // which columns are nullable

	columns := make([]logged, len(codes))
	for i, code := range codes {
		var known bool
		if columns[i], known = readLogged(typeCode(code), &metadata); !known {
			return nil, nil, fmt.Errorf("column %d is logged as type %d, in a form that unstale does not know", i+1, code)
		}
	}
	optional := map[byte][]byte{}
	for len(in.rest) > 0 {
		kind := in.byte()
		optional[kind] = in.counted()
	}
	if in.short || metadata.short || len(metadata.rest) > 0 {
		return nil, nil, fmt.Errorf("%w: a table map's metadata does not match its columns", ErrMalformed)
	}
	return columns, optional, nil
}
