package initpolicy

import (
	"regexp"
	"slices"
	"strings"
)

// stateWords mark keys that often hold an id but are no copy of its row. Deleting them would log a user out, or free a lock.
var stateWords = []string{
	"attempt", "cart", "csrf", "job", "limit", "lock", "login", "mutex", "nonce", "otp", "queue", "ratelimit", "reset", "sess", "session",
	"throttle", "token", "verification", "verify",
}

var (
	word   = regexp.MustCompile(`\p{Lu}?[^\P{L}\p{Lu}]+|\p{Lu}+`)
	plural = regexp.MustCompile(`(ss|x|ch|sh)es$|([^s])s$`)
)

// wordsOf splits snake_case, camelCase and the like into words, in the singular and in lower case.
func wordsOf(text string) []string {
	words := word.FindAllString(text, -1)
	for i, w := range words {
		if stem, cut := strings.CutSuffix(strings.ToLower(w), "ies"); cut {
			words[i] = stem + "y"
		} else {
			words[i] = plural.ReplaceAllString(stem, "$1$2")
		}
	}
	return words
}

// says allows for a name that runs two words together, as Django's shop_userprofile does for the key user_profile.
func says(words []string, wanted string) bool {
	for i, w := range words {
		if w == wanted || i > 0 && words[i-1]+w == wanted {
			return true
		}
	}
	return false
}

// soundsLikeState ignores the words of the table's own name: a table of tokens may well be cached.
func soundsLikeState(words, tableWords []string) bool {
	return slices.ContainsFunc(words, func(w string) bool { return slices.Contains(stateWords, w) && !slices.Contains(tableWords, w) })
}

// namesTable says whether the text has the last word of the table's name. Those before it are often an application's prefix.
func namesTable(text string, t *table) bool {
	tableWords := wordsOf(t.stem)
	return len(tableWords) > 0 && says(wordsOf(text), tableWords[len(tableWords)-1])
}

// namedLetters measures how much of the names the words repeat.
func namedLetters(words []string, names ...string) (letters int) {
	for _, w := range slices.Compact(slices.Sorted(slices.Values(wordsOf(strings.Join(names, " "))))) {
		if w != "id" && says(words, w) {
			letters += len(w)
		}
	}
	return letters
}

// ruleName tells a rule from the table's others by a word of its key, as in product-card.
func (c *candidate) ruleName() string {
	name, own := c.table.rule().Name, wordsOf(c.table.stem)
	for _, w := range slices.Backward(word.FindAllString(strings.Join(c.literals, " "), -1)) {
		if !says(own, wordsOf(w)[0]) && !notInRuleName.MatchString(w) && len(name)+len(w) < longestRuleName {
			return name + "-" + strings.ToLower(w)
		}
	}
	return name
}
