package rowimage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/charset"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/spelling"
)

// The kinds of optional metadata that can contradict a definition.
const (
	metadataSigns          = 1
	metadataDefaultCharset = 2
	metadataCharsets       = 3
	metadataNames          = 4
)

// fit gives the logged columns, unless anything in the table map contradicts the definition.
// Those past the definition's last are hidden.
func (m *TableMap) fit(t *row.Table) ([]logged, error) {
	defined := t.Columns
	columns, optional, err := m.columns()
	if err != nil {
		return nil, err
	}
	if len(columns) < len(defined) || !m.couldHide(columns[len(defined):], len(t.PrimaryKey) > 0) {
		return nil, fmt.Errorf("the binlog has %d columns where the definition has %d", len(columns), len(defined))
	}
	for i, c := range defined {
		if columns[i] = columns[i].withOldScale(c.Scale); !columns[i].couldBe(c) {
			return nil, fmt.Errorf("column %s has another type or width in the binlog", c.Name)
		}
	}
	return columns, cmp.Or(
		checkNames(optional[metadataNames], defined),
		checkSigns(optional[metadataSigns], columns, defined),
		m.checkCharsets(optional, columns, defined),
	)
}

// couldHide says whether the server may have added these columns by itself.
func (m *TableMap) couldHide(extra []logged, hasPrimaryKey bool) bool {
	if !m.mariaDB {
		// MySQL does not log those of functional indexes. Alibaba RDS gives a table without a primary key a row ID.
		return len(extra) == 0 || len(extra) == 1 && extra[0].code == typeLongLong && !hasPrimaryKey
	}
	if hidesPeriod(extra) {
		extra = extra[2:]
	}
	// What is left are the hashes of long unique keys.
	return !slices.ContainsFunc(extra, func(c logged) bool { return c.code != typeLongLong })
}

// hidesPeriod says whether hidden columns begin with the row_start and row_end of system versioning.
func hidesPeriod(hidden []logged) bool {
	isInstant := func(c logged) bool { return c.code == typeTimestamp && c.scale == spelling.MaxSecondsScale }
	return len(hidden) >= 2 && isInstant(hidden[0]) && isInstant(hidden[1])
}

func (c logged) couldBe(defined row.Column) bool {
	t, known := sqlTypes[defined.Type]
	if !known {
		return true // it is never spelt
	}
	if c.code != t.code && c.code != t.oldCode {
		return false
	}
	switch c.code {
	case typeDecimal:
		return c.length == defined.Length && c.scale == defined.Scale
	case typeTime, typeDatetime, typeTimestamp:
		return c.scale == defined.Scale
	case typeBit:
		return c.length == defined.Length
	case typeBlob:
		return c.prefix == t.prefix
	case typeEnum:
		return c.size == 1+len(defined.Labels)/256
	case typeSet:
		size := bitmapSize(len(defined.Labels))
		return c.size == size || c.size == 8 && size > 4
	case typeChar, typeVarchar:
		size := spelling.CharacterSize(defined.Charset)
		return size == 0 || c.length == cmp.Or(t.length, size*defined.Length)
	default:
		return true
	}
}

func checkNames(metadata []byte, defined []row.Column) error {
	if metadata == nil {
		return nil
	}
	in := reader{rest: metadata}
	for i, c := range defined {
		if name := string(in.counted()); !strings.EqualFold(name, c.Name) {
			return fmt.Errorf("column %d is %q in the binlog and %q in the definition", i+1, name, c.Name)
		}
	}
	return nil
}

// checkSigns reads a bit for each numeric column, highest bit first.
func checkSigns(metadata []byte, columns []logged, defined []row.Column) error {
	bit := 0
	for i, c := range defined {
		switch columns[i].code {
		case typeYear, typeDecimal, typeFloat, typeDouble:
			bit++ // their sign does not change their spelling
		case typeTiny, typeShort, typeInt24, typeLong, typeLongLong:
			if bit/8 < len(metadata) && c.Unsigned != (metadata[bit/8]&(0x80>>(bit%8)) != 0) {
				return fmt.Errorf("column %s has another signedness in the binlog", c.Name)
			}
			bit++
		}
	}
	return nil
}

// checkCharsets reads a collation for each column that the server counts as a string.
func (m *TableMap) checkCharsets(optional map[byte][]byte, columns []logged, defined []row.Column) error {
	collations := map[int]int{}
	exceptions := reader{rest: optional[metadataDefaultCharset]}
	usual := exceptions.packed()
	for len(exceptions.rest) > 0 {
		position := exceptions.packed()
		collations[position] = exceptions.packed()
	}
	for list := (reader{rest: optional[metadataCharsets]}); len(list.rest) > 0; {
		collations[len(collations)] = list.packed()
	}

	position := 0
	for i, c := range defined {
		switch code := columns[i].code; {
		case code == typeChar, code == typeVarchar, code == typeBlob:
			name := CharsetOf(cmp.Or(collations[position], usual))
			if name != "" && sqlTypes[c.Type].isText() && name != spelling.CharsetName(c.Charset) {
				return fmt.Errorf("column %s has the character set %s in the binlog", c.Name, name)
			}
			position++
		case code == typeVector, code == typeGeometry && m.mariaDB:
			position++
		}
	}
	return nil
}

// CharsetOf names the character set of a collation ID. It gives "" for a collation that we cannot place.
func CharsetOf(collation int) string {
	// From 512 on, the numbers are MariaDB's own.
	const firstUnicode, firstNoPad, firstUCA1400 = 576, 1024, 2048
	switch {
	case collation >= firstUCA1400:
		return map[int]string{0: "utf8mb3", 1: "utf8mb4", 2: "ucs2", 3: "utf16", 4: "utf32"}[(collation-firstUCA1400)/256]
	case collation >= firstNoPad:
		return CharsetOf(collation - firstNoPad)
	case collation >= firstUnicode:
		return map[int]string{0: "utf8mb3", 1: "utf8mb4", 2: "ucs2", 3: "utf16", 5: "utf32"}[(collation-firstUnicode)/32]
	}
	known, err := charset.GetCollationByID(collation)
	if err != nil {
		return ""
	}
	return spelling.CharsetName(known.CharsetName)
}
