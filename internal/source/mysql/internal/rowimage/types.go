package rowimage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/spelling"
)

// sqlType is how a type of information_schema appears in a table map, and what the rules take it for.
type sqlType struct {
	kind          row.Kind
	bits          int
	code, oldCode typeCode
	// prefix tells the sizes of BLOB and TEXT apart.
	prefix int
	// length is that of a type which MariaDB logs as BINARY.
	length int
}

var geometry = sqlType{kind: row.Opaque, code: typeGeometry}

var sqlTypes = map[string]sqlType{
	"tinyint":   {kind: row.Integer, bits: 8, code: typeTiny},
	"smallint":  {kind: row.Integer, bits: 16, code: typeShort},
	"mediumint": {kind: row.Integer, bits: 24, code: typeInt24},
	"int":       {kind: row.Integer, bits: 32, code: typeLong},
	"bigint":    {kind: row.Integer, bits: 64, code: typeLongLong},
	"decimal":   {kind: row.Decimal, code: typeDecimal},
	"float":     {kind: row.Float, bits: 32, code: typeFloat},
	"double":    {kind: row.Float, bits: 64, code: typeDouble},
	"bit":       {kind: row.BitField, code: typeBit},

	"year":      {kind: row.Year, code: typeYear},
	"date":      {kind: row.Date, code: typeDate},
	"time":      {kind: row.Time, code: typeTime, oldCode: typeOldTime},
	"datetime":  {kind: row.DateTime, code: typeDatetime, oldCode: typeOldDatetime},
	"timestamp": {kind: row.DateTime, code: typeTimestamp, oldCode: typeOldTimestamp},

	"char":       {kind: row.Text, code: typeChar},
	"varchar":    {kind: row.Text, code: typeVarchar},
	"tinytext":   {kind: row.LongText, code: typeBlob, prefix: 1},
	"text":       {kind: row.LongText, code: typeBlob, prefix: 2},
	"mediumtext": {kind: row.LongText, code: typeBlob, prefix: 3},
	"longtext":   {kind: row.LongText, code: typeBlob, prefix: 4},
	"enum":       {kind: row.Enum, code: typeEnum},
	"set":        {kind: row.Set, code: typeSet},
	"json":       {kind: row.JSON, code: typeJSON},

	"binary":     {kind: row.FixedBytes, code: typeChar},
	"varbinary":  {kind: row.Bytes, code: typeVarchar},
	"tinyblob":   {kind: row.LongBytes, code: typeBlob, prefix: 1},
	"blob":       {kind: row.LongBytes, code: typeBlob, prefix: 2},
	"mediumblob": {kind: row.LongBytes, code: typeBlob, prefix: 3},
	"longblob":   {kind: row.LongBytes, code: typeBlob, prefix: 4},
	"vector":     {kind: row.Opaque, code: typeVector},

	"uuid":  {kind: row.UUID, code: typeChar, length: 16},
	"inet6": {kind: row.IPv6, code: typeChar, length: 16},
	"inet4": {kind: row.IPv4, code: typeChar, length: 4},

	"geometry": geometry, "point": geometry, "multipoint": geometry, "linestring": geometry, "multilinestring": geometry,
	"polygon": geometry, "multipolygon": geometry, "geomcollection": geometry, "geometrycollection": geometry,
}

// Describe fills in the fields of a table that follow from MySQL's types. The rules go by those, and never by a type's name.
func Describe(table *row.Table) {
	table.PartialRowAdvice = "the binlog lacks a value that it needs; write with binlog_row_image=FULL and without PARTIAL_JSON"
	for i := range table.Columns {
		c := &table.Columns[i]
		c.Kind, c.Bits, c.Unfit = sqlTypes[c.Type].kind, sqlTypes[c.Type].bits, Unfit(*c)
	}
}

// Unfit says why a column cannot make a dependable key, or gives "" if it can.
func Unfit(c row.Column) string {
	name := strings.ToUpper(c.Type)
	t, known := sqlTypes[c.Type]
	switch {
	case !known:
		return fmt.Sprintf("unstale cannot spell the type %s", name)
	case t.code == typeFloat || t.code == typeDouble:
		return fmt.Sprintf("%s is approximate, and servers and drivers spell it differently", name)
	case t.isText() && spelling.CharacterSize(c.Charset) == 0:
		return fmt.Sprintf("unstale cannot spell the character set %s", c.Charset)
	}
	return ""
}

func (t sqlType) isText() bool {
	return t.length == 0 && slices.Contains([]typeCode{typeChar, typeVarchar, typeBlob}, t.code)
}

// speller chooses how a column's values are spelt. It gives nil where they are logged as SELECT returns them.
func speller(c row.Column, l logged) spelling.Func {
	if _, known := sqlTypes[c.Type]; !known {
		return spelling.Never
	}
	switch l.code {
	case typeTiny, typeShort, typeInt24, typeLong, typeLongLong:
		return spelling.Integer(c.Unsigned, c.Zerofill)
	case typeDecimal:
		return spelling.Decimal(l.length, l.scale, c.Zerofill > 0)
	case typeFloat, typeDouble:
		return spelling.Float
	case typeYear:
		return spelling.Year(c.Length)
	case typeDate:
		return spelling.Date
	case typeTime:
		return spelling.Time(l.scale)
	case typeDatetime:
		return spelling.Datetime(l.scale)
	case typeTimestamp:
		return spelling.Timestamp(l.scale)
	case typeOldTime:
		return spelling.OldTime(l.scale)
	case typeOldDatetime:
		return spelling.OldDatetime(l.scale)
	case typeOldTimestamp:
		return spelling.OldTimestamp(l.scale)
	case typeEnum:
		return spelling.Enum(c.Labels, c.Charset)
	case typeSet:
		return spelling.Set(c.Labels, c.Charset)
	case typeJSON:
		return spelling.JSON
	case typeChar, typeVarchar, typeBlob:
		return stringSpeller(c, l)
	default:
		return nil
	}
}

func stringSpeller(c row.Column, l logged) spelling.Func {
	switch {
	case c.Type == "binary":
		return spelling.Binary(l.length)
	case c.Type == "uuid":
		return spelling.UUID
	case c.Type == "inet4":
		return spelling.INET4
	case c.Type == "inet6":
		return spelling.INET6
	case l.compressed:
		return spelling.Compressed(spelling.Text(c.Charset))
	default:
		return spelling.Text(c.Charset)
	}
}
