package expression

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
)

// planner serves all expressions. A cel.Program has a table of every function to itself, of about 35 KiB.
var planner = sync.OnceValues(func() (interpreter.Interpreter, error) {
	env, err := environment()
	if err != nil {
		return nil, err
	}
	dispatcher := interpreter.NewDispatcher()
	for _, function := range env.Functions() {
		overloads, err := function.Bindings()
		if err != nil {
			return nil, err
		}
		for _, overload := range overloads {
			if err := dispatcher.Add(guarded(overload)); err != nil {
				return nil, err
			}
		}
	}
	adapter, provider := env.CELTypeAdapter(), env.CELTypeProvider()
	return interpreter.NewInterpreter(dispatcher, env.Container, provider, adapter, interpreter.NewAttributeFactory(env.Container, adapter, provider)), nil
})

// plan rewrites a tree for evaluation, and makes its program.
func (e *Expression) plan(root ast.Expr) (interpreter.InterpretableV2, error) {
	shared, err := planner()
	if err != nil {
		return nil, err
	}
	options := []interpreter.PlannerOption{interpreter.Optimize(), interpreter.CompileRegexConstants(interpreter.MatchesRegexOptimization)}
	applySQLSemantics(root, !e.isTest && !e.isDocument)
	// What a constant costs counts towards the weight of its policy.
	if canGrow(root) || len(e.columns) == 0 {
		weighContainers(root)
		options = append(options, interpreter.CostObserver(interpreter.CostTrackerFactory(newCostTracker)))
	}
	return shared.NewInterpretable(ast.NewAST(root, nil), options...)
}

func newCostTracker() (*interpreter.CostTracker, error) {
	return interpreter.NewCostTracker(costBySize{}, interpreter.CostTrackerLimit(MaxCost))
}

// canGrow says whether the work can be out of proportion to the row. Counting cost is slow, so only then is it counted.
func canGrow(root ast.Expr) (grows bool) {
	visit(root, func(e ast.Expr) {
		grows = grows || e.Kind() == ast.ComprehensionKind ||
			slices.Contains([]string{"replace", "join", "hex", "base64", "base64url", "base64.encode", "strings.quote"}, e.AsCall().FunctionName())
	})
	return grows
}

// run evaluates the program for the evaluator's variables.
func (v *Evaluator) run() ref.Val {
	frame, err := interpreter.NewExecutionFrame(&v.variables)
	if err != nil {
		return types.WrapErr(err)
	}
	defer frame.Close()
	counted, ok := v.expression.program.(*interpreter.ObservableInterpretable)
	if !ok {
		return v.expression.program.Exec(frame)
	}
	return counted.ObserveExec(frame, func(state any) {
		if tracker, ok := state.(*interpreter.CostTracker); ok {
			v.cost = int(tracker.ActualCost())
		}
	})
}

// halt ends an evaluation by a panic, as CEL does at the cost limit. Not every method of a value can return an error.
func halt(limit error) { panic(limit) }

// recovered is deferred around all that touches CEL's values.
func recovered(err *error) {
	switch cause := recover().(type) {
	case nil:
	case interpreter.EvalCancelledError:
		*err = ErrCost
	case error:
		*err = cause
	default:
		*err = fmt.Errorf("internal error: %v", cause)
	}
}

// LimitIn returns the limit that an evaluation passed, or nil. Its text holds no row values.
func LimitIn(err error) error {
	for _, limit := range []error{ErrCost, ErrSize, ErrItems} {
		if errors.Is(err, limit) {
			return limit
		}
	}
	return nil
}
