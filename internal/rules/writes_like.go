package rules

import "slices"

// WritesLike says whether unstale stores values of both rules under keys with the same literal text.
func (r *Rule) WritesLike(other *Rule) bool {
	return slices.ContainsFunc(r.templates, func(key *Key) bool {
		return key.Written && slices.ContainsFunc(other.templates, func(like *Key) bool {
			return like.Written && like.prefix == key.prefix && slices.Equal(like.Literals(), key.Literals())
		})
	})
}
