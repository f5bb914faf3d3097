package query

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// offsetRows is the standard's way to write LIMIT, which MariaDB has and the parser lacks.
const offsetRows = `(?i:\bOFFSET\s+(?:\d+|\?|#\{\w+\})\s+ROWS?\b(?:\s+FETCH\s+(?:FIRST|NEXT)\s+(?:\d+|\?|#\{\w+\})\s+ROWS?\s+ONLY\b)?)`

var (
	// token finds the placeholders and comments, and the quoted text in which there are none.
	token = regexp.MustCompile(`(?s)#\{[^}\n]*\}|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|` + "`[^`]*`" + `|/\*.*?\*/|--(?:[ \t\r][^\n]*|\n|$)|#[^\n]*|\?|` + offsetRows)
	// placeholder allows for the options that MyBatis has after a comma.
	placeholder = regexp.MustCompile(`^#\{\s*([\pL_$][\pL\pM\pN_$]*)\s*(?:,[^}]*)?\}$`)
	// nestedWith finds a WITH right inside the parentheses that another WITH precedes. The parser keeps only the outer one.
	nestedWith = regexp.MustCompile(`(?i)\)\s*\([\s(]*WITH\s`)
	// clause is what a line comment holds when the lines after it have been joined to it.
	clause = regexp.MustCompile(`\b(?:FROM|JOIN|WHERE|UNION)\b|(?i:\bjoin\b.+\b(?:on|using)\b|\bwhere\b.+=|\bselect\b.+\bfrom\b)|#\{`)
)

// text is a query as the parser takes it.
type text struct {
	// sql has a ? for each placeholder, and spaces for comments. Everything keeps its line and column.
	sql string
	// names holds the name of each placeholder, in lower case, by its offset.
	names map[int]string
	// doubleQuoted holds the strings that are names under the sql_mode ANSI_QUOTES.
	doubleQuoted map[string]bool
	warnings     []string
}

func readText(sql string) (text, error) {
	sql = strings.TrimPrefix(sql, "\ufeff")
	t, plain := text{names: map[int]string{}, doubleQuoted: map[string]bool{}}, []byte(sql)
	for _, at := range token.FindAllStringIndex(sql, -1) {
		found := sql[at[0]:at[1]]
		switch {
		case found == "?" || found[0] == '`':
		case found[0] == 'O' || found[0] == 'o':
			blank(plain[at[0]:at[1]])
			copy(plain[at[0]:], "LIMIT 1")
		case strings.HasPrefix(found, "#{"):
			name := placeholder.FindStringSubmatch(found)
			if name == nil {
				return t, fmt.Errorf("%.80q is no parameter; write a plain name, such as #{id}, and keep expressions for the keys", found)
			}
			blank(plain[at[0]:at[1]])
			plain[at[0]], t.names[at[0]] = '?', strings.ToLower(name[1])
		case found[0] == '\'' || found[0] == '"':
			if strings.Contains(found, "#{") {
				return t, fmt.Errorf("%.80q has a parameter inside quotes; write column = #{name}, with no quotes", found)
			}
			if found[0] == '"' {
				t.doubleQuoted[found[1:len(found)-1]] = true
			}
		case strings.HasPrefix(found, "/*!") || strings.HasPrefix(found, "/*M!"):
			return t, errors.New("it has a /*! comment, which only some servers run; write its SQL plainly, or remove it")
		default:
			if found[0] != '/' && clause.MatchString(found) {
				t.warnings = append(t.warnings, fmt.Sprintf("the comment %.60q seems to hold SQL, which is then not followed; "+
					"YAML's > joins lines, so write query: | to keep them apart", found))
			}
			blank(plain[at[0]:at[1]])
		}
	}
	if t.sql = string(plain); nestedWith.MatchString(t.sql) {
		return t, errors.New("a WITH is followed at once by another in parentheses; join them into one")
	}
	return t, nil
}

// Split cuts a query that Parse has accepted at its placeholders, so that it can be run. Each of names lies between two of texts.
// A query with a ? cannot be.
func Split(sql string) (texts, names []string, ok bool) {
	sql = strings.TrimPrefix(sql, "\ufeff")
	end := 0
	for _, at := range token.FindAllStringIndex(sql, -1) {
		found := sql[at[0]:at[1]]
		if name := placeholder.FindStringSubmatch(found); name != nil {
			texts, names, end = append(texts, sql[end:at[0]]), append(names, name[1]), at[1]
		} else if found == "?" || strings.ContainsAny(found[:1], "Oo") && strings.ContainsAny(found, "?#") {
			return nil, nil, false
		}
	}
	return append(texts, sql[end:]), names, true
}

func blank(text []byte) {
	for i, b := range text {
		if b != '\n' {
			text[i] = ' '
		}
	}
}
