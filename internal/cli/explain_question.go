package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/inspect/explain"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/row"
)

type explainQuestion struct {
	// Args follow the policy's name. They are bytes, since a value need not be UTF-8.
	Args   [][]byte `json:"args,omitempty"`
	Follow bool     `json:"follow,omitempty"`
}

type explainedRows struct {
	Reports []explain.Report `json:"reports"`
	Found   bool             `json:"found"`
}

func (q explainQuestion) answer(ctx context.Context, p *policy.Policy, tell func(reply) error) error {
	var args []string
	for _, arg := range q.Args {
		args = append(args, string(arg))
	}
	wantsPlans, ruleName := !q.Follow && len(args) < 2, strings.Join(args, "")
	if wantsPlans && !slices.ContainsFunc(p.Spec.Rules, func(rule v1alpha1.Rule) bool { return rule.Query != "" && (ruleName == "" || ruleName == rule.Name) }) {
		return errors.New("give a table and a row, such as product 42 or product sku=A-17, or the name of a rule that has a query; or use --key or --follow")
	}
	from, err := servers{p}.source(ctx)
	if err != nil {
		return err
	}
	defer from.Close()
	explainer, err := explain.New(ctx, p, from)
	if err != nil {
		return err
	}
	if wantsPlans {
		return tell(reply{Plans: explainer.Plans(ruleName)})
	}
	var table *row.Table
	if len(args) > 0 {
		if table, err = explainer.Table(args[0]); err != nil {
			return err
		}
	}
	if q.Follow {
		if err := tell(reply{Following: true}); err != nil {
			return err
		}
		return explainer.Follow(ctx, table, func(change explain.Change) error { return tell(reply{Change: &change}) })
	}
	reports, found, err := explainer.Rows(ctx, table, args[1:])
	if err != nil {
		return err
	}
	// The keys are worth showing even if Redis is out of reach.
	cacheErr := explainer.AskCache(ctx, reports)
	return cmp.Or(tell(reply{Rows: &explainedRows{Reports: reports, Found: found}}), cacheErr)
}
