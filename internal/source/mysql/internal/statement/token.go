package statement

import (
	"encoding/hex"
	"strings"
)

type tokenKind uint8

const (
	// word is a keyword, a number or a name without quotes.
	word tokenKind = iota + 1
	quotedName
	literal
	symbol
)

type token struct {
	kind tokenKind
	// text is without quotes and escapes.
	text string
}

func (t token) isName() bool { return t.kind == word || t.kind == quotedName }

// is says whether the token is the keyword or symbol.
func (t token) is(keyword string) bool {
	return (t.kind == word || t.kind == symbol) && strings.EqualFold(t.text, keyword)
}

// The bits of sql_mode that matter here. MySQL and MariaDB agree on them.
const (
	modeRealAsFloat        = 1 << 0
	modeANSIQuotes         = 1 << 2
	modeOracle             = 1 << 9
	modeMaxDB              = 1 << 12
	modeNoAutoValueOnZero  = 1 << 19
	modeNoBackslashEscapes = 1 << 20
	modeStrict             = 1<<21 | 1<<22
	modeNoZeroInDate       = 1 << 23
	modePadChar            = 1 << 31
)

// maxTokens bounds the memory that a statement takes. The longest that mysqldump writes by default fits.
const maxTokens = 1 << 20

// tokenize splits SQL as the server does. The inside of a version comment is code: before it logs a statement, the
// server turns those that it skipped into plain comments. It stops one token past maxTokens.
func tokenize(sql string, mode uint64, mariaDB bool) []token {
	var tokens []token
	inVersionComment := false
	for sql != "" && len(tokens) <= maxTokens {
		var next token
		switch c := sql[0]; {
		case c <= ' ':
			sql = sql[1:]
		case c == '#', strings.HasPrefix(sql, "--") && (len(sql) == 2 || sql[2] <= ' '):
			_, sql, _ = strings.Cut(sql, "\n")
		case strings.HasPrefix(sql, "/*!"), mariaDB && strings.HasPrefix(sql, "/*M!"):
			_, sql, _ = strings.Cut(sql, "!")
			sql, inVersionComment = strings.TrimLeft(sql, "0123456789"), true
		case strings.HasPrefix(sql, "/*"):
			_, sql, _ = strings.Cut(sql[2:], "*/")
		case inVersionComment && strings.HasPrefix(sql, "*/"):
			sql, inVersionComment = sql[2:], false
		// Brackets quote under sql_mode=MSSQL and mean nothing otherwise, and SET STATEMENT can hide the mode.
		case c == '`', c == '"' && mode&modeANSIQuotes != 0, c == '[' && mariaDB:
			next.kind = quotedName
			next.text, sql = unquote(sql, false)
		case c == '\'', c == '"':
			next.kind = literal
			next.text, sql = unquote(sql, mode&modeNoBackslashEscapes == 0)
		case strings.HasPrefix(sql, "x'"), strings.HasPrefix(sql, "X'"):
			var digits string
			digits, sql = unquote(sql[1:], false)
			bytes, _ := hex.DecodeString(digits) // The server has accepted them.
			next = token{literal, string(bytes)}
		case isWordByte(c):
			end := 1
			for end < len(sql) && isWordByte(sql[end]) {
				end++
			}
			next, sql = token{word, sql[:end]}, sql[end:]
		default:
			next, sql = token{symbol, sql[:1]}, sql[1:]
		}
		if next.kind != 0 {
			tokens = append(tokens, next)
		}
	}
	return tokens
}

func isWordByte(c byte) bool {
	return c >= 0x80 || c == '_' || c == '$' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

var escapes = map[byte]string{'0': "\x00", 'b': "\b", 'n': "\n", 'r': "\r", 't': "\t", 'Z': "\x1a", '%': `\%`, '_': `\_`}

// unquote reads the quoted text that sql starts with.
func unquote(sql string, backslashEscapes bool) (text, rest string) {
	var out strings.Builder
	quote := sql[0]
	if quote == '[' {
		quote = ']'
	}
	for i := 1; i < len(sql); i++ {
		c, last := sql[i], i == len(sql)-1
		switch {
		case c == '\\' && backslashEscapes && !last:
			i++
			if meaning, ok := escapes[sql[i]]; ok {
				out.WriteString(meaning)
			} else {
				out.WriteByte(sql[i])
			}
		case c != quote:
			out.WriteByte(c)
		case !last && sql[i+1] == quote:
			out.WriteByte(quote)
			i++
		default:
			return out.String(), sql[i+1:]
		}
	}
	return out.String(), ""
}
