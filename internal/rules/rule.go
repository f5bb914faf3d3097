package rules

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/robfig/cron/v3"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/rules/expression"
	"github.com/unstale/unstale/internal/rules/pattern"
	"github.com/unstale/unstale/internal/rules/template"
	"github.com/unstale/unstale/internal/rules/value"
)

// Rule is one compiled rule.
type Rule struct {
	v1alpha1.Rule

	// Index is the rule's place in the policy.
	Index uint16

	database     string
	tablePattern *regexp.Regexp
	query        *ruleQuery
	foldNames    bool
	templates    []*Key
	// effects includes a LookUp for each of lookups.
	effects []*Key
	lookups []*Lookup
	// allKeys holds the keys, values and effects of the rule and of its lookups.
	allKeys []*Key
	// owner is set on the hidden rule that watches a lookup's related table. It is the rule that has the lookup.
	owner    *Rule
	when     *expression.Expression
	schedule cron.Schedule
}

// Key is one of a rule's keys or values, or what one of its effects acts on.
type Key struct {
	*template.Template

	// Value is nil for a key whose content is unknown.
	Value *value.Value
	// Fetched says that unstale reads the value from the source, and Written that it also stores it.
	Fetched, Written bool
	// Findable says that the template has literal text by which a sweep can tell its keys from others.
	Findable bool

	prefix string
	action effect.Action
	// each holds the placeholders that the rule's each fills.
	each []row.Column
	// The effect's Arg comes from operand, or else is constant.
	operand  *template.Template
	constant string
	// members and sweepMessage are the policy's, for the actions that have them.
	members, sweepMessage string
}

func compileRule(given v1alpha1.Rule, defaultDatabase string, foldNames bool, spent *budget) (*Rule, error) {
	rule := &Rule{Rule: given, foldNames: foldNames}
	rule.database = rule.fold(cmp.Or(given.Database, defaultDatabase))
	switch count := len(given.Keys) + len(given.Values); {
	case rule.database == "" && given.Query == "":
		return nil, errors.New("no database is named; set source.mysql.database, or the rule's database")
	case len(slices.DeleteFunc([]string{given.Table, given.TablePattern, given.Query}, func(text string) bool { return text == "" })) != 1:
		return nil, errors.New("exactly one of table and tablePattern is needed, or else a query")
	case count+len(given.Effects)+len(given.Lookups) == 0 || count > MaxKeys:
		return nil, fmt.Errorf("from 1 to %d keys and values are needed, and it has %d; only a rule with effects or lookups can do without", MaxKeys, count)
	}
	var err error
	if given.TablePattern != "" {
		if err := cmp.Or(expression.CheckRegexp(given.TablePattern), spent.spend(expression.RegexpWeight(given.TablePattern))); err != nil {
			return nil, fmt.Errorf("tablePattern: %w", err)
		}
		if rule.tablePattern, err = wholeName(given.TablePattern, foldNames); err != nil {
			return nil, fmt.Errorf("tablePattern needs a regular expression, such as order_[0-9]+: %w", err)
		}
	}
	if given.When != "" {
		if rule.when, err = expression.CompileTest(given.When); err != nil {
			return nil, fmt.Errorf("when %q: %w", given.When, err)
		}
		if err := spent.spend(rule.when.Weight()); err != nil {
			return nil, err
		}
	}
	for _, source := range given.Keys {
		if err := rule.addTemplate(source, spent); err != nil {
			return nil, err
		}
	}
	for _, spec := range given.Values {
		if err := rule.addValue(spec, spent); err != nil {
			return nil, err
		}
	}
	for _, wanted := range given.Effects {
		key, err := compileEffect(wanted)
		if err != nil {
			return nil, err
		}
		if err := spent.spend(key.weight()); err != nil {
			return nil, err
		}
		rule.effects = append(rule.effects, key)
	}
	rule.allKeys = rule.emitted()
	for _, lookup := range given.Lookups {
		if err := rule.addLookup(lookup, spent); err != nil {
			return nil, fmt.Errorf("lookup in %q: %w", lookup.Table, err)
		}
	}
	each, err := compileEach(given.Each)
	if err := cmp.Or(err, rule.shareEach(each, spent)); err != nil {
		return nil, err
	}
	if given.Query != "" {
		return rule, rule.compileQuery(spent)
	}
	return rule, rule.compileWarmUp()
}

