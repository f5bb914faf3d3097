// Package explain shows people what rules make of rows. It changes nothing.
package explain

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/unstale/unstale/internal/inspect/terminal"
	"github.com/unstale/unstale/internal/jobs/lookup"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/source"
)

// Report is what one row, or one change, does to the cache. Its text is safe on a terminal.
type Report struct {
	// Table is empty for a change that may have touched any.
	Table string `json:"table,omitempty"`
	// Row names the row by its primary key, such as id=42.
	Row     string   `json:"row,omitempty"`
	Effects []Effect `json:"effects"`
	// Notes say why a rule gives nothing, or would be swept.
	Notes []string `json:"notes,omitempty"`
}

// Explainer applies a policy's rules to its source.
type Explainer struct {
	policy *policy.Policy
	source source.Source
	// rules lack target.redis.protect, so that a protected key is shown as such instead of left out.
	rules, guarded *rules.Set
	head           source.Bookmark
}

// New reads the definitions of the policy's tables.
func New(ctx context.Context, p *policy.Policy, from source.Source) (e *Explainer, err error) {
	e = &Explainer{policy: p, source: from}
	spec, fold := p.Spec, from.Traits().FoldsNames
	if e.guarded, err = rules.Compile(&spec, fold); err != nil {
		return nil, err
	}
	spec.Target.Redis.Protect = nil
	if e.rules, err = rules.Compile(&spec, fold); err != nil {
		return nil, err
	}
	e.head, err = from.Start(ctx, e.rules)
	return e, err
}

// Table finds a watched table by its name, with or without its database.
func (e *Explainer) Table(name string) (*row.Table, error) {
	var found []*row.Table
	var names []string
	for _, table := range e.head.Schema.Tables() {
		if names = append(names, table.String()); name == table.Name || name == table.String() {
			found = append(found, table)
		}
	}
	const shown = 20
	if len(found) != 1 {
		return nil, fmt.Errorf("%q is not the name of one table that exists and has a rule; give one of %q", name, names[:min(len(names), shown)])
	}
	return found[0], nil
}

// report maps one change. before is nil for an insert, and after for a delete.
func (e *Explainer) report(ctx context.Context, table *row.Table, binding *rules.Binding, tables []*row.Table, before, after row.Row) Report {
	r := Report{Table: terminal.Value(table.String()), Row: identify(table, before, after), Effects: []Effect{}}
	hasOutput := map[string]bool{}
	missed := func(rule *rules.Rule, cause string) {
		r.Notes, hasOutput[rule.Name] = append(r.Notes, sweepNote(rule, cause)), true
	}
	var list effect.List
	binding.Map(before, after, &list, missed)
	show := func(item effect.Work, via string) {
		if len(item.Sweeps) > 0 {
			missed(e.rules.Rules()[item.Sweeps[0].Rule], describeSweep(item.Sweeps[0]))
			return
		}
		shown := e.describe(item, via)
		r.Effects, hasOutput[shown.Rule] = append(r.Effects, shown), true
	}
	for _, item := range list.TakeEach() {
		if len(item.Lookups) == 0 {
			show(item, "")
			continue
		}
		rule := e.rules.Rules()[item.Lookups[0].Rule]
		via := strings.Join(safe(terminal.Value, rule.Visits(item.Lookups[0].Index, tables)), ", ")
		hasOutput[rule.Name] = true
		related := lookup.Resolver{Rules: e.rules, Source: e.source, Tables: tables, Unknown: missed}.Resolve(ctx, item.Lookups).TakeEach()
		for _, found := range related {
			show(found, via)
		}
		if len(related) == 0 {
			r.Notes = append(r.Notes, fmt.Sprintf("rule %q: the lookup in %q gives nothing", rule.Name, via))
		}
	}
	for _, rule := range e.rules.Rules() {
		if rule.Watches(table.TableName) && !hasOutput[rule.Name] {
			r.Notes = append(r.Notes, noEffectNote(rule, before != nil && after != nil))
		}
	}
	return r
}

func sweepNote(rule *rules.Rule, cause string) string {
	outcome := "is swept"
	if !rule.Complete() {
		outcome = "may keep stale keys"
	}
	return terminal.Prose(fmt.Sprintf("rule %q %s: %s", rule.Name, outcome, cause))
}

func describeSweep(request effect.Sweep) string {
	var parts []string
	values := rules.ScopeOf(request)[0].Parameters
	for _, name := range slices.Sorted(maps.Keys(values)) {
		parts = append(parts, name+"="+terminal.Value(string(values[name])))
	}
	return request.Cause + "; only the keys with " + strings.Join(parts, " ") + " are deleted"
}

func noEffectNote(rule *rules.Rule, updated bool) string {
	var causes []string
	if updated && (len(rule.Columns) > 0 || rule.Query != "") {
		causes = append(causes, "none of its columns changed")
	}
	if rule.When != "" {
		causes = append(causes, fmt.Sprintf("when %q is false", rule.When))
	}
	if rule.Query != "" {
		causes = append(causes, "the row fails a condition of the query")
	}
	return fmt.Sprintf("rule %q gives nothing: %s", rule.Name, strings.Join(append(causes, "each of its keys has a NULL"), ", or "))
}

func identify(table *row.Table, images ...row.Row) string {
	var parts []string
	for _, column := range table.PrimaryKey {
		if i := slices.IndexFunc(images, func(image row.Row) bool { return image != nil && image[column].State == row.Present }); i >= 0 {
			parts = append(parts, columnValue(table.Columns[column], images[i][column].Text))
		}
	}
	return strings.Join(parts, " ")
}

func columnValue(column row.Column, text []byte) string {
	if column.IsBinary() {
		return fmt.Sprintf("%s=%#x", terminal.Value(column.Name), text)
	}
	return terminal.Value(column.Name) + "=" + terminal.Value(string(text))
}
