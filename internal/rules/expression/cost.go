package expression

import (
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

const (
	// weighed passes a value on, at a cost that goes by its deepSize.
	weighed = "@weighed"
	// itemSize is about what an item of a list takes in memory, beside its text.
	itemSize = 32
	// maxMade is the most bytes that an evaluation with a cost can afford to make.
	maxMade = 10 * MaxCost
)

type costBySize struct{}

func (costBySize) CallCost(function, _ string, args []ref.Val, result ref.Val) *uint64 {
	if function == weighed {
		return new(uint64(deepSize(result, itemSize*maxMade) / (10 * itemSize)))
	}
	total := sizeOf(result)
	for _, arg := range args {
		total += sizeOf(arg)
	}
	return new(uint64(1 + total/10))
}

func sizeOf(v ref.Val) int {
	switch v := v.(type) {
	case types.String:
		return len(v)
	case *jsonObject:
		return v.count()
	case traits.Sizer:
		size, _ := v.Size().(types.Int)
		return int(size)
	}
	return 0
}

// deepSize is about how many bytes a value has when it is written out. It stops counting soon after limit.
func deepSize(v ref.Val, limit int) (size int) {
	switch v := v.(type) {
	case *jsonObject:
		return len(v.text)
	case *jsonArray:
		return len(v.text)
	case *types.Optional:
		if v.HasValue() {
			return deepSize(v.GetValue(), limit)
		}
	case traits.Iterable:
		members, isMap := v.(traits.Mapper)
		for each := v.Iterator(); size <= limit && each.HasNext() == types.True; {
			item := each.Next()
			if size += itemSize + deepSize(item, limit-size); isMap {
				size += deepSize(members.Get(item), limit-size)
			}
		}
		return size
	}
	return sizeOf(v)
}

// weighContainers makes lists and maps cost what they hold. [x, x] is cheap to make, yet a loop of it doubles the work of
// whatever reads the result.
func weighContainers(root ast.Expr) {
	// A loop's result is as large as the items that were added to it, and those have been weighed.
	accumulates := map[int64]bool{}
	visit(root, func(e ast.Expr) {
		if loop := e.AsComprehension(); e.Kind() == ast.ComprehensionKind && !isBinding(loop) {
			for _, step := range append([]ast.Expr{loop.LoopStep()}, choicesOf(loop.LoopStep())...) {
				accumulates[step.ID()] = true
			}
		}
	})
	visit(root, func(e ast.Expr) {
		if !isFlat(e) || e.AsCall().FunctionName() == ownPrefix+operators.Add && !accumulates[e.ID()] {
			wrap(e, weighed)
		}
	})
	renumber(root)
}

// guards refuse a call that would take too much memory. Its cost is counted only once it has returned, if at all.
var guards = map[string]func(args []ref.Val) error{
	"replace": func(args []ref.Val) error {
		if len(args) < 3 {
			return nil
		}
		count := strings.Count(textIn(args[0]), textIn(args[1]))
		return beyond(atMost(count, args[3:])*len(textIn(args[2])), maxMade, ErrCost)
	},
	"join": func(args []ref.Val) error {
		separators := sizeOf(args[0]) * len(textIn(args[len(args)-1]))
		return beyond(separators+deepSize(args[0], itemSize*maxMade), itemSize*maxMade, ErrCost)
	},
	"split": func(args []ref.Val) error {
		if len(args) < 2 {
			return nil
		}
		return beyond(atMost(strings.Count(textIn(args[0]), textIn(args[1])), args[2:]), MaxItems, ErrItems)
	},
	"format":      writesOut,
	"json.encode": writesOut,
	"formatTime": func(args []ref.Val) error {
		return beyond(len(textIn(args[min(1, len(args)-1)])), MaxLength, ErrCost)
	},
	"matches": func(args []ref.Val) error {
		return beyond(RegexpWeight(textIn(args[len(args)-1])), MaxRegexpWeight, ErrCost)
	},
}

func writesOut(args []ref.Val) error {
	return beyond(deepSize(args[len(args)-1], maxMade), maxMade, ErrCost)
}

func beyond(size, limit int, err error) error {
	if size > limit {
		return err
	}
	return nil
}

func textIn(v ref.Val) string {
	text, _ := v.(types.String)
	return string(text)
}

// atMost applies a function's optional last argument, of which a negative one means no limit.
func atMost(count int, optional []ref.Val) int {
	for _, arg := range optional {
		if limit, ok := arg.(types.Int); ok && limit >= 0 {
			count = min(count, int(limit))
		}
	}
	return count
}

// guarded puts the function's guard, if it has one, before it.
func guarded(plain *functions.Overload) *functions.Overload {
	guard, ok := guards[plain.Operator]
	if !ok {
		return plain
	}
	return &functions.Overload{Operator: plain.Operator, OperandTrait: plain.OperandTrait, Function: func(args ...ref.Val) ref.Val {
		if len(args) > 0 {
			if err := guard(args); err != nil {
				halt(err)
			}
		}
		switch {
		case len(args) == 1 && plain.Unary != nil:
			return plain.Unary(args[0])
		case len(args) == 2 && plain.Binary != nil:
			return plain.Binary(args[0], args[1])
		case plain.Function != nil:
			return plain.Function(args...)
		}
		return types.NoSuchOverloadErr()
	}}
}
