package gtid

import (
	"testing"

	"github.com/stretchr/testify/require"
)

const fuzzedUUID = "3e11fa47-71ca-11e1-9e33-c80aa9429562"

func FuzzSet(f *testing.F) {
	for _, text := range []string{"", "0-1-5,1-2-3", fuzzedUUID + ":1-5:7", fuzzedUUID + ":1:tag:2-9223372036854775806", fuzzedUUID + ":a:b"} {
		var encoded []byte
		if set, err := Parse(text); err == nil {
			encoded = set.Encode()
		}
		f.Add(text, encoded, uint64(6), "tag")
		f.Add(text, encoded, uint64(1<<63-1), "")
	}
	f.Fuzz(func(t *testing.T, text string, encoded []byte, number uint64, tag string) {
		set, err := Parse(text)
		if err != nil {
			set = &Set{}
		} else {
			again, err := Parse(set.String())
			require.NoError(t, err)
			require.Equal(t, set.String(), again.String())
		}
		_ = set.AddEncoded(encoded)
		for _, id := range []ID{{Tag: tag, Number: number}, {Tag: tag, Number: number + 1}, {MariaDB: true, Number: number}} {
			before := set.With(ID{})
			set.Add(id)
			set.Contains(before)
			set.Descends(before)
		}
		set.Encode()
		_ = set.String()
	})
}
