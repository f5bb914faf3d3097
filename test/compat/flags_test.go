package compat

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/unstale/unstale/test/testbed"
)

var (
	commandLine = regexp.MustCompile(`(?m)^  (\S+)`)
	flagLine    = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--\S+)(?: (\S+))?  .*?(?: \(default ("[^"]*"|[^ ]+)\))?$`)
)

func TestCommandsAndFlagsAreKept(t *testing.T) {
	t.Parallel()
	today := commands(t, testbed.Binary(t))
	eachRelease(t, func(t *testing.T, r release) { assertNoneLost(t, r.facts(t, "commands.txt").lostIn(today)) })
}

// commands describes a command and all below it, by their help.
func commands(t *testing.T, binary string, path ...string) facts {
	help := output(t, binary, append(slices.Clone(path), "--help")...)
	// Help does not say which flags are required, but completion offers just those for an empty word.
	required := output(t, binary, slices.Concat([]string{"__completeNoDesc"}, path, []string{""})...)
	found := describeCommand(strings.Join(append([]string{"unstale"}, path...), " "), help, required)

	_, listed, _ := strings.Cut(help, "\nAvailable Commands:\n")
	listed, _, _ = strings.Cut(listed, "\n\n")
	for _, match := range commandLine.FindAllStringSubmatch(listed, -1) {
		if name := match[1]; name == "help" || name == "completion" {
			found = append(found, "unstale "+name) // their flags are the library's
		} else {
			found = append(found, commands(t, binary, append(slices.Clone(path), name)...)...)
		}
	}
	return found
}

func describeCommand(command, help, required string) facts {
	found := facts{command}
	for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
		shorthand, name, kind, initial := match[1], match[2], cmp.Or(match[3], "bool"), cmp.Or(match[4], "none")
		if kind == "strings" && !strings.HasPrefix(initial, "[") {
			initial = "none" // a list's default is in brackets, so this is the wording of its description
		}
		flag := command + " " + name
		found = append(found, flag+": "+kind+", default "+initial)
		if shorthand != "" {
			found = append(found, flag+": also "+shorthand)
		}
		if !slices.Contains(strings.Fields(required), name) {
			found = append(found, flag+": optional")
		}
	}
	return found
}

func TestFlagsAreCompared(t *testing.T) {
	const helpAndRequired = `Flags:
  -f, --filename string   the policy
      --listen string     where to serve (default ":8080")
      --sample int        most keys
      --watch             show it again
Required: --filename`
	describe := func(text string) facts {
		help, required, _ := strings.Cut(text, "Required:")
		return describeCommand("run", help, required)
	}
	testEdits(t, helpAndRequired, []edit{
		{"a new flag", "Flags:", "Flags:\n      --quiet   say less", ""},
		{"a new shorthand", "    --watch", "-w, --watch", ""},
		{"other words", "where to serve", "the address", ""},
		{"a flag that becomes optional", "Required: --filename", "Required:", ""},
		{"a removed flag", "--watch", "--follow", "run --watch: bool"},
		{"a removed shorthand", "-f, ", "    ", "also -f"},
		{"another type", "sample int", "sample uint8", "run --sample: int"},
		{"another default", ":8080", ":80", `default ":8080"`},
		{"a first default", "most keys", "most keys (default 10)", "run --sample: int, default none"},
		{"a flag that becomes required", "Required:", "Required: --listen", "run --listen: optional"},
	}, func(_ *testing.T, before, after string) []string { return describe(before).lostIn(describe(after)) })
}
