// Package fetch reads from the source what keys should hold now, for Refresh, warm-up and the auditor.
package fetch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/rules/value"
	"github.com/unstale/unstale/internal/source"
)

// maxBytes bounds the content that one call gathers.
const maxBytes = 16 << 20

// Fetcher is safe for concurrent use.
type Fetcher struct {
	Source source.Source
	Rules  *rules.Set
	// Tables returns the watched tables as they are now.
	Tables func() []*row.Table

	mu sync.Mutex
	// definitions holds the latest of each table that has been read.
	definitions map[row.TableName]definition
}

// New returns a Fetcher for the rules' values.
func New(from source.Source, set *rules.Set, tables func() []*row.Table) *Fetcher {
	return &Fetcher{Source: from, Rules: set, Tables: tables}
}

// Name is a key, as one rule gives it.
type Name struct {
	Rule uint16
	Key  string
}

// NameOf returns the name of the key to refresh.
func NameOf(r effect.Refresh) Name { return Name{r.Rule, r.Key} }

// Found is what a key should hold.
type Found struct {
	value.Content

	Value *value.Value
	// Row is the one that the content was made from. Columns that the value does not read are absent.
	Row   row.Row
	Table *row.Table
}

// Result answers a Fetch. A key is missing from Found if it has no row, its row fails `when`, several rows give it different
// content, its row has a commit that may not be visible yet, or its rule is in Failed.
type Result struct {
	Found map[Name]Found
	// Failed holds one error for each rule that had any. The errors hold no row values, so status may show them.
	Failed map[uint16]error

	// bytes counts the content that has been gathered.
	bytes int
}

// group is the rows of one table that are read for one value.
type group struct {
	rule     uint16
	template int
	table    row.TableName
}

// Fetch reads the rows that the refreshes name, with one read for each value and table, and then the values' queries.
func (f *Fetcher) Fetch(ctx context.Context, refreshes []effect.Refresh) Result {
	primaryKeys, wanted := map[group][][]string{}, map[Name]bool{}
	for _, r := range refreshes {
		origin := rules.OriginOf(r)
		g := group{r.Rule, origin.Template, origin.Table}
		primaryKeys[g], wanted[NameOf(r)] = append(primaryKeys[g], origin.PrimaryKey), true
	}
	result := Result{Found: map[Name]Found{}, Failed: map[uint16]error{}}
	for g, keys := range primaryKeys {
		if err := f.fetchGroup(ctx, g, keys, wanted, &result); err != nil {
			result.Failed[g.rule] = err
		}
	}
	return result
}

func (f *Fetcher) fetchGroup(ctx context.Context, g group, primaryKeys [][]string, wanted map[Name]bool, result *Result) (failure error) {
	rule := f.Rules.Rules()[g.rule]
	key := rule.Templates()[g.template]
	table, err := f.Table(ctx, rule, g.table)
	if table == nil {
		return err
	}
	columns := slices.Concat(namingColumns(rule, key, table), key.Value.Columns(table))
	if key.Value.Query != nil && !f.Source.Traits().ConfirmsVisibility {
		columns = table.Names() // any of them may be the one that shows a pending change
	}
	rows, err := f.Source.Get(ctx, table, columns, primaryKeys)
	if err != nil {
		return ReadError{err}
	}
	keyOf, render := f.namer(rule, key, table), f.renderer(ctx, key.Value, table)
	for _, values := range rows {
		name, named := keyOf(values)
		if !named || !wanted[name] {
			continue
		}
		content, err := render(values)
		if earlier, seen := result.Found[name]; err != nil || seen && !earlier.Equal(content) {
			delete(result.Found, name)
			delete(wanted, name)
		} else {
			result.Found[name] = Found{Content: content, Value: key.Value, Row: values, Table: table}
		}
		if result.bytes += content.Size(); result.bytes > maxBytes {
			return source.ErrTooLarge
		}
		if _, unread := errors.AsType[ReadError](err); unread {
			return err
		}
		if err != nil && !errors.Is(err, value.ErrNone) {
			failure = err
		}
	}
	return failure
}

