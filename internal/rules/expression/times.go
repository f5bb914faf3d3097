package expression

import (
	"fmt"
	"strconv"
	"sync"
	"time"
	_ "time/tzdata" // a rule must give the same keys on a machine that has no zone files

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"github.com/unstale/unstale/internal/rules/pattern"
)

// directive is one of strftime's.
type directive struct {
	format func(time.Time) string
	shape  pattern.Shape
}

func layout(text string, shape pattern.Shape) directive {
	return directive{func(t time.Time) string { return t.Format(text) }, shape}
}

func padded(width int, number func(time.Time) int) directive {
	return directive{func(t time.Time) string { return fmt.Sprintf("%0*d", width, number(t)) }, pattern.Digits(width)}
}

// A zone can carry 9999-12-31 into a year of five digits.
var year = pattern.Integer{Max: 10000, Width: 4}

var directives = map[byte]directive{
	'Y': layout("2006", year),
	'y': layout("06", pattern.Digits(2)),
	'm': layout("01", pattern.Digits(2)),
	'd': layout("02", pattern.Digits(2)),
	'j': layout("002", pattern.Digits(3)),
	'H': layout("15", pattern.Digits(2)),
	'M': layout("04", pattern.Digits(2)),
	'S': layout("05", pattern.Digits(2)),
	'b': layout("Jan", pattern.Run{Alphabet: alphanumeric, Min: 3, Max: 3}),
	'a': layout("Mon", pattern.Run{Alphabet: alphanumeric, Min: 3, Max: 3}),
	'z': layout("-0700", pattern.Sequence{pattern.Run{Alphabet: "+-", Min: 1, Max: 1}, pattern.Digits(4)}),
	'L': padded(3, func(t time.Time) int { return t.Nanosecond() / 1e6 }),
	'f': padded(6, func(t time.Time) int { return t.Nanosecond() / 1e3 }),
	'V': padded(2, func(t time.Time) int { _, week := t.ISOWeek(); return week }),
	'G': {func(t time.Time) string { isoYear, _ := t.ISOWeek(); return fmt.Sprintf("%04d", isoYear) }, year},
	's': {func(t time.Time) string { return strconv.FormatInt(t.Unix(), 10) }, pattern.AnyInteger},
	'%': verbatim("%"),
}

func verbatim(text string) directive {
	return directive{func(time.Time) string { return text }, pattern.Framing(text)}
}

func parseFormat(format string) ([]directive, error) {
	var parts []directive
	for i := 0; i < len(format); i++ {
		part := verbatim(format[i : i+1])
		if format[i] == '%' {
			var known bool
			if i++; i < len(format) {
				part, known = directives[format[i]]
			}
			if !known {
				return nil, fmt.Errorf("time format %q needs one of Y y m d j H M S L f b a z G V s %% after each %%", format)
			}
		}
		parts = append(parts, part)
	}
	return parts, nil
}

func formatTime(args []ref.Val) (ref.Val, error) {
	moment := args[0].(types.Timestamp).UTC()
	if len(args) > 2 {
		location, err := zone(string(args[2].(types.String)))
		if err != nil {
			return nil, err
		}
		moment = moment.In(location)
	}
	parts, err := parseFormat(string(args[1].(types.String)))
	var text []byte
	for _, part := range parts {
		text = append(text, part.format(moment)...)
	}
	return types.String(text), err
}

// fromZone reads a DATETIME as the time on the clocks of a zone.
func fromZone(args []ref.Val) (ref.Val, error) {
	location, err := zone(string(args[1].(types.String)))
	if err != nil {
		return nil, err
	}
	t := args[0].(types.Timestamp).UTC()
	return types.Timestamp{Time: time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), location).UTC()}, nil
}

func unixSeconds(args []ref.Val) (ref.Val, error) {
	return types.Int(args[0].(types.Timestamp).Unix()), nil
}

func unixMilliseconds(args []ref.Val) (ref.Val, error) {
	return types.Int(args[0].(types.Timestamp).UnixMilli()), nil
}

// zones keeps loaded zones by name, of which the database has some hundreds.
var zones sync.Map

func zone(name string) (*time.Location, error) {
	if known, ok := zones.Load(name); ok {
		return known.(*time.Location), nil
	}
	if offset, err := time.Parse("-07:00", name); err == nil {
		_, seconds := offset.Zone()
		return time.FixedZone(name, seconds), nil
	}
	location, err := time.LoadLocation(name)
	if err != nil || location == time.Local {
		return nil, fmt.Errorf("unknown time zone %q; give a name such as Europe/Paris, or an offset such as +08:00", name)
	}
	zones.Store(name, location)
	return location, nil
}

// checkConstants refuses a misspelt format or zone, which would otherwise fail on every row.
func checkConstants(root ast.Expr) (err error) {
	visit(root, func(e ast.Expr) {
		name := e.AsCall().FunctionName()
		for i, arg := range e.AsCall().Args() {
			switch text, constant := arg.AsLiteral().(types.String); {
			case !constant || err != nil:
			case name == "formatTime" && i == 1:
				_, err = parseFormat(string(text))
			case name == "formatTime" && i == 2, name == "fromZone" && i == 1:
				_, err = zone(string(text))
			}
		}
	})
	return err
}
