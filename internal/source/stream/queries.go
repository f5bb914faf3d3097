package stream

import (
	"cmp"
	"context"
	"iter"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
)

// queries is what only a database can answer.
type queries interface {
	source.Reader
	LooseColumns(context.Context, *row.Table) ([]source.LooseColumn, error)
	TableNames(ctx context.Context, database string) (tables, views []row.TableName, err error)
	Tables(ctx context.Context, database string) ([]*row.Table, error)
	Indexes(context.Context, *row.Table) ([]source.Index, error)
	ForeignKeys(context.Context, *row.Table) ([]source.ForeignKey, error)
	IndexStatement(table *row.Table, columns []int) string
	Search(context.Context, source.Match) ([]row.Row, error)
}

// tablesWithoutDatabase gives the tables that the rules name, and refuses a rule that must query.
func tablesWithoutDatabase(spec *v1alpha1.PolicySpec) (names []row.TableName, err error) {
	for _, rule := range spec.Rules {
		for _, feature := range []struct {
			name string
			used bool
		}{{"query", rule.Query != ""}, {"lookups", len(rule.Lookups) > 0}, {"values", len(rule.Values) > 0}, {"filter", rule.Filter != nil}} {
			if feature.used {
				return nil, problem.Stalled(v1alpha1.ReasonInvalidRule,
					"rule %q has %s, for which the database must be read; add source.mysql, with an account that has SELECT", rule.Name, feature.name)
			}
		}
		if rule.Table != "" {
			names = append(names, row.TableName{Database: cmp.Or(rule.Database, spec.Source.Stream.Database), Name: rule.Table})
		}
	}
	return names, nil
}

// Warnings says what cannot be known without a database.
func (s *Source) Warnings(ctx context.Context) (warnings []*problem.Problem, err error) {
	if s.database == nil {
		warnings = append(warnings, problem.Passing(v1alpha1.ReasonUnloggedCascade, "without source.mysql, tables and columns cannot be checked and foreign "+
			"keys are unknown, so rows that a cascade deletes or changes may leave stale keys; add source.mysql, with an account that has SELECT"))
	} else if warnings, err = s.database.RowImageWarnings(ctx); err != nil {
		return nil, err
	}
	// Start makes do with some of the partitions.
	if ends, err := s.topic.Ends(ctx); err != nil && len(ends) > 0 {
		warnings = append(warnings, problem.From(err, v1alpha1.ReasonSourceUnreachable))
	}
	return warnings, nil
}

// UnloggedCascades are those that the publisher cannot see either.
func (s *Source) UnloggedCascades(ctx context.Context, known source.Schema) ([]source.Cascade, error) {
	if s.database == nil {
		return nil, nil
	}
	return s.database.UnloggedCascades(ctx, known.(*definitions).catalog.Schema())
}

var errNoDatabase = problem.Stalled(v1alpha1.ReasonInvalidPolicy,
	"rows cannot be read from a stream; add source.mysql, with an account that has SELECT, or use explain --follow")

// noDatabase refuses to read rows, and knows nothing of tables.
type noDatabase struct{}

func (noDatabase) Find(context.Context, source.Match) (int, iter.Seq[row.Row], error) {
	return 0, nil, errNoDatabase
}

func (noDatabase) Get(context.Context, *row.Table, []string, [][]string) ([]row.Row, error) {
	return nil, errNoDatabase
}

func (noDatabase) Run(context.Context, source.Statement) (source.Result, error) {
	return source.Result{}, errNoDatabase
}

func (noDatabase) Page(context.Context, source.Page) ([]row.Row, error)    { return nil, errNoDatabase }
func (noDatabase) Search(context.Context, source.Match) ([]row.Row, error) { return nil, errNoDatabase }
func (noDatabase) Tables(context.Context, string) ([]*row.Table, error)    { return nil, errNoDatabase }
func (noDatabase) Indexes(context.Context, *row.Table) ([]source.Index, error) {
	return nil, errNoDatabase
}
func (noDatabase) IndexStatement(*row.Table, []int) string                      { return "" }
func (noDatabase) RandomKey(context.Context, *row.Table) [][]byte               { return nil }
func (noDatabase) EstimateRows(context.Context, string) map[row.TableName]int64 { return nil }
func (noDatabase) Refine(_ context.Context, t *row.Table) (*row.Table, error)   { return t, nil }

func (noDatabase) ForeignKeys(context.Context, *row.Table) ([]source.ForeignKey, error) {
	return nil, errNoDatabase
}

func (noDatabase) LooseColumns(context.Context, *row.Table) ([]source.LooseColumn, error) {
	return nil, nil
}

func (noDatabase) TableNames(context.Context, string) (tables, views []row.TableName, err error) {
	return nil, nil, nil
}
