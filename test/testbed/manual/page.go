// Package manual runs the pages of the manual as their reader would. CONTRIBUTING.md says how to write such a page.
package manual

import (
	"os"
	"regexp"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/testbed"
)

var (
	fenced  = regexp.MustCompile("(?ms)^```([^\n]*)\n(.*?)^```$")
	heredoc = regexp.MustCompile(`<<-?\s*['"]?(\w+)['"]?`)
)

// Block is a fenced block of a page. For "```yaml file=shop.yaml", Language is yaml and Option is file=shop.yaml.
type Block struct{ Language, Option, Text string }

// Blocks reads the fenced blocks of a page, in order.
func Blocks(t testbed.T, path string) (blocks []Block) {
	t.Helper()
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	for _, match := range fenced.FindAllStringSubmatch(string(page), -1) {
		language, option, _ := strings.Cut(match[1], " ")
		blocks = append(blocks, Block{language, option, match[2]})
	}
	return blocks
}

// Step is a command of a console block, and the output that the page shows for it.
type Step struct{ Command, Shown string }

// Steps splits a console block at its prompts. A command goes on after a backslash, and to the end of a here-document.
func (b Block) Steps() (steps []Step) {
	var continued bool
	var end string
	for line := range strings.Lines(b.Text) {
		bare := strings.TrimRight(line, "\n")
		command, prompted := strings.CutPrefix(line, "$ ")
		switch {
		case end != "":
			steps[len(steps)-1].Command += line
			if bare == end {
				end = ""
			}
			continue
		case continued:
			steps[len(steps)-1].Command += line
		case prompted || len(steps) == 0:
			steps = append(steps, Step{Command: command})
		default:
			steps[len(steps)-1].Shown += line
			continue
		}
		continued = strings.HasSuffix(bare, `\`)
		if match := heredoc.FindStringSubmatch(line); match != nil {
			end = match[1]
		}
	}
	return steps
}

// varying finds what differs from run to run: times, durations, and ports that the system chose.
var varying = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-][\d:]+)|\b([\d.]+(h|ms|µs|m|s))+\b|127\.0\.0\.1:\d{5}\b`)

// Fits is true if the output is the one shown, but for spacing and what varies. In the page, ... stands for any text.
func (s Step) Fits(output string) bool {
	plain := func(text string) string {
		return strings.Join(strings.Fields(varying.ReplaceAllString(text, "_")), " ")
	}
	pieces := strings.Split(s.Shown, "...")
	for i, piece := range pieces {
		pieces[i] = regexp.QuoteMeta(plain(piece))
	}
	return regexp.MustCompile("^" + strings.Join(pieces, ".*") + "$").MatchString(plain(output))
}
