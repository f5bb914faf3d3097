package rules

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules/effect"
	"github.com/unstale/unstale/internal/rules/expression"
	"github.com/unstale/unstale/internal/rules/query"
	"github.com/unstale/unstale/internal/rules/value"
)

func (r *Rule) addValue(given v1alpha1.Value, spent *budget) (err error) {
	if err := r.addTemplate(given.Key, spent); err != nil {
		return err
	}
	key := r.templates[len(r.templates)-1]
	if key.Value, err = value.Compile(given); err != nil {
		return fmt.Errorf("value %.200q: %w", given.Key, err)
	}
	return spent.spend(key.Value.Weight())
}

func (r *Rule) compileWarmUp() (err error) {
	switch {
	case r.WarmUp == nil:
	case !slices.ContainsFunc(r.Values, func(v v1alpha1.Value) bool { return v.Refresh != v1alpha1.RefreshNever }):
		return errors.New("warmUp needs values to fill; add one whose refresh is not Never, or remove warmUp")
	case r.WarmUp.Schedule != "":
		if r.schedule, err = cron.ParseStandard("CRON_TZ=UTC " + strings.TrimSpace(r.WarmUp.Schedule)); err != nil {
			return fmt.Errorf(`warmUp.schedule needs five cron fields in UTC, such as "0 4 * * *", or an interval, such as "@every 30m": %w`, err)
		}
		if r.schedule.Next(time.Now()).IsZero() {
			return fmt.Errorf("warmUp.schedule %q never comes round; correct its day or month", r.WarmUp.Schedule)
		}
	}
	return nil
}

// WarmUpDue says whether the rule's schedule has come round since its last warm-up began.
func (r *Rule) WarmUpDue(last time.Time) bool {
	return r.schedule != nil && r.schedule.Next(last).Before(time.Now())
}

// planValues settles which values unstale itself reads from the source, and which it writes.
func (s *Set) planValues(spec *v1alpha1.PolicySpec) {
	refreshes, writes := spec.Strategy.Type == v1alpha1.StrategyRefresh, false
	for _, rule := range s.rules {
		for _, key := range rule.templates {
			if key.Value != nil {
				key.Written = key.Value.Spec.Refresh != v1alpha1.RefreshNever && (refreshes || rule.WarmUp != nil)
				key.Fetched = key.Written || spec.Audit != nil
				writes = writes || key.Written
			}
		}
	}
	// unstale takes leases to write values. Every rule must then delete leases, since any may delete a key that another writes.
	for _, rule := range s.rules {
		rule.Leases = rule.Leases || writes
	}
}

// Fetches says whether the rule's changes can give a Refresh.
func (r *Rule) Fetches() bool {
	return slices.ContainsFunc(r.templates, func(key *Key) bool { return key.Fetched })
}

// Widened returns the rules that write whole rows of a table which has gained a column. Their stored values lack it.
func (s *Set) Widened(before, after []*row.Table) (widened []*Rule) {
	for _, rule := range s.rules {
		if !slices.ContainsFunc(rule.templates, func(key *Key) bool { return key.Written && key.Value.WholeRow() }) {
			continue
		}
		columns := map[row.TableName]int{}
		for _, table := range before {
			columns[table.TableName] = len(table.Columns)
		}
		grew := func(t *row.Table) bool { return 0 < columns[t.TableName] && columns[t.TableName] < len(t.Columns) }
		if slices.ContainsFunc(rule.among(after), grew) {
			widened = append(widened, rule)
		}
	}
	return widened
}

// TablesOfValue names the tables that the query of a key's value reads, if it has one.
func (r *Rule) TablesOfValue(key *Key) []row.TableName {
	if key.Value == nil || key.Value.Query == nil {
		return nil
	}
	return query.TablesOf(strings.Join(key.Value.Query.Texts, " ? "), query.Context{Database: r.database, Fold: r.fold})
}

// Test returns the rule's `when`, or nil.
func (r *Rule) Test() *expression.Expression { return r.when }

