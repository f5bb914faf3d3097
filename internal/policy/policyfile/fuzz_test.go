package policyfile

import (
	"bytes"
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/unstale/unstale/api/v1alpha1"
)

// checkSyntax must accept what the YAML library does, and refuse the repeated keys that it refuses.
func FuzzDocuments(f *testing.F) {
	sample, err := os.ReadFile("../../../config/samples/shop.yaml")
	require.NoError(f, err)
	f.Add(sample)
	for _, text := range []string{
		"a: &a {x: 1}\nb: {<<: *a, x: 2}\n---\nc: [*a]", "a: 1\n'a': 2", "a: &a [*a]", "? [a]\n: 1\n? [b]\n: 2", "\xff\xfea\x00:\x00",
		`{"kind": "List", "items": [{"kind": "CacheConsistencyPolicy", "metadata": {"annotations": null}}, {"kind": "Secret", "data": {"a": "YQ=="}}, 7]}`,
	} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var library error
		for decoder := yaml.NewDecoder(bytes.NewReader(text)); library == nil; {
			library = decoder.Decode(new(any))
		}
		switch _, ours := checkSyntax(text); {
		case errors.Is(library, io.EOF) && ours != nil:
			// The library does not look at a value that a merge overrides.
			require.Contains(t, string(text), "<<", ours)
		case strings.Contains(library.Error(), "already defined at line"):
			require.Error(t, ours)
		}
		ReadAll([]string{StandardInput}, bytes.NewReader(text), "")
		if content, err := parseDocuments(text, policyKind); err == nil {
			content.requests()
			_ = admit(content.main.Object, policyKind, new(v1alpha1.CacheConsistencyPolicy))
		}
	})
}
