package statement

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// digest is the same for an expression as a person wrote it and as the server shows it, for as far as they differ only in case,
// quotes, spaces and the parentheses around arithmetic. It is empty if the meaning may depend on the session's character set.
func (p *parser) digest() string {
	text := p.canonical()
	if text == "" || utf8.RuneCountInString(text) < len(text) {
		return ""
	}
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text)))
}

// isPlain consumes nothing. Any keyword between two operands, such as LIKE, stands next to a name or a literal.
func (p *parser) isPlain() bool {
	for i, t := range p.tokens {
		next := p.peek(i + 1)
		switch {
		case t.kind == symbol:
			if !strings.ContainsAny(t.text, "(),+*") || t.is(")") && next.isName() {
				return false
			}
		case next.is("("):
			if !slices.ContainsFunc([]string{"CONCAT", "CONCAT_WS", "MD5", "SHA1", "SHA2"}, t.is) {
				return false
			}
		case next.isName(), next.kind == literal && !strings.HasPrefix(t.text, "_"):
			return false
		}
	}
	return len(p.tokens) > 0
}

// canonical consumes a list of expressions.
func (p *parser) canonical() string {
	var items []string
	for _, item := range p.list() {
		whole := *item
		if text, ok := item.arithmetic(0); ok && item.done() {
			items = append(items, text)
		} else {
			items = append(items, whole.verbatim())
		}
	}
	return strings.Join(items, ",")
}

// operatorLevels are ordered from the loosest.
var operatorLevels = [][]string{{"+", "-"}, {"*", "/", "%", "DIV"}}

func (p *parser) arithmetic(level int) (text string, ok bool) {
	if level == len(operatorLevels) {
		return p.operand()
	}
	for text, ok = p.arithmetic(level + 1); ok && p.at(operatorLevels[level]...); {
		operator := strings.ToLower(p.next().text)
		var right string
		right, ok = p.arithmetic(level + 1)
		text = "(" + text + " " + operator + " " + right + ")"
	}
	return text, ok
}

func (p *parser) operand() (text string, ok bool) {
	if p.at("(") {
		return p.group().canonical(), true
	}
	// The server puts the session's character set before each literal. ASCII is the same in these.
	if p.peek(1).kind == literal {
		p.accept("_utf8mb4", "_utf8mb3", "_utf8", "_latin1", "_ascii")
	}
	t := p.next()
	if text = t.spelling(); t.kind == word && p.at("(") {
		text += "[" + p.group().canonical() + "]"
	}
	return text, t.isName() && !t.is("NOT") && !t.is("BINARY") || t.kind == literal
}

// verbatim keeps all parentheses, and is wrapped in its own.
func (p *parser) verbatim() string {
	var words []string
	for !p.done() {
		words = append(words, p.next().spelling())
	}
	return "{" + strings.Join(words, " ") + "}"
}

func (t token) spelling() string {
	switch {
	case t.kind == literal:
		return strconv.Quote(t.text)
	case t.kind == quotedName && (t.text == "" || t.text[0] <= '9' || strings.ContainsFunc(t.text, func(r rune) bool { return !isWordByte(byte(r)) })):
		return "`" + strconv.Quote(t.text)
	}
	return strings.ToLower(t.text)
}
