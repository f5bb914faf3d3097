package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/unstale/unstale/internal/inspect/terminal"
)

// format is the -o flag.
type format string

const (
	formatText format = "text"
	formatJSON format = "json"
)

func (f *format) register(command *cobra.Command, flags *pflag.FlagSet) {
	*f = formatText
	flags.VarP(f, "output", "o", "text or json")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("output",
		cobra.FixedCompletions([]string{string(formatText), string(formatJSON)}, cobra.ShellCompDirectiveNoFileComp)))
}

func (f *format) String() string { return string(*f) }

func (f *format) Type() string { return "format" }

func (f *format) Set(text string) error {
	if *f = format(text); *f != formatText && *f != formatJSON {
		return errors.New("it must be text or json")
	}
	return nil
}

// print writes the value as JSON, or else what text writes, with its tabs lined up and safe for a terminal.
func (f *format) print(out io.Writer, value any, text func(io.Writer)) error {
	if *f == formatJSON {
		return printJSON(out, value, "  ")
	}
	var written, aligned strings.Builder
	text(&written)
	table := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, terminal.Prose(written.String()))
	if err := table.Flush(); err != nil {
		return err
	}
	_, err := io.WriteString(out, trailingSpace.ReplaceAllString(aligned.String(), ""))
	return err
}

// trailingSpace is what pads the cell before an empty one.
var trailingSpace = regexp.MustCompile(`(?m) +$`)

func printJSON(out io.Writer, value any, indent string) error {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", indent)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(out, terminal.JSON(encoded.String()))
	return err
}

// counted gives "1 key" or "2 keys".
func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// printNext is print for one of a series, whose JSON takes one line each.
func (f *format) printNext(out io.Writer, value any, text func(io.Writer)) error {
	if *f == formatJSON {
		return printJSON(out, value, "")
	}
	return f.print(out, value, text)
}