// ReadError is the failure of a read from the source, rather than of one row's value.
type ReadError struct{ error }

func (e ReadError) Unwrap() error { return e.error }

func (f *Fetcher) renderer(ctx context.Context, v *value.Value, table *row.Table) value.Renderer {
	if v.Query == nil {
		return v.Bind(table)
	}
	// Rows with the same parameters, such as the items of one list, share one run of the query.
	answered := map[string]value.Content{}
	return func(values row.Row) (value.Content, error) {
		statement := source.Statement{Database: table.Database, Texts: v.Query.Texts}
		var question []byte
		for _, name := range v.Query.Columns {
			column := table.Find(name)
			statement.Parameters = append(statement.Parameters, source.Parameter{Column: table.Columns[column], Value: values[column]})
			question = effect.AppendPart(append(question, byte(values[column].State)), values[column].Text)
		}
		if content, known := answered[string(question)]; known {
			return content, nil
		}
		found, err := f.Source.Run(ctx, statement)
		if err != nil {
			return value.Content{}, ReadError{err}
		}
		content, err := v.FromResult(found.Columns, found.Rows)
		if err == nil {
			answered[string(question)] = content
		}
		return content, err
	}
}

// namingColumns decide whether a row has the key, and which.
func namingColumns(rule *rules.Rule, key *rules.Key, table *row.Table) []string {
	if when := rule.Test(); when != nil {
		return slices.Concat(key.Columns(table), when.Columns())
	}
	return key.Columns(table)
}

// namer returns a function that gives a row's key. That reports false if the row has no key or a protected one, or if `when` is
// false or fails. Nothing is then stored for the row.
func (f *Fetcher) namer(rule *rules.Rule, key *rules.Key, table *row.Table) func(row.Row) (Name, bool) {
	renderer := key.Bind(table)
	counts := func(row.Row) (bool, error) { return true, nil }
	if when := rule.Test(); when != nil {
		counts = when.Bind(table).Test
	}
	return func(values row.Row) (Name, bool) {
		holds, _ := counts(values)
		text, err := renderer.Render(nil, values)
		return Name{rule.Index, string(text)}, holds && err == nil && !f.Rules.Protected(string(text))
	}
}

// definition is a table as the source's log gives it, and as Source.Refine has typed it for rendering values.
type definition struct {
	given, typed *row.Table
	// fits says, of each rule that has asked, whether it can read the table.
	fits map[uint16]bool
}

// Table returns the table as the rule's values read it. It is nil if the table is gone or does not fit the
// rule, which status reports elsewhere.
func (f *Fetcher) Table(ctx context.Context, rule *rules.Rule, name row.TableName) (*row.Table, error) {
	tables := f.Tables()
	i := slices.IndexFunc(tables, func(t *row.Table) bool { return t.TableName == name })
	if i < 0 {
		return nil, nil //nolint:nilnil // no table is no failure
	}
	f.mu.Lock()
	known := f.definitions[name]
	f.mu.Unlock()
	// Not under the lock, since the source may block on this one table.
	if known.given != tables[i] {
		typed, err := f.Source.Refine(ctx, tables[i])
		if err != nil {
			return nil, ReadError{err}
		}
		known = definition{given: tables[i], typed: typed, fits: map[uint16]bool{}}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.definitions == nil || len(f.definitions) > len(tables) {
		f.definitions = map[row.TableName]definition{}
	}
	f.definitions[name] = known
	if _, checked := known.fits[rule.Index]; !checked {
		known.fits[rule.Index] = rule.CheckTable(known.given) == nil
	}
	if !rules.CanReadAgain(known.given) {
		return nil, fmt.Errorf("table %s has no primary key by which to read a row again", name)
	}
	if !known.fits[rule.Index] {
		return nil, nil //nolint:nilnil // as above
	}
	return known.typed, nil
}
