// Package keygroup sorts keys into groups of one form, such as user:*:cart.
package keygroup

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const (
	// If the keys have at least manyWords different words at one place, those words are taken for values, and become *.
	manyWords = 16
	// A word that at least commonWord keys have at that place stays literal all the same.
	commonWord = 3
	maxTokens  = 48
	// valueEnds are the characters up to which a value is taken to run.
	valueEnds = ":/|,]}"
)

// token is a word, or one character between words.
var token = regexp.MustCompile(`(?s)[\pL\pN]+|.`)

// Largest returns the forms, those with the most keys first.
func Largest(groups map[string][]string) []string {
	return slices.SortedFunc(maps.Keys(groups), func(a, b string) int { return cmp.Or(len(groups[b])-len(groups[a]), cmp.Compare(a, b)) })
}

// ByForm sorts keys by their form, which has * where they differ.
func ByForm(keys []string) map[string][]string {
	var rests []keyRest
	for _, key := range keys {
		rests = append(rests, keyRest{key, token.FindAllString(key, maxTokens)})
	}
	groups := map[string][]string{}
	split("", rests, groups)
	return groups
}

// keyRest is the tokens of a key that the form so far does not cover.
type keyRest struct {
	key    string
	tokens []string
}

func split(form string, rests []keyRest, groups map[string][]string) {
	counts, numbered := map[string]int{}, 0
	for _, rest := range rests {
		if len(rest.tokens) > 0 {
			if counts[rest.tokens[0]]++; counts[rest.tokens[0]] == 1 && hasDigit(rest.tokens[0]) {
				numbered++
			}
		}
	}
	branches := map[string][]keyRest{}
	for _, rest := range rests {
		if len(rest.tokens) == 0 {
			groups[form] = append(groups[form], rest.key)
			continue
		}
		next, tokens := rest.tokens[0], rest.tokens[1:]
		if hasDigit(next) && numbered > 1 || len(counts) >= manyWords && counts[next] < commonWord {
			for next = "*"; len(tokens) > 0 && !strings.Contains(valueEnds, tokens[0]); {
				tokens = tokens[1:]
			}
		}
		branches[next] = append(branches[next], keyRest{rest.key, tokens})
	}
	for next, branch := range branches {
		split(form+next, branch, groups)
	}
}

func hasDigit(text string) bool { return strings.ContainsAny(text, "0123456789") }
