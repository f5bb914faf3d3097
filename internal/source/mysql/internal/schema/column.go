package schema

import (
	"cmp"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/spelling"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
)

var (
	integerBits = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}
	// objectBytes is the capacity of TEXT and BLOB types, by the prefix of their names.
	objectBytes = map[string]int64{"tiny": 1<<8 - 1, "": 1<<16 - 1, "medium": 1<<24 - 1, "long": math.MaxUint32}
	// binaryTypes is what text types become in the character set binary.
	binaryTypes = strings.NewReplacer("char", "binary", "text", "blob")
)

func isText(c row.Column) bool {
	return strings.HasSuffix(c.Type, "char") || strings.HasSuffix(c.Type, "text")
}

func hasCharset(c row.Column) bool { return isText(c) || c.Type == "enum" || c.Type == "set" }

func isBytes(c row.Column) bool { return c.Type == "varbinary" || strings.HasSuffix(c.Type, "blob") }

func isObject(c row.Column) bool {
	return strings.HasSuffix(c.Type, "text") || strings.HasSuffix(c.Type, "blob")
}

func characterSize(charset string) int64 { return int64(max(1, spelling.CharacterSize(charset))) }

// capacity is the most bytes that a string column holds.
func capacity(c row.Column) int64 {
	if isObject(c) {
		return objectBytes[c.Type[:len(c.Type)-len("text")]]
	}
	return int64(c.Length) * characterSize(c.Charset)
}

// objectFor names the smallest type of a kind, "text" or "blob", that holds so many bytes.
func objectFor(kind string, bytes int64) string {
	for _, prefix := range []string{"tiny", "", "medium"} {
		if bytes <= objectBytes[prefix] {
			return prefix + kind
		}
	}
	return "long" + kind
}

// resolve fills in what the server derives from a column as it was written.
func (t *Table) resolve(c statement.Column) statement.Column {
	if c.Charset == "" {
		c.Charset, c.Collation = t.Charset, cmp.Or(c.Collation, t.Collation)
	}
	if c.Collation == statement.BinaryCollation {
		c.Collation = c.Charset + "_bin"
	}
	if !hasCharset(c.Column) {
		c.Charset = ""
	}
	if c.Charset == "" || c.Charset == "binary" {
		c.Collation = ""
	}
	if c.Charset != "binary" {
		c.Labels = slices.Clone(c.Labels)
		for i, label := range c.Labels {
			c.Labels[i] = strings.TrimRight(label, " ")
		}
	}
	if isObject(c.Column) && c.Length > 0 {
		c.Type, c.Length = objectFor(c.Type, int64(c.Length)*characterSize(c.Charset)), 0
	}
	if isText(c.Column) && c.Charset == "binary" {
		c.Type, c.Charset = binaryTypes.Replace(c.Type), ""
	}
	return c
}

// convert does to a column what CONVERT TO CHARACTER SET does: a TEXT grows so as to hold as many characters.
func (t *Table) convert(c statement.Column) statement.Column {
	if isText(c.Column) && isObject(c.Column) {
		c.Type = objectFor("text", capacity(c.Column)/characterSize(c.Charset)*characterSize(t.Charset))
	}
	c.Charset, c.Collation = "", ""
	return t.resolve(c)
}

// keepsValues says whether SELECT is sure to give the same values after a column is redefined.
func keepsValues(old, next statement.Column, alter statement.AlterTable) bool {
	replacesNull := next.NotNull && !old.NotNull && (!alter.Strict || next.Type == "timestamp")
	keepsPadding := alter.PadsChars && old.Type == "char" && next.Type != "char"
	numbersZeros := next.AutoIncrement && !old.AutoIncrement && (!alter.KeepsZeros || !old.NotNull)
	return !replacesNull && !keepsPadding && !numbersZeros && (widens(old.Column, next.Column) || alter.Strict && fitsOrFails(old.Column, next.Column))
}

// restates says that a generated column has kept its expression and its type. One that holds only ASCII may take another
// character set that has it.
func (t *Table) restates(old, next statement.Column) bool {
	readsText := slices.ContainsFunc(t.Columns, func(c statement.Column) bool { return hasName(old.Reads, c.Name) && integerBits[c.Type] == 0 })
	if old.Plain && !readsText && (next.Charset == "utf8mb4" || slices.Contains(plainCharsets, next.Charset)) {
		next.Charset = old.Charset
	}
	next.Name, next.Virtual = old.Name, old.Virtual
	return old.Expression != "" && old.Expression == next.Expression && reflect.DeepEqual(old.Stored(), next.Stored())
}

// hasSameBytes says that a column which keeps its values also stands for the same numbers, or the same bytes, in an expression.
func hasSameBytes(old, next row.Column) bool {
	return integerBits[old.Type] > 0 || hasCharset(old) && old.Charset == next.Charset && slices.Equal(old.Labels, next.Labels)
}

