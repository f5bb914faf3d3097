package fanout

import (
	"github.com/unstale/unstale/internal/cache"
	"github.com/unstale/unstale/internal/rules/effect"
)

// tagsPerStep is how many tag sets are scanned at once, which bounds the members that are held in memory.
const tagsPerStep = 64

// members returns the deletes that replies about tag sets call for, and the scans that are to go on.
//
// Members are never removed from a tag set. So a second delete, a replay and the next leader all find what the first delete
// found, and a reader that tags a key just as it is deleted does not lose the tag.
func (f *Fanout) members(replies []cache.Reply) (deletes, scans []effect.Effect) {
	for _, reply := range replies {
		tag := reply.Effects[0]
		if tag.Verb != effect.DeleteTagged {
			continue
		}
		cursor, members := reply.Members()
		for _, member := range members {
			if !f.set.Protected(member) && !f.mustStay(member) {
				deletes = append(deletes, effect.Effect{Verb: effect.Delete, Rule: tag.Rule, Key: member})
			}
		}
		if cursor != effect.FirstCursor {
			scans = append(scans, from(cursor, tag))
		}
	}
	return deletes, scans
}

func from(cursor string, tag effect.Effect) effect.Effect {
	_, members := tag.TagScan()
	tag.Arg = effect.TagArg(cursor, members)
	return tag
}
