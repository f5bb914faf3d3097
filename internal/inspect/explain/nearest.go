package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/unstale/unstale/internal/inspect/terminal"
	"github.com/unstale/unstale/internal/rules"
)

// The scores of an alignment. What a key has too much costs little, and nothing at its ends, where frameworks put long prefixes and versions.
const (
	sameScore, otherScore    = 8, -5
	missingScore, extraScore = -8, -1
	missingAtEndScore        = -3
	// longestAligned bounds the work, in characters of a key and of a template.
	longestAligned = 300
	// wildcard stands for a placeholder among a template's characters.
	wildcard rune = -1
)

// Nearest is the template that a key comes closest to.
type Nearest struct {
	Rule     string `json:"rule"`
	Template string `json:"template"`
	// Difference says what keeps the key from fitting.
	Difference string `json:"difference"`
}

// nearest is nil if no template is more like the key than unlike it.
func nearest(set *rules.Set, key string) (found *Nearest) {
	runes, best := []rune(key), 0
	runes = runes[:min(len(runes), longestAligned)]
	for _, rule := range set.Rules() {
		for _, template := range rule.KeyTemplates() {
			if a := align(runes, symbolsOf(template)); a.score > best && template.NamesKey() {
				best, found = a.score, &Nearest{rule.Name, terminal.Value(template.String()), difference(runes, a)}
			}
		}
	}
	return found
}

func symbolsOf(template *rules.Key) (symbols []rune) {
	for _, literal := range template.Literals() {
		if symbols = append(symbols, []rune(literal)...); literal == "" {
			symbols = append(symbols, wildcard)
		}
	}
	return symbols[:min(len(symbols), longestAligned)]
}

// alignment is the key that a template gives for the values that it finds in another key.
type alignment struct {
	score int
	key   string
	// values are those of the placeholders.
	values []string
}

func (a alignment) with(score int, text string) alignment {
	return alignment{a.score + score, a.key + text, a.values}
}

// align lets each placeholder take a run of the key's characters that has no colon.
func align(key, symbols []rune) alignment {
	// done[i] is the best alignment of the symbols so far with the first i characters.
	done := make([]alignment, len(key)+1)
	for at, symbol := range symbols {
		next, extra := make([]alignment, len(done)), extraScore
		if at == len(symbols)-1 {
			extra = 0
		}
		for i := range next {
			consider := func(a alignment) {
				if a.score > next[i].score {
					next[i] = a
				}
			}
			missing := missingScore
			if i == 0 || i == len(key) {
				missing = missingAtEndScore
			}
			if symbol == wildcard {
				next[i] = done[i].with(missing, "…")
				for start := i - 1; start >= 0 && key[start] != ':'; start-- {
					if done[start].score >= next[i].score {
						value := string(key[start:i])
						next[i] = alignment{done[start].score, done[start].key + value, append(slices.Clip(done[start].values), value)}
					}
				}
			} else if next[i] = done[i].with(missing, string(symbol)); i > 0 && key[i-1] == symbol {
				consider(done[i-1].with(sameScore, string(symbol)))
			} else if i > 0 {
				consider(done[i-1].with(otherScore, string(symbol)))
			}
			if i > 0 {
				consider(next[i-1].with(extra, ""))
			}
		}
		done = next
	}
	return done[len(key)]
}

func difference(key []rune, a alignment) string {
	has, wants := string(key), a.key
	switch {
	case has == wants:
		return fmt.Sprintf("the form is right, but the template cannot give the value %q; look at the column's type, and at the range of each", strings.Join(a.values, `" or "`))
	case strings.EqualFold(has, wants):
		return "the key differs in upper and lower case"
	case strings.HasSuffix(has, wants):
		return fmt.Sprintf("the key has %q at its start, which the template lacks", strings.TrimSuffix(has, wants))
	case strings.HasPrefix(has, wants):
		return fmt.Sprintf("the key has %q at its end, which the template lacks", strings.TrimPrefix(has, wants))
	case strings.HasSuffix(wants, has):
		return fmt.Sprintf("the template has %q at its start, which the key lacks", strings.TrimSuffix(wants, has))
	case strings.HasPrefix(wants, has):
		return fmt.Sprintf("the template has %q at its end, which the key lacks", strings.TrimPrefix(wants, has))
	}
	return fmt.Sprintf("for the same values, the template gives %q", wants)
}
