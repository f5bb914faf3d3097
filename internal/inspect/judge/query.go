package judge

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
	"github.com/unstale/unstale/internal/rules/query"
	"github.com/unstale/unstale/internal/source"
)

// runQuery is for a rule with a query. It gives no opinion if the value is to be matched with the query's result.
func (j *Judge) runQuery(ctx context.Context, o *Origin) Opinion {
	texts, names, runs := query.Split(o.Rule.Query)
	if !runs {
		return unjudged("the query has a parameter that the key does not tell")
	}
	statement := source.Statement{Database: o.Rule.DefaultDatabase(), Texts: texts}
	for _, name := range names {
		i := slices.IndexFunc(o.Clues, func(c rules.Clue) bool { return strings.EqualFold(c.Definition.Name, name) })
		if i < 0 {
			return unjudged("the query has a parameter that the key does not tell")
		}
		statement.Parameters = append(statement.Parameters,
			source.Parameter{Column: o.Clues[i].Definition, Value: row.Value{Text: []byte(o.Clues[i].Text), State: row.Present}})
	}
	beyondQuery := slices.ContainsFunc(o.Clues, func(c rules.Clue) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, c.Definition.Name) })
	})
	named, opinion := j.namedRow(ctx, o)
	if opinion.Verdict != "" {
		return opinion
	}
	if beyondQuery && named == nil {
		return unjudged(whyNoPage)
	}
	found, err := j.run(ctx, o, statement)
	// An empty result may be an empty list, which an opaque value can hold. Only the named row tells.
	remaining := 1
	if o.single = named != nil; err == nil && len(found.Rows) == 0 && o.single {
		err = j.read(ctx, o.Key, func() (err error) {
			remaining, _, err = j.Database.Find(ctx, *named)
			return err
		})
	}
	switch {
	case err != nil:
		return unread(err)
	case len(found.Rows) == 0 && (remaining == 0 || !o.Sure || marksAbsence(o.entry)):
		return withoutRow(o)
	case beyondQuery && len(found.Rows) > 1:
		return unjudged(whyNoPage)
	case unreadable(o.entry) != "":
		return unjudged(unreadable(o.entry))
	}
	o.result = &found
	return Opinion{}
}

// namedRow asks for the row that the parameters name by a unique index, or is nil. It gives an opinion only if the query cannot be run.
func (j *Judge) namedRow(ctx context.Context, o *Origin) (named *source.Match, _ Opinion) {
	plan, matches := o.Rule.Plan(j.Tables), map[*tableFacts]*source.Match{}
	for _, clue := range o.Clues {
		for _, origin := range plan.Compared[strings.ToLower(clue.Definition.Name)] {
			facts, err := j.factsOf(ctx, o.Key, origin.Table)
			if err != nil {
				return nil, unread(err)
			}
			if !facts.finds(clue, origin.Column) {
				return nil, unjudged("the key does not tell which row it comes from")
			}
			m := cmp.Or(matches[facts], &source.Match{Table: origin.Table, Values: [][]string{nil}, Limit: 1})
			m.By, m.Values[0], matches[facts] = append(m.By, origin.Column), append(m.Values[0], clue.Text), m
			if named == nil && facts.namesOneRow(m.By) {
				named = m
			}
		}
	}
	return named, Opinion{}
}
