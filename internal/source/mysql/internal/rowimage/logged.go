package rowimage

import "github.com/unstale/unstale/internal/source/mysql/internal/spelling"

// typeCode is a column type as the binlog numbers them.
type typeCode byte

const (
	typeTiny              typeCode = 1
	typeShort             typeCode = 2
	typeLong              typeCode = 3
	typeFloat             typeCode = 4
	typeDouble            typeCode = 5
	typeOldTimestamp      typeCode = 7
	typeLongLong          typeCode = 8
	typeInt24             typeCode = 9
	typeDate              typeCode = 10
	typeOldTime           typeCode = 11
	typeOldDatetime       typeCode = 12
	typeYear              typeCode = 13
	typeVarchar           typeCode = 15
	typeBit               typeCode = 16
	typeTimestamp         typeCode = 17
	typeDatetime          typeCode = 18
	typeTime              typeCode = 19
	typeCompressedBlob    typeCode = 140
	typeCompressedVarchar typeCode = 141
	typeVector            typeCode = 242
	typeJSON              typeCode = 245
	typeDecimal           typeCode = 246
	typeEnum              typeCode = 247
	typeSet               typeCode = 248
	typeBlob              typeCode = 252
	typeChar              typeCode = 254
	typeGeometry          typeCode = 255
)

// logged is what a table map says of one column.
type logged struct {
	code typeCode
	// A value has size bytes, or else its length comes first, in prefix bytes.
	size, prefix int
	// length is the most bytes of a string, the bits of a BIT or the digits of a DECIMAL.
	length     int
	scale      int
	compressed bool
}

var plainSizes = map[typeCode]int{
	typeTiny: 1, typeShort: 2, typeInt24: 3, typeLong: 4, typeLongLong: 8, typeYear: 1, typeDate: 3,
	typeOldTime: 3, typeOldTimestamp: 4, typeOldDatetime: 8,
}

var wholeSecondSizes = map[typeCode]int{typeTime: 3, typeTimestamp: 4, typeDatetime: 5}

// readLogged takes one column's share of the table map's metadata.
func readLogged(code typeCode, metadata *reader) (c logged, known bool) {
	c.code = code
	switch code {
	case typeFloat, typeDouble:
		c.size = metadata.fixed(1)
		return c, c.size == 4 || c.size == 8
	case typeTime, typeTimestamp, typeDatetime:
		c.scale = metadata.fixed(1)
		c.size = wholeSecondSizes[code] + (c.scale+1)/2
		return c, c.scale <= spelling.MaxSecondsScale
	case typeDecimal:
		c.length, c.scale = metadata.fixed(1), metadata.fixed(1)
		c.size = spelling.DecimalSize(c.length, c.scale)
		return c, c.size > 0
	case typeBit:
		c.length = metadata.fixed(1) + 8*metadata.fixed(1)
		c.size = bitmapSize(c.length)
		return c, true
	case typeVarchar, typeCompressedVarchar:
		c = loggedString(typeVarchar, metadata.fixed(2))
		if c.compressed = code == typeCompressedVarchar; c.compressed {
			c.length-- // the header byte
		}
		return c, true
	case typeChar:
		return readLoggedChar(metadata)
	case typeCompressedBlob:
		c.code, c.compressed = typeBlob, true
		fallthrough
	case typeBlob, typeJSON, typeGeometry, typeVector:
		c.prefix = metadata.fixed(1)
		return c, c.prefix >= 1 && c.prefix <= 4
	default:
		c.size, known = plainSizes[code]
		return c, known
	}
}

// readLoggedChar tells apart CHAR, ENUM and SET, which share a code. The first byte is the real type,
// with two of its bits borrowed, inverted, for lengths over 255.
func readLoggedChar(metadata *reader) (c logged, known bool) {
	const borrowed = 0x30
	first, second := metadata.byte(), metadata.fixed(1)
	code := typeCode(first | borrowed)
	if code == typeEnum || code == typeSet {
		return logged{code: code, size: second}, second >= 1 && second <= 8
	}
	return loggedString(code, int(^first&borrowed)<<4|second), code == typeChar
}

func loggedString(code typeCode, length int) logged {
	if length > 255 {
		return logged{code: code, length: length, prefix: 2}
	}
	return logged{code: code, length: length, prefix: 1}
}

// withOldScale adds what the table map omits for MariaDB's old temporal formats: their size depends on their scale.
func (c logged) withOldScale(scale int) logged {
	if sizes, old := oldTemporalSizes[c.code]; old && scale >= 0 && scale < len(sizes) {
		c.scale, c.size = scale, sizes[scale]
	}
	return c
}

var oldTemporalSizes = map[typeCode][]int{
	typeOldTime:      {3, 4, 4, 5, 5, 5, 6},
	typeOldTimestamp: {4, 5, 5, 6, 6, 7, 7},
	typeOldDatetime:  {8, 6, 6, 7, 7, 7, 8},
}
