package spelling_test

import (
	"encoding/binary"
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/source/mysql/internal/spelling"
)

// doubling is an array of arrays whose two members are the same bytes, so that its text doubles with each level.
func doubling(levels int) []byte {
	const smallArray, headerSize = 2, 10
	array := []byte{0, 0, 4, 0}
	for range levels {
		header := binary.LittleEndian.AppendUint16([]byte{2, 0}, uint16(headerSize+len(array)))
		array = slices.Concat(header, []byte{smallArray, headerSize, 0, smallArray, headerSize, 0}, array)
	}
	return append([]byte{smallArray}, array...)
}

func TestJSONThatSharesItsValuesIsBounded(t *testing.T) {
	text, ok := spelling.JSON(nil, doubling(2))
	require.True(t, ok)
	require.Equal(t, "[[[], []], [[], []]]", string(text))

	_, ok = spelling.JSON(nil, doubling(20))
	require.False(t, ok)
}

func FuzzJSON(f *testing.F) {
	f.Add(doubling(3))
	f.Add([]byte("\x00\x01\x00\x0f\x00\x0b\x00\x01\x00\x0c\x0c\x00k\x01v"))
	f.Add([]byte("\x0f\xf6\x04\x03\x01\x81\x05"))
	f.Add([]byte("\x0f\x0c\x08\x00\x00\x00\x00\x00\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, stored []byte) {
		text, ok := spelling.JSON(nil, stored)
		require.True(t, !ok || json.Valid(text), "%q", text)
		require.Less(t, len(text), 2048+32*len(stored))
	})
}
