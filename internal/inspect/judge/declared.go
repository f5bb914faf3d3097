package judge

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/value"
	"github.com/unstale/unstale/internal/source"
)

// judgeDeclared is for a key that the policy lists under values.
func (j *Judge) judgeDeclared(ctx context.Context, o *Origin) Opinion {
	declared, rows := o.Key.Value, o.Rows
	// A list has a right content even when it is empty.
	if imagined, enough := j.imagine(o); enough && declared.Query != nil && !o.single {
		rows = []Row{imagined}
	}
	if len(rows) == 0 {
		return unjudged(whyNoRow(o))
	}
	var want value.Content
	for i, r := range rows {
		content, opinion := j.render(ctx, o, r)
		if opinion.Verdict != "" {
			return opinion
		}
		if i > 0 && !content.Equal(want) {
			return unjudged("several rows give the key, each with another value")
		}
		want = content
	}
	verdict := value.Opaque
	if o.entry.Type == "string" || o.entry.Type == "hash" {
		verdict = declared.Judge(o.entry.Content, want, rows[0].Table, rows[0].Values)
	}
	switch {
	case verdict == value.Fresh:
		return Opinion{Verdict: Fresh, Why: "the value is as the policy declares it"}
	case verdict == value.Opaque:
		return unjudged("the value is not in the declared format")
	case declared.Spec.Test != "":
		return Opinion{Verdict: Stale, Why: "the value fails its test"}
	}
	opinion := Opinion{Verdict: Stale, Why: "the value differs from the database", Differs: declared.Differences(o.entry.Content, want)}
	if len(opinion.Differs) > 0 {
		opinion.Why += " in " + strings.Join(opinion.Differs, ", ")
	}
	for _, name := range opinion.Differs {
		if rows[0].Table.Find(name) >= 0 && !o.Heeds(name) {
			opinion.Unheeded = append(opinion.Unheeded, name)
		}
	}
	return opinion
}

// imagine makes a row of the clues alone, and says whether that has all that the value reads.
func (j *Judge) imagine(o *Origin) (imagined Row, enough bool) {
	imagined.Table = o.Tables(j.Tables)[0]
	imagined.Values = make(row.Row, len(imagined.Table.Columns))
	for _, clue := range o.Clues {
		if column := imagined.Table.Find(clue.Definition.Name); column >= 0 && !clue.Recased {
			imagined.Values[column] = row.Value{Text: []byte(clue.Text), State: row.Present}
		}
	}
	lacks := func(name string) bool { return imagined.Values[imagined.Table.Find(name)].State != row.Present }
	return imagined, o.Sure && o.whole && !slices.ContainsFunc(o.Key.Value.Mentions(), lacks)
}

// render gives what a row says that the key should hold, or else the opinion that follows from there being no such content.
func (j *Judge) render(ctx context.Context, o *Origin, r Row) (content value.Content, _ Opinion) {
	var err error
	if declared := o.Key.Value; declared.Query == nil {
		content, err = declared.Bind(r.Table)(r.Values)
	} else {
		statement := source.Statement{Database: r.Table.Database, Texts: declared.Query.Texts}
		for _, name := range declared.Query.Columns {
			column := r.Table.Find(name)
			statement.Parameters = append(statement.Parameters, source.Parameter{Column: r.Table.Columns[column], Value: r.Values[column]})
		}
		found, failure := j.run(ctx, o, statement)
		if failure != nil {
			return content, unread(failure)
		}
		content, err = declared.FromResult(found.Columns, found.Rows)
	}
	switch {
	case errors.Is(err, value.ErrNone) && marksAbsence(o.entry):
		return content, Opinion{Verdict: Fresh, Why: `the database has no such value, and the cached one stands for "not found"`}
	case errors.Is(err, value.ErrNone):
		return content, Opinion{Verdict: Stale, Why: "the database has no such value"}
	case err != nil:
		return content, unjudged(err.Error())
	}
	return content, Opinion{}
}

func (j *Judge) run(ctx context.Context, o *Origin, statement source.Statement) (found source.Result, err error) {
	err = j.read(ctx, o.Key, func() error {
		found, err = j.Database.Run(ctx, statement)
		return err
	})
	return found, err
}
