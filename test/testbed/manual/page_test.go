package manual

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestABlockIsSplitAtItsPrompts(t *testing.T) {
	block := Block{Text: "$ one \\\n  more\nshown\n$ cat >f <<'END'\n$ kept\nEND\n$ last\na\nb\n"}
	assert.Equal(t, []Step{{"one \\\n  more\n", "shown\n"}, {"cat >f <<'END'\n$ kept\nEND\n", ""}, {"last\n", "a\nb\n"}}, block.Steps())
}

func TestOutputMustBeAsShownButForWhatVaries(t *testing.T) {
	step := Step{Shown: "product  3 stale, lag 1.2s\n...\ndone\n"}
	assert.True(t, step.Fits("product 3 stale, lag 1m0s\nother\nlines\ndone"))
	assert.False(t, step.Fits("product 4 stale, lag 1.2s\ndone"))
	assert.False(t, step.Fits("product 3 stale, lag 1.2s\ndone\nand an error"))
	assert.False(t, Step{}.Fits("a warning"))
}