func wholeName(expr string, ignoreCase bool) (*regexp.Regexp, error) {
	// Alone first, so that a stray parenthesis cannot escape the anchors.
	if _, err := regexp.Compile(expr); err != nil {
		return nil, err
	}
	if ignoreCase {
		expr = "(?i)" + expr
	}
	return regexp.Compile("^(?:" + expr + ")$")
}

func (r *Rule) addTemplate(source string, spent *budget) error {
	key, err := compileKey(effect.Delete, source)
	if err != nil {
		return err
	}
	r.templates = append(r.templates, key)
	return spent.spend(key.weight())
}

func compileKey(action effect.Action, source string) (*Key, error) {
	parsed, err := template.Parse(source)
	if err != nil {
		return nil, fmt.Errorf("key %.200q: %w", source, err)
	}
	shape := parsed.Shape(nil)
	key := &Key{Template: parsed, Findable: pattern.Distinctive(shape), prefix: pattern.Prefix(shape), action: action}
	if strings.HasPrefix(key.prefix, keyspace.Prefix) {
		return nil, fmt.Errorf("key %q: keys that start with %s are unstale's own; choose another prefix", source, keyspace.Prefix)
	}
	return key, nil
}

// emitted returns the keys, values and effects that a row of the rule's own table gives.
func (r *Rule) emitted() []*Key { return slices.Concat(r.templates, r.effects) }

// Templates returns the rule's keys, then its values.
func (r *Rule) Templates() []*Key { return r.templates }

// DefaultDatabase holds the tables that the rule names without one.
func (r *Rule) DefaultDatabase() string { return r.database }

// KeyTemplates returns Templates, and those of the rule's effects and lookups.
func (r *Rule) KeyTemplates() []*Key { return r.allKeys }

// Watches says whether the rule reads the table.
func (r *Rule) Watches(table row.TableName) bool {
	if r.query != nil {
		return r.tableIndex(table) >= 0
	}
	if r.fold(table.Database) != r.database {
		return false
	}
	if r.tablePattern != nil {
		return r.tablePattern.MatchString(table.Name)
	}
	return r.fold(table.Name) == r.fold(r.Table)
}

func (r *Rule) fold(name string) string {
	if r.foldNames {
		return strings.ToLower(name)
	}
	return name
}

// Sweepable says whether a sweep can find at least some of the rule's keys.
func (r *Rule) Sweepable() bool {
	return !r.Sweep.Disabled && slices.ContainsFunc(r.allKeys, func(key *Key) bool { return key.Findable })
}

// Complete says whether a sweep can find all of the rule's keys. If not, status must say that some may be
// stale, even after a sweep.
func (r *Rule) Complete() bool {
	return !r.Sweep.Disabled && !slices.ContainsFunc(r.allKeys, func(key *Key) bool { return !key.Findable })
}

// dependsOn says whether an update of the column can make the rule's keys stale.
func (r *Rule) dependsOn(column string) bool {
	return len(r.Columns) == 0 || containsFold(r.Columns, column) || containsFold(r.whenColumns(), column) ||
		slices.ContainsFunc(r.emitted(), func(key *Key) bool { return containsFold(key.Mentions(), column) || key.holds(column) })
}

func (r *Rule) whenColumns() []string {
	if r.when == nil {
		return nil
	}
	return r.when.Columns()
}

// among returns the tables that the rule reads.
func (r *Rule) among(tables []*row.Table) []*row.Table {
	return slices.DeleteFunc(slices.Clone(tables), func(t *row.Table) bool { return !r.Watches(t.TableName) })
}

// tableNames has an empty name for a tablePattern.
func (r *Rule) tableNames() []row.TableName {
	if r.query != nil {
		return r.query.Tables
	}
	return []row.TableName{{Database: r.database, Name: r.Table}}
}
