package wire

import "sync"

// fullChunk holds frames up to MaxPart, and the one that passed that.
type fullChunk [2*MaxPart + 4<<10]byte

var fullChunks = sync.Pool{New: func() any { return new(fullChunk) }}

func newChunk(size int) []byte {
	if size < MaxPart/4 || size > len(fullChunk{}) {
		return make([]byte, size)
	}
	return fullChunks.Get().(*fullChunk)[:size]
}

// Recycle takes back a chunk to which nothing points any more.
func Recycle(chunk []byte) {
	if cap(chunk) == len(fullChunk{}) {
		fullChunks.Put((*fullChunk)(chunk[:cap(chunk)]))
	}
}
