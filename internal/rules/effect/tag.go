package effect

import "strings"

// FirstCursor is where the scan of a tag set begins, and what Redis answers when it has ended.
const FirstCursor = "0"

// TagArg is the Arg of a DeleteTagged.
func TagArg(cursor, members string) string { return cursor + " " + members }

// TagScan returns how far a DeleteTagged has come through its set, and the glob that members must fit.
func (e Effect) TagScan() (cursor, members string) {
	cursor, members, _ = strings.Cut(e.Arg, " ")
	return cursor, members
}
