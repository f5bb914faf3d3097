package rules

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/rules/expression"
	"github.com/unstale/unstale/internal/rules/pattern"
	"github.com/unstale/unstale/internal/rules/template"
)

// globWildcards matches what is not literal text in a glob.
var globWildcards = regexp.MustCompile(`\[[^\]]*\]?|[*?]`)

func compileEffect(given v1alpha1.Effect) (key *Key, err error) {
	switch {
	case given.DeleteField != nil:
		if key, err = compileKey(effect.DeleteField, given.DeleteField.Key); err == nil {
			err = key.setOperand("field", given.DeleteField.Field)
		}
		return key, err
	case given.DeleteTagged != nil:
		return compileTagged(given.DeleteTagged)
	case given.DeletePrefix != nil:
		return compilePrefix(given.DeletePrefix.Prefix)
	case given.RaiseCounter != nil:
		return compileKey(effect.RaiseCounter, given.RaiseCounter.Key)
	case given.Publish != nil:
		return compilePublish(given.Publish)
	}
	return nil, errors.New("an effect needs one of deleteField, deleteTagged, deletePrefix, raiseCounter and publish")
}

func compileTagged(given *v1alpha1.DeleteTagged) (*Key, error) {
	if !pattern.Distinctive(pattern.Literal(globWildcards.ReplaceAllString(given.Members, ""))) {
		return nil, fmt.Errorf("members %q could match anybody's keys; give a glob with a letter or digit of its own, such as page:*", given.Members)
	}
	key, err := compileKey(effect.DeleteTagged, given.Key)
	if err != nil {
		return nil, err
	}
	key.members, key.constant = given.Members, effect.TagArg(effect.FirstCursor, given.Members)
	return key, nil
}

func compilePrefix(source string) (*Key, error) {
	key, err := compileKey(effect.DeletePrefix, source)
	switch {
	case err != nil:
		return nil, err
	case !key.Findable:
		return nil, fmt.Errorf("prefix %q could match anybody's keys; it needs a letter or digit of its own", source)
	case !key.EndsInLiteral():
		return nil, fmt.Errorf("prefix %q ends in a placeholder, so the row with 1 would take the keys of 10; add the separator that follows it", source)
	}
	return key, nil
}

func compilePublish(given *v1alpha1.Publish) (*Key, error) {
	channel, err := template.Parse(given.Channel)
	if err != nil {
		return nil, fmt.Errorf("channel %.200q: %w", given.Channel, err)
	}
	key := &Key{Template: channel, action: effect.Publish, prefix: pattern.Prefix(channel.Shape(nil))}
	key.sweepMessage, key.Findable = given.SweepMessage, given.SweepMessage != ""
	if key.Findable && !key.fixed() {
		return nil, fmt.Errorf("channel %q has a placeholder, so a sweep cannot tell where to send sweepMessage; use one channel, or remove sweepMessage", given.Channel)
	}
	return key, key.setOperand("message", given.Message)
}

func (k *Key) setOperand(what, source string) (err error) {
	if k.operand, err = template.Parse(source); err != nil {
		return fmt.Errorf("%s %.200q: %w", what, source, err)
	}
	return nil
}

// fixed says that every row gives the same key, which is then k.prefix.
func (k *Key) fixed() bool { return len(k.Template.Mentions()) == 0 }

// mustStay says that deleting such a key would leave others stale: a counter would repeat a value, and a tag
// set forget its members.
func (k *Key) mustStay() bool {
	return k.action == effect.RaiseCounter || k.action == effect.DeleteTagged
}

// Columns names the columns that the key and its operand read from the table.
func (k *Key) Columns(table *row.Table) []string {
	table = k.withEach(table)
	names := k.Template.Columns(table)
	if k.operand != nil {
		names = append(names, k.operand.Columns(table)...)
	}
	return slices.DeleteFunc(names, k.fromEach)
}

// Mentions names every column that the key and its operand would read from one table or another.
func (k *Key) Mentions() []string {
	names := k.Template.Mentions()
	if k.operand != nil {
		names = append(names, k.operand.Mentions()...)
	}
	return slices.DeleteFunc(names, k.fromEach)
}

// Check finds type errors in the key and its operand.
func (k *Key) Check(table *row.Table) error {
	table = k.withEach(table)
	if err := k.Template.Check(table); err != nil || k.operand == nil {
		return err
	}
	return k.operand.Check(table)
}

// Shape holds every key that rows of the table can give, with any values of each.
func (k *Key) Shape(table *row.Table) pattern.Shape { return k.Template.Shape(k.withEach(table)) }

// emitEffect is emit for every action but Delete.
func (b *Binding) emitEffect(rule uint16, key *boundKey, before, after row.Row, out *effect.List) (failure error) {
	_, isVerb := key.action.(effect.Verb)
	namesKey := isVerb && key.action != effect.Publish
	for _, values := range [...]row.Row{before, after} {
		if values == nil {
			continue
		}
		var keyErr, operandErr error
		b.oldKey, keyErr = key.renderer.Render(b.oldKey, values)
		if b.operand = append(b.operand[:0], key.constant...); key.operandRenderer != nil {
			b.operand, operandErr = key.operandRenderer.Render(b.operand, values)
		}
		switch err := errors.Join(keyErr, operandErr); {
		case errors.Is(err, expression.ErrNull):
		case err != nil:
			failure = err
		case !namesKey || !protected(b.set, b.oldKey):
			out.Add(key.action, rule, b.oldKey, b.operand)
		}
	}
	return failure
}

// Has says whether the rule, or one of its lookups, has the action.
func (r *Rule) Has(action effect.Action) bool {
	return slices.ContainsFunc(r.allKeys, func(key *Key) bool { return key.action == action }) ||
		action == effect.LookUp && (len(r.lookups) > 0 || r.query != nil)
}

// Has says whether any rule has the action.
func (s *Set) Has(action effect.Action) bool {
	return slices.ContainsFunc(s.rules, func(rule *Rule) bool { return rule.Has(action) })
}

// FixedEffects are the effects of a sweep that need no scan: the rule's sweep messages, and raises of its
// counters with fixed names.
func (s *Set) FixedEffects(rule *Rule) (effects []effect.Effect) {
	for _, key := range rule.allKeys {
		if key.action == effect.Publish && key.Findable || key.action == effect.RaiseCounter && key.fixed() && !s.Protected(key.prefix) {
			effects = append(effects, effect.Effect{Verb: key.action.(effect.Verb), Rule: rule.Index, Key: key.prefix, Arg: key.sweepMessage})
		}
	}
	return effects
}

// Counters are those of a rule's FixedEffects that raise a counter.
func (s *Set) Counters(rule *Rule) []effect.Effect {
	return slices.DeleteFunc(s.FixedEffects(rule), func(e effect.Effect) bool { return e.Verb != effect.RaiseCounter })
}
