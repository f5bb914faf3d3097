package check

import (
	"cmp"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/pattern"
)

// sampleSize is how many cached keys the rules are tried on.
const sampleSize = 10_000

// formerDefault is the sweep.keysPerSecond that the first release's CRD wrote into every policy.
const formerDefault = 5000

// checkSweepCap leaves other values alone, since somebody chose them.
func (c *checker) checkSweepCap() {
	if c.policy.Spec.Sweep.KeysPerSecond == formerDefault {
		c.warn(nil, v1alpha1.ReasonSweepCapped, "sweep.keysPerSecond is %d, an earlier release's default, so a sweep takes 200 s for each million "+
			"keys in Redis; without it, a sweep paces itself and takes seconds. Unless you chose that cap, remove it from the policy's file, and run "+
			`kubectl patch cacheconsistencypolicy %s --namespace %s --type json -p '[{"op":"remove","path":"/spec/sweep/keysPerSecond"}]'`,
			formerDefault, c.policy.Name, cmp.Or(c.policy.Namespace, "default"))
	}
}

// checkSweeps says what a sweep would make of keys that are cached now.
func (c *checker) checkSweeps(sample []string) {
	patterns := c.rules.Patterns(c.tables)
	for _, rule := range c.fitting {
		shapes := c.shapesOf(rule)
		c.checkCached(rule, shapes, sample)
		if !rule.Sweepable() {
			continue
		}
		c.checkOpenEnded(rule, patterns)

		var ambiguous, claimed []string
		for _, key := range sample {
			switch verdict := patterns.Match(rule, key); {
			case verdict == rules.Ambiguous:
				ambiguous = append(ambiguous, key)
			case verdict == rules.Ours && rule.Sweep.OwnsPattern && fits(shapes, key) && !fitsUnambiguously(shapes, key):
				claimed = append(claimed, key)
			}
		}
		if len(ambiguous) > 0 {
			c.warn(rule, v1alpha1.ReasonSweepAmbiguous, "a sweep would leave %d of %d sampled keys, which may or may not be the rule's; "+
				"set sweep.ownsPattern if they are, and else list them in target.redis.protect", len(ambiguous), len(sample)).Example = ambiguous[0]
		}
		if len(claimed) > 0 {
			c.warn(rule, v1alpha1.ReasonSweepTooWide, "because of sweep.ownsPattern, a sweep would delete %d of %d sampled keys that have more parts "+
				"than its templates; if they are not the rule's, list them in target.redis.protect", len(claimed), len(sample)).Example = claimed[0]
		}
	}
}

// shapesOf has the shape of each of the rule's templates, in their order.
func (c *checker) shapesOf(rule *rules.Rule) (shapes []pattern.Shape) {
	for _, key := range rule.Templates() {
		shapes = append(shapes, key.Shape(c.tableOf(rule)))
	}
	return shapes
}

// tableOf is the first table from which a rule that fits has its keys. Shards have the same columns, so it speaks for all.
func (c *checker) tableOf(rule *rules.Rule) *row.Table {
	if tables := rule.KeyTables(c.tables); len(tables) > 0 {
		return tables[0]
	}
	return nil
}

func fits(shapes []pattern.Shape, key string) bool {
	return slices.ContainsFunc(shapes, func(shape pattern.Shape) bool { return pattern.Fits(shape, key) })
}

func fitsUnambiguously(shapes []pattern.Shape, key string) bool {
	return slices.ContainsFunc(shapes, func(shape pattern.Shape) bool { return pattern.Fits(pattern.Unambiguous(shape), key) })
}

// checkCached finds the rule with one wrong character, which would do nothing and look healthy.
func (c *checker) checkCached(rule *rules.Rule, shapes []pattern.Shape, sample []string) {
	for i, key := range rule.Templates() {
		literals := key.Literals()
		// A key with no placeholder is too easily missing from a sample.
		if len(sample) == 0 || !slices.Contains(literals, "") || slices.ContainsFunc(sample, func(cached string) bool { return pattern.Fits(shapes[i], cached) }) {
			continue
		}
		c.warn(rule, v1alpha1.ReasonKeyNotCached, "none of %d sampled keys fits %q; compare it with the keys that the application writes, "+
			"and check target.redis.database", len(sample), key).Example = nearest(literals[0], sample)
	}
}

// nearest returns the key that is most like one with the prefix. A framework may have put a prefix of its own before it.
func nearest(prefix string, keys []string) (best string) {
	const longestForeignPrefix = 32
	least := len(prefix)/2 + 1
	for _, key := range keys {
		for start := range min(len(key), longestForeignPrefix) {
			if start > 0 && endsInWord(key[:start]) {
				continue
			}
			if distance := levenshtein.ComputeDistance(prefix, key[start:min(len(key), start+len(prefix))]); distance < least {
				best, least = key, distance
			}
		}
	}
	return best
}

// checkOpenEnded finds a template such as user#{name}, whose sweep would also take users and user_sessions.
func (c *checker) checkOpenEnded(rule *rules.Rule, patterns *rules.Patterns) {
	for _, key := range rule.Templates() {
		literals := key.Literals()
		if len(literals) == 2 && endsInWord(literals[0]) && patterns.Match(rule, literals[0]+"s_x") == rules.Ours {
			c.warn(rule, v1alpha1.ReasonSweepTooWide, "key %q has no separator before its text, so a sweep takes any word that starts with %q; "+
				"put a colon there, in the application and here, or list other such keys in target.redis.protect", key, literals[0])
		}
	}
}

func endsInWord(text string) bool {
	last, _ := utf8.DecodeLastRuneInString(text)
	return unicode.IsLetter(last) || unicode.IsDigit(last)
}
