package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var reasonConstant = regexp.MustCompile(`\bReason\w+\s*= "(\w+)"`)

func TestEachReasonHasAnEntry(t *testing.T) {
	headings := strings.Join(heading.FindAllString(prose(t, docs+"/on-call/conditions.md"), -1), "\n")
	commands := prose(t, docs+"/reference/commands.md")
	files, err := filepath.Glob("../../api/v1alpha1/*.go")
	require.NoError(t, err)
	reasons := 0
	for _, file := range files {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, match := range reasonConstant.FindAllStringSubmatch(string(source), -1) {
			reasons++
			reason := match[1]
			if filepath.Base(file) == "finding_types.go" && strings.Contains(commands, "`"+reason+"`") {
				continue // no condition has a finding's reason
			}
			assert.True(t, regexp.MustCompile(`\b`+reason+`\b`).MatchString(headings), "%s needs a heading in docs/on-call/conditions.md", reason)
		}
	}
	require.NotZero(t, reasons)
}
