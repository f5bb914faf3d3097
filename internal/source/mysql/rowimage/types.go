package rowimage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/spelling"
)

// sqlType is how a type of information_schema appears in a table map.
type sqlType struct {
	code, oldCode typeCode
	// prefix tells the sizes of BLOB and TEXT apart.
	prefix int
	// length is that of a type which MariaDB logs as BINARY.
	length int
}

var sqlTypes = map[string]sqlType{
	"tinyint": {code: typeTiny}, "smallint": {code: typeShort}, "mediumint": {code: typeInt24},
	"int": {code: typeLong}, "bigint": {code: typeLongLong},
	"decimal": {code: typeDecimal}, "float": {code: typeFloat}, "double": {code: typeDouble}, "bit": {code: typeBit},

	"year": {code: typeYear}, "date": {code: typeDate},
	"time":      {code: typeTime, oldCode: typeOldTime},
	"datetime":  {code: typeDatetime, oldCode: typeOldDatetime},
	"timestamp": {code: typeTimestamp, oldCode: typeOldTimestamp},

	"char": {code: typeChar}, "binary": {code: typeChar},
	"varchar": {code: typeVarchar}, "varbinary": {code: typeVarchar},
	"tinytext": {code: typeBlob, prefix: 1}, "tinyblob": {code: typeBlob, prefix: 1},
	"text": {code: typeBlob, prefix: 2}, "blob": {code: typeBlob, prefix: 2},
	"mediumtext": {code: typeBlob, prefix: 3}, "mediumblob": {code: typeBlob, prefix: 3},
	"longtext": {code: typeBlob, prefix: 4}, "longblob": {code: typeBlob, prefix: 4},
	"enum": {code: typeEnum}, "set": {code: typeSet}, "json": {code: typeJSON}, "vector": {code: typeVector},

	"uuid": {code: typeChar, length: 16}, "inet6": {code: typeChar, length: 16}, "inet4": {code: typeChar, length: 4},

	"geometry": {code: typeGeometry}, "point": {code: typeGeometry}, "multipoint": {code: typeGeometry},
	"linestring": {code: typeGeometry}, "multilinestring": {code: typeGeometry},
	"polygon": {code: typeGeometry}, "multipolygon": {code: typeGeometry},
	"geomcollection": {code: typeGeometry}, "geometrycollection": {code: typeGeometry},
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
