package rowimage_test

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"

	"pgregory.net/rapid"

	"github.com/unstale/unstale/test/testbed"
)

// columnType is a type as CREATE TABLE has it, with SQL expressions for its values.
// The session is lax, so the server cuts to size whatever is too long or too large.
type columnType struct {
	sql    string
	values *rapid.Generator[string]
}

type collation struct{ name, charset string }

// columnTypes draws from every type that the flavor has.
func columnTypes(flavor testbed.Flavor, collations []collation) *rapid.Generator[columnType] {
	charsets := rapid.Map(rapid.SampledFrom(collations), func(c collation) string {
		return " CHARACTER SET " + c.charset + " COLLATE " + c.name
	})
	common := rapid.OneOf(rapid.Just(""), charsets)
	types := []*rapid.Generator[columnType]{
		typeOf(`(TINY|SMALL|MEDIUM|BIG|)INT(\([1-9]\)|\(2[0-5]\)|)( UNSIGNED| ZEROFILL|)`, integers),
		rapid.Custom(decimalType),
		typeOf(`FLOAT|DOUBLE`, format("%g", rapid.Float32())),
		rapid.Custom(func(t *rapid.T) columnType {
			return columnType{fmt.Sprintf("BIT(%d)", rapid.IntRange(1, 64).Draw(t, "bits")), format("%d", rapid.Uint64())}
		}),
		typeOf(`YEAR`, rapid.StringMatching(`0|1901|2155|19[0-9]{2}|20[0-9]{2}`)),
		typeOf(`DATE|(DATETIME|TIMESTAMP)\([0-6]\)`, datetimes),
		typeOf(`TIMESTAMP\([0-6]\)`, format("FROM_UNIXTIME(%.6f)", rapid.Float64Range(0, math.MaxInt32))),
		typeOf(`TIME\([0-6]\)`, times),
		withSuffix(typeOf(`CHAR\((0|1|9|63|64|86|255)\)|VARCHAR\((0|1|9|63|64|255|256|300)\)|(TINY|MEDIUM|LONG|)TEXT`, texts), common),
		withSuffix(typeOf(`CHAR\(20\)`, texts), charsets),
		typeOf(`BINARY\((0|1|16|255)\)|VARBINARY\((1|255|256)\)|(TINY|MEDIUM|LONG|)BLOB`, binaries),
		withSuffix(labelled("ENUM", []int{1, 3, 255, 256}, format("%d", rapid.IntRange(0, 256))), common),
		withSuffix(labelled("SET", []int{1, 8, 9, 17, 32, 33, 64}, format("%d", rapid.Uint64())), common),
		typeOf(`GEOMETRY|POINT`, format("POINT(%d, 2.5)", rapid.Int8())),
	}
	if flavor == testbed.MariaDB {
		return rapid.OneOf(append(types,
			typeOf(`JSON`, format("JSON_ARRAY(%s)", integers)),
			typeOf(`YEAR\(2\)`, rapid.StringMatching(`[0-9]{1,2}`)),
			typeOf(`UUID`, rapid.StringMatching(`'[0-9a-f]{12}[0-7][0-9a-f]{3}[08-9a-f][0-9a-f]{11}(0000|[0-9a-f]{4})'`)),
			typeOf(`INET4`, rapid.StringMatching(`'((0|7|255)\.){3}(0|19)'`)),
			typeOf(`INET6`, rapid.StringMatching(`'((0:){5}|((0|0|1|a0b):){5})((0|1|ffff):){2}(0|100)'`)),
			withSuffix(typeOf(`(VARCHAR\((63|254|255|300)\)|(TINY|LONG|)TEXT) COMPRESSED`, texts), common),
			typeOf(`(VARBINARY\((254|255|256)\)|BLOB) COMPRESSED`, binaries),
		)...)
	}
	if flavor == testbed.MySQL96 {
		types = append(types, typeOf(`VECTOR\(3\)`, format("STRING_TO_VECTOR('[%d, 0.5, 0]')", rapid.Int16())))
	}
	return rapid.OneOf(append(types, typeOf(`JSON`, documents))...)
}

func typeOf(pattern string, values *rapid.Generator[string]) *rapid.Generator[columnType] {
	return rapid.Map(rapid.StringMatching(pattern), func(sql string) columnType { return columnType{sql, values} })
}

func withSuffix(types *rapid.Generator[columnType], suffixes *rapid.Generator[string]) *rapid.Generator[columnType] {
	return rapid.Custom(func(t *rapid.T) columnType {
		c := types.Draw(t, "type")
		c.sql += suffixes.Draw(t, "suffix")
		return c
	})
}

