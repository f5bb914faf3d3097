// Package lua holds the scripts of the lease protocol. The Spring and Django clients are built with the same files.
package lua

import _ "embed" // for the scripts

// Each file begins by stating its keys, arguments and reply.
var (
	//go:embed claim.lua
	Claim string
	//go:embed store.lua
	Store string
	//go:embed store_absent.lua
	StoreAbsent string
	//go:embed renew.lua
	Renew string
	//go:embed release.lua
	Release string
)
