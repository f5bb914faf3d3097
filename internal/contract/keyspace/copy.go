package keyspace

import (
	"strconv"
	"strings"
)

// CopyPrefix starts the name of every copy of a hot key.
const CopyPrefix = Prefix + "copy:"

// copyStride is Slots over the golden ratio. Steps of that size spread evenly however many are taken, so a copy keeps
// its name when the number of copies changes.
const copyStride = 10125

// Copy names the nth copy of key. A rule with N copies has those from 1 to N, beside the key itself. A copy is filled
// from the source like any key, under a lease of its own, and never from another copy.
func Copy(key string, n int) string {
	return CopyPrefix + strconv.Itoa(n) + ":{" + TagFor((Slot(key)+n*copyStride)%Slots) + "}:" + key
}

// Original returns the key of which name is a copy. Any other name is returned as it is.
func Original(name string) string {
	rest, isCopy := strings.CutPrefix(name, CopyPrefix)
	if !isCopy {
		return name
	}
	number, _, _ := strings.Cut(rest, ":")
	_, key, _ := strings.Cut(rest, "}:")
	if n, err := strconv.ParseUint(number, 10, 16); err != nil || name != Copy(key, int(n)) {
		return name
	}
	return key
}