func decimalType(t *rapid.T) columnType {
	precision := rapid.IntRange(1, 65).Draw(t, "precision")
	scale := rapid.IntRange(0, min(precision, 30)).Draw(t, "scale")
	return columnType{
		fmt.Sprintf("DECIMAL(%d,%d)%s", precision, scale, rapid.StringMatching(`( UNSIGNED| ZEROFILL|)`).Draw(t, "sign")),
		rapid.StringMatching(fmt.Sprintf(`'-?[0-9]{0,%d}(000000000)?[0-9]\.(000000000)?[0-9]{0,%d}'`, precision-scale, scale)),
	}
}

func labelled(kind string, counts []int, values *rapid.Generator[string]) *rapid.Generator[columnType] {
	return rapid.Custom(func(t *rapid.T) columnType {
		labels := make([]string, rapid.SampledFrom(counts).Draw(t, "labels"))
		prefix := rapid.SampledFrom([]string{"", "a b", "it''s", "(x)"}).Draw(t, "prefix")
		for i := range labels {
			labels[i] = fmt.Sprintf("'%s%d'", prefix, len(labels)-i)
		}
		return columnType{kind + "(" + strings.Join(labels, ",") + ")", values}
	})
}

func format[T any](layout string, values *rapid.Generator[T]) *rapid.Generator[string] {
	return rapid.Map(values, func(v T) string { return fmt.Sprintf(layout, v) })
}

func repeated(literals *rapid.Generator[string]) *rapid.Generator[string] {
	return rapid.OneOf(literals, format("REPEAT(%s, 70)", literals))
}

var (
	integers  = rapid.OneOf(format("%d", rapid.Int64()), format("%d", rapid.Uint64()))
	datetimes = rapid.StringMatching(`'(0000-00-00 00:00:00|(0001|1969|1970|20[0-3][0-9]|9999)-(0[0-9]|12)-([0-2][0-9]|31) (0[0-9]|23):[0-5][0-9]:[0-5][0-9]\.[0-9]{1,6})'`)
	times     = rapid.StringMatching(`'-?(00:00:00|838:59:59|[0-7]?[0-9]{2}:[0-5][0-9]:[0-5][0-9])\.0{0,5}[0-9]{1,6}'`)
	words     = rapid.StringOfN(rapid.RuneFrom([]rune("a  Z0\x00\x01\t\n\"\\/~\x7f\u0080éß€Ωжשก茶ｱ한\u2028😀")), 0, 12, -1)
	texts     = repeated(format("_utf8mb4 X'%x'", words))
	binaries  = repeated(rapid.StringMatching(`X'([0-9a-f]{2}){0,8}(00|20){0,3}'`))

	// documents have values of SQL's own types as well, which no JSON text can make.
	documents = rapid.Custom(func(t *rapid.T) string { return "CAST(" + drawDocument(t, 2) + " AS JSON)" })
	scalars   = rapid.OneOf(
		integers,
		rapid.SampledFrom([]string{"TRUE", "FALSE", "'null'", "'[]'", "'{}'", "'-0.0'", "JSON_QUOTE(REPEAT('large', 14000))"}),
		format("%.17e", rapid.Float64()),
		rapid.StringMatching(`-?[1-9](\.[0-9]{1,16})?e-?(1[3-8]|[0-9])`),
		rapid.StringMatching(`-?[0-9]{1,20}\.[0-9]{1,20}`),
		format("CAST(%s AS TIME(6))", times),
		rapid.StringMatching(`CAST\('20[0-9]{2}-02-28 23:00:01\.[0-9]{3}' AS (DATE|DATETIME|DATETIME\(3\))\)`),
		format("JSON_EXTRACT(JSON_ARRAY(%s), '$[0]')", binaries),
		rapid.Map(words, func(word string) string {
			quoted, _ := json.Marshal(word)
			return fmt.Sprintf("_utf8mb4 X'%x'", quoted)
		}),
	)
)

func drawDocument(t *rapid.T, depth int) string {
	if depth == 0 || rapid.IntRange(0, 3).Draw(t, "shape") == 3 {
		return scalars.Draw(t, "scalar")
	}
	isObject := rapid.Bool().Draw(t, "object")
	members := make([]string, rapid.IntRange(1, 5).Draw(t, "members"))
	for i := range members {
		if members[i] = "CAST(" + drawDocument(t, depth-1) + " AS JSON)"; isObject {
			members[i] = fmt.Sprintf("_utf8mb4 X'%x', %s", words.Draw(t, "key"), members[i])
		}
	}
	if isObject {
		return "JSON_OBJECT(" + strings.Join(members, ", ") + ")"
	}
	return "JSON_ARRAY(" + strings.Join(members, ", ") + ")"
}
