package rules

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/rules/template"
)

// valueSeparator separates the Values of an effect.Lookup. It is not valid UTF-8, so no text column holds it.
const valueSeparator = "\xff\x00,\x00\xff"

// Lookup finds keys in the rows of a related table.
//
// That table is also watched, by a hidden rule that reacts to the matched columns. So if a related row is deleted or pointed
// elsewhere before the query runs, its keys come from its own change instead.
type Lookup struct {
	// Columns are those of the related table that are matched.
	Columns []string
	MaxRows int

	related *Rule
}

func (r *Rule) addLookup(given v1alpha1.Lookup, spent *budget) error {
	columns := slices.Sorted(maps.Keys(given.Match))
	if len(columns) == 0 {
		return errors.New("match needs a column of the related table and one of the rule's, such as {brand_id: id}")
	}
	related, err := compileRule(v1alpha1.Rule{
		Name: r.Name, Database: given.Database, Table: given.Table, Keys: given.Keys, Effects: given.Effects, Columns: columns,
	}, r.database, r.foldNames, spent)
	if err != nil {
		return err
	}
	related.owner = r

	placeholders := make([]string, len(columns))
	for i, column := range columns {
		placeholders[i] = "#{`" + strings.ReplaceAll(given.Match[column], "`", "``") + "`}"
	}
	values, err := template.Parse(strings.Join(placeholders, valueSeparator))
	if err != nil {
		return fmt.Errorf("match: %w", err)
	}
	r.effects = append(r.effects, &Key{Template: values, action: effect.LookUp, constant: strconv.Itoa(len(r.lookups))})
	r.lookups = append(r.lookups, &Lookup{Columns: columns, MaxRows: int(given.MaxRows), related: related})
	r.allKeys = append(r.allKeys, related.allKeys...)
	return nil
}

// tableRules returns the rule, and the rules that watch its related tables.
func (r *Rule) tableRules() []*Rule {
	tableRules := []*Rule{r}
	for _, lookup := range r.lookups {
		tableRules = append(tableRules, lookup.related)
	}
	return tableRules
}

// declared returns the policy's own rule: r, or its owner if r is the hidden rule of a lookup.
func (r *Rule) declared() *Rule { return cmp.Or(r.owner, r) }

// Lookup returns the lookup that has the Index of a request.
func (r *Rule) Lookup(index int) *Lookup { return r.lookups[index] }

// Visits names the tables that a request with the Index reads, in order.
func (r *Rule) Visits(index int, tables []*row.Table) (names []string) {
	if r.query == nil {
		return []string{r.lookups[index].TableName()}
	}
	if path := r.Plan(tables).Path(index); path != nil {
		for _, step := range path.Steps {
			names = append(names, step.Table.Name)
		}
	}
	return names
}

// Values returns what the Values of a request hold. There are as many as the lookup has columns, unless a binary value holds the
// separator.
func (l *Lookup) Values(request string) []string { return strings.Split(request, valueSeparator) }

// TableName is the related table's, for people.
func (l *Lookup) TableName() string { return l.related.Table }

// BindLookup prepares for the rows that a lookup finds. The table is nil unless it is among tables.
func (s *Set) BindLookup(l *Lookup, tables []*row.Table) (*row.Table, *Binding) {
	found := l.related.among(tables)
	if len(found) == 0 {
		return nil, nil
	}
	return found[0], s.bind(found[0], nil, []*Rule{l.related})
}
