package testbed

import (
	"os"

	"github.com/stretchr/testify/require"
)

// ReadFile returns a file's text.
func ReadFile(t T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}
