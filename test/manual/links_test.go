package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	code        = regexp.MustCompile("(?ms)^```.*?^```$")
	link        = regexp.MustCompile(`\]\(([^):\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

func prose(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return code.ReplaceAllString(string(text), "")
}

// anchors are made from headings as GitHub makes them.
func anchors(t *testing.T, path string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(prose(t, path), -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

func TestEachLinkLeadsSomewhereAndEachPageIsLinkedTo(t *testing.T) {
	sources, err := filepath.Glob("../../*/*/README.md")
	require.NoError(t, err)
	sources = append(sources, "../../README.md", "../../CONTRIBUTING.md")
	for _, page := range pages(t) {
		sources = append(sources, filepath.Join(docs, page))
	}
	linked := map[string]bool{}
	for _, source := range sources {
		for _, match := range link.FindAllStringSubmatch(prose(t, source), -1) {
			file, anchor, _ := strings.Cut(match[1], "#")
			target := source
			if file != "" {
				target = filepath.Join(filepath.Dir(source), file)
				linked[target] = true
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which does not exist", source, match[1])
			} else if anchor != "" && !slices.Contains(anchors(t, target), anchor) {
				t.Errorf("%s links to %s, a heading that is not there", source, match[1])
			}
		}
	}
	for _, page := range pages(t) {
		assert.True(t, linked[filepath.Join(docs, page)], "no page links to %s", page)
	}
}
