package effect_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/rules/effect"
)

func TestStoredVerbNames(t *testing.T) {
	for name, want := range map[string]effect.Verb{
		"delete": effect.Delete, "deleteLeased": effect.DeleteLeased, "deleteField": effect.DeleteField,
		"deleteTagged": effect.DeleteTagged, "raiseCounter": effect.RaiseCounter, "publish": effect.Publish,
	} {
		verb, ok := effect.VerbNamed(name)
		require.True(t, ok, name)
		require.Equal(t, want, verb)
	}
	for _, name := range []string{"", "lookUp", "deletePrefix"} {
		_, ok := effect.VerbNamed(name)
		require.False(t, ok, name)
	}
}
