package keyspace

import "strings"

// LeasePrefix starts the name of every lease.
const LeasePrefix = Prefix + "lease:"

// Lease names the sibling key that a reader holds while it fills key. Both are in one slot, and the key can be read
// back from the name: it is all that follows the first "}:".
func Lease(key string) string {
	tag, tagged := hashTag(key)
	if !tagged {
		tag = key
		if key == "" || strings.Contains(key, "}") {
			tag = TagFor(Slot(key))
		}
	}
	return LeasePrefix + "{" + tag + "}:" + key
}

// LeasedKey is the inverse of Lease.
func LeasedKey(lease string) (key string, ok bool) {
	_, key, _ = strings.Cut(lease, "}:")
	return key, lease == Lease(key)
}
