package statement

import (
	"slices"
	"strings"

	"github.com/unstale/unstale/internal/row"
)

// parser walks over a run of tokens. Past the end it yields zero tokens, so callers need no bounds checks.
type parser struct {
	Session
	tokens []token
	// steps is shared by the parsers of one text. When it is used up, all of them are at their end.
	steps *int
}

// Parts of a text are read more than once, the more often the deeper they are nested. These bound that work, and with it the
// depth of our recursion. No statement from real use comes near.
const (
	stepsPerToken = 16
	spareSteps    = 1 << 18
)

func newParser(sql string, session Session) *parser {
	tokens := tokenize(sql, session.SQLMode, session.MariaDB)
	steps := spareSteps + stepsPerToken*len(tokens)
	if len(tokens) > maxTokens {
		tokens, steps = nil, 0
	}
	return &parser{session, tokens, &steps}
}

// gaveUp says that the text was too long or too intricate, so that what was read of it means nothing.
func (p *parser) gaveUp() bool { return *p.steps <= 0 }

func (p *parser) done() bool { return len(p.tokens) == 0 || p.gaveUp() }

func (p *parser) peek(ahead int) token {
	if ahead >= len(p.tokens) || p.gaveUp() {
		return token{}
	}
	return p.tokens[ahead]
}

func (p *parser) next() token {
	t := p.peek(0)
	*p.steps--
	p.tokens = p.tokens[min(1, len(p.tokens)):]
	return t
}

// match returns the length of the first phrase that comes next, or 0. A phrase is keywords with spaces between them.
func (p *parser) match(phrases []string) int {
phrases:
	for _, phrase := range phrases {
		length := 0
		for keyword := range strings.SplitSeq(phrase, " ") {
			if !p.peek(length).is(keyword) {
				continue phrases
			}
			length++
		}
		return length
	}
	return 0
}

// at says whether one of the phrases comes next.
func (p *parser) at(phrases ...string) bool { return p.match(phrases) > 0 }

// accept consumes one of the phrases, if it comes next.
func (p *parser) accept(phrases ...string) bool {
	length := p.match(phrases)
	p.tokens = p.tokens[length:]
	return length > 0
}

// skipAll consumes the phrases, in any order.
func (p *parser) skipAll(phrases ...string) {
	for p.accept(phrases...) {
		continue
	}
}

// skip consumes one token, or all that is in the parentheses that come next. A dot takes the name behind it along,
// which may look like a keyword.
func (p *parser) skip() {
	for depth := 0; !p.done(); {
		switch t := p.next(); {
		case t.is("("):
			depth++
		case t.is(")"):
			depth--
		case t.is(".") && p.peek(0).isName():
			p.next()
		}
		if depth <= 0 {
			return
		}
	}
}

// until consumes and returns what comes before the first of the phrases outside parentheses.
func (p *parser) until(phrases ...string) *parser {
	start := p.tokens
	for !p.done() && !p.at(phrases...) {
		p.skip()
	}
	return &parser{p.Session, start[:len(start)-len(p.tokens)], p.steps}
}

// list consumes the rest as a list with commas.
func (p *parser) list() []*parser {
	var items []*parser
	for !p.done() {
		items = append(items, p.until(","))
		p.next()
	}
	return items
}

// group consumes and returns what is in the parentheses that come next, if any do.
func (p *parser) group() *parser {
	if !p.accept("(") {
		return &parser{Session: p.Session, steps: p.steps}
	}
	inside := p.until(")")
	p.next()
	return inside
}

// contains says whether one of the keywords is ahead, at any depth.
func (p *parser) contains(keywords ...string) bool {
	return slices.ContainsFunc(p.tokens, func(t token) bool { return slices.ContainsFunc(keywords, t.is) })
}

// name copies the next token, so that a name that is kept does not keep the whole statement.
func (p *parser) name() string { return strings.Clone(p.next().text) }

// names reads the first word of each item in the parentheses that come next.
func (p *parser) names() []string {
	var names []string
	for _, item := range p.group().list() {
		names = append(names, item.name())
	}
	return names
}

func (p *parser) tableName() row.TableName {
	p.accept(".")
	name := row.TableName{Database: p.Database, Name: p.name()}
	if !p.at(". *") && p.accept(".") {
		name = row.TableName{Database: name.Name, Name: p.name()}
	}
	return p.Fold(name)
}

func (p *parser) tableNames() []row.TableName {
	var names []row.TableName
	for _, item := range p.list() {
		names = append(names, item.tableName())
	}
	return names
}

func (p *parser) databaseName() string { return p.Fold(row.TableName{Database: p.name()}).Database }

// skipWait consumes MariaDB's lock timeout.
func (p *parser) skipWait() {
	if p.accept("WAIT") {
		p.next()
	}
	p.accept("NOWAIT")
}