// fitsOrFails says that under a strict sql_mode, each value of old either is spelt alike in next or fails the statement. That does
// not hold for text, which loses trailing spaces, or for fractions, which are rounded.
func fitsOrFails(old, next row.Column) bool {
	whole := func(c row.Column) bool { return integerBits[c.Type] > 0 }
	switch {
	case old.Zerofill != next.Zerofill:
		return false
	case whole(old) && whole(next), isBytes(old) && isBytes(next) && !isObject(next):
		return true
	case old.Type == "decimal" && next.Type == "decimal":
		return old.Scale == next.Scale
	case (old.Type == "double" || old.Type == "float") && old.Type == next.Type:
		return old.Scale == next.Scale && old.Length > 0 && next.Length > 0
	case old.Type == "enum" && next.Type == "enum":
		return old.Charset == next.Charset && !slices.ContainsFunc(old.Labels, func(label string) bool { return mayBecomeAnother(label, next.Labels) })
	case isText(old) && isText(next) && old.Charset != next.Charset && slices.Contains(plainCharsets, next.Charset):
		return holdsText(old, next)
	}
	return false
}

// plainCharsets take a character as it is, or not at all.
var plainCharsets = []string{"ascii", "latin1", "utf8mb3"}

// mayBecomeAnother says that a label which an ENUM has lost could be taken for one that it has, or for a position.
func mayBecomeAnother(label string, labels []string) bool {
	return !slices.Contains(labels, label) && (!startsInLetter.MatchString(label) || slices.ContainsFunc(labels, func(other string) bool {
		differs := !strings.EqualFold(other, label) && isASCII(other) && isASCII(label)
		return !startsInLetter.MatchString(other) || !differs && strings.EqualFold(other[:1], label[:1])
	}))
}

var startsInLetter = regexp.MustCompile(`^[A-Za-z]`)

func isASCII(text string) bool {
	return utf8.RuneCountInString(text) == len(text) && utf8.ValidString(text)
}

// computesAlike says whether any expression gives the same over a column that is redefined and keeps its values. One over text
// can depend on its bytes, its collation or an ENUM's order, and one over a number on its sign and precision.
func computesAlike(old, next row.Column) bool {
	next.Name = old.Name
	if integerBits[old.Type] > 0 {
		return old.Unsigned == next.Unsigned
	}
	return !hasCharset(old) && reflect.DeepEqual(old.Stored(), next.Stored())
}

// Rewritten names the columns that next lacks, or of which it may hold or spell some value in another way.
func (t *Table) Rewritten(next *Table) (names []string) {
	for _, c := range t.Columns {
		if i := next.Index(c.Name); i < 0 || !c.Assumed && !widens(c.Column, next.Columns[i].Column) {
			names = append(names, c.Name)
		}
	}
	return names
}

// widens says whether next holds every value of old, and spells it alike.
func widens(old, next row.Column) bool {
	next.Name = old.Name
	sameCharacters := old.Charset == next.Charset || next.Charset == "utf8mb4" && old.Charset != "binary" ||
		next.Charset == "utf8mb3" && old.Charset == "latin1" ||
		len(old.Labels) > 0 && isASCII(strings.Join(old.Labels, "")) && old.Charset != "binary" && slices.Contains(plainCharsets, next.Charset)
	switch {
	case reflect.DeepEqual(old.Stored(), next.Stored()):
		return true
	case old.Zerofill != next.Zerofill, next.Unsigned && !old.Unsigned, !sameCharacters:
		return false
	case integerBits[old.Type] > 0:
		from, to := integerBits[old.Type], integerBits[next.Type]
		return to > from || to == from && old.Unsigned == next.Unsigned
	case isText(old) && isText(next):
		return holdsText(old, next)
	case (isBytes(old) || old.Type == "binary") && isBytes(next):
		return capacity(next) >= capacity(old)
	case old.Type == "enum" && isText(next):
		return !slices.ContainsFunc(old.Labels, func(label string) bool {
			return !holdsText(row.Column{Type: "char", Length: len(label), Charset: old.Charset}, next)
		})
	case old.Type == "float" && next.Type == "double": // Both are rounded to their scale, if they have one.
		return old.Length > 0 && next.Scale == old.Scale && next.Length >= old.Length
	case old.Type != next.Type:
		return false
	case old.Type == "decimal":
		return next.Scale == old.Scale && next.Length >= old.Length
	case old.Type == "double", old.Type == "float": // Without a length, all digits are shown.
		return next.Scale == old.Scale && next.Length >= old.Length && (old.Length > 0 || next.Length == 0)
	case old.Type == "bit":
		return next.Length >= old.Length && (next.Length+7)/8 == (old.Length+7)/8
	case old.Type == "enum":
		return !slices.ContainsFunc(old.Labels, func(label string) bool { return !slices.Contains(next.Labels, label) })
	case old.Type == "set": // Members are spelt in the order of their definition.
		kept := slices.DeleteFunc(slices.Clone(next.Labels), func(label string) bool { return !slices.Contains(old.Labels, label) })
		return slices.Equal(kept, old.Labels)
	}
	return false
}

func holdsText(old, next row.Column) bool {
	characters := int64(old.Length)
	if isObject(old) {
		characters = capacity(old)
	}
	switch {
	case next.Type == "char" && old.Type != "char": // It drops trailing spaces.
		return false
	case !isObject(next):
		return int64(next.Length) >= characters
	case old.Charset == next.Charset, old.Charset == "utf8mb3":
		return capacity(next) >= capacity(old)
	}
	return next.Type == "longtext" || capacity(next) >= characters*characterSize(next.Charset)
}