// holds says whether the key's content depends on a column. A whole row or a query may depend on any column, but that counts only
// if unstale writes or audits the value. Otherwise the columns that the policy names decide.
func (k *Key) holds(column string) bool {
	return k.Value != nil && (k.Fetched && (k.Value.WholeRow() || k.Value.Query != nil) || containsFold(k.Value.Mentions(), column))
}

func (r *Rule) checkValue(key *Key, table *row.Table) *problem.Problem {
	if key.Value == nil {
		return nil
	}
	if found := r.checkPresent(key.Value.Mentions(), table); found != nil {
		return found
	}
	if err := key.Value.Check(table); err != nil {
		return problem.Stalled(v1alpha1.ReasonInvalidRule, "rule %q: value %q does not fit the columns of %s: %w", r.Name, key, table.TableName, err)
	}
	if key.Written && !CanReadAgain(table) {
		return problem.Stalled(v1alpha1.ReasonColumnUnsupported,
			"rule %q: value %q is read again by its row's primary key, and %s has none, or one of a type such as FLOAT; add one, or list the key under keys",
			r.Name, key, table.TableName)
	}
	return nil
}

// CanReadAgain says whether the table has a primary key by which a row can be selected exactly.
func CanReadAgain(table *row.Table) bool {
	return len(table.PrimaryKey) > 0 && !slices.ContainsFunc(table.PrimaryKey, func(i int) bool { return table.Columns[i].Unfit != "" })
}

// Origin is where the value of a Refresh comes from.
type Origin struct {
	// Template indexes the rule's Templates.
	Template   int
	Table      row.TableName
	PrimaryKey []string
}

// OriginOf reads the Origin of a Refresh.
func OriginOf(r effect.Refresh) Origin {
	parts := effect.Parts(r.Origin)
	template, _ := strconv.Atoi(parts[0]) // AppendOrigin wrote it, in this process
	return Origin{Template: template, Table: row.TableName{Database: parts[1], Name: parts[2]}, PrimaryKey: parts[3:]}
}

// AppendOrigin makes the Origin of a Refresh. It reports false if the row lacks its primary key.
func AppendOrigin(arg []byte, template int, table *row.Table, values row.Row) ([]byte, bool) {
	arg = effect.AppendPart(effect.AppendPart(effect.AppendPart(arg, strconv.Itoa(template)), table.Database), table.Name)
	for _, column := range table.PrimaryKey {
		if values[column].State != row.Present {
			return arg, false
		}
		arg = effect.AppendPart(arg, values[column].Text)
	}
	return arg, true
}

// bindValue asks for what a value needs of a changed row. If the rule lists `columns`, it returns the columns that the value
// holds, since an update of those must count too.
func (b *Binding) bindValue(key *boundKey, listsColumns bool) (relevant []int) {
	if key.refreshable = key.Fetched && CanReadAgain(b.table); key.refreshable {
		for _, column := range b.table.PrimaryKey {
			b.needs[column], key.columns = row.Spell, append(key.columns, column)
		}
	}
	if !listsColumns {
		return nil
	}
	held := slices.DeleteFunc(append(b.table.Names(), key.Value.Mentions()...), func(name string) bool { return !key.holds(name) })
	return b.need(held, row.Compare)
}

// emitRefresh adds the keys of the rows that are not nil, each with the row to read it from. That goes for a deleted row
// too: by the time that the effect is carried out, the row may be back.
func (b *Binding) emitRefresh(rule *Rule, key *boundKey, before, after row.Row, out *effect.List) (failure error) {
	for _, values := range [...]row.Row{before, after} {
		if values == nil {
			continue
		}
		var err error
		var known bool
		b.newKey, err = key.renderer.Render(b.newKey, values)
		b.operand, known = AppendOrigin(b.operand[:0], slices.Index(rule.templates, key.Key), b.table, values)
		switch {
		case errors.Is(err, expression.ErrNull):
		case err != nil:
			failure = err
		case protected(b.set, b.newKey):
		case known:
			out.Add(effect.RefreshValue, rule.Index, b.newKey, b.operand)
		default:
			out.Add(effect.Delete, rule.Index, b.newKey, nil)
		}
	}
	return failure
}
