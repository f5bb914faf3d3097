package progress

import (
	"sync/atomic"

	"github.com/unstale/unstale/internal/source"
)

// Positions are three points in the source's log: saved is behind settled, which is behind sent. The stream moves the
// last two. They are safe for concurrent use, once Resume has set them.
type Positions struct {
	// sent covers every change whose first effects have been sent, or are being sent.
	sent atomic.Pointer[source.Position]
	// settled is the point up to which every change has had its last effect, or has left its master in debt (marked for repair).
	settled atomic.Pointer[source.Bookmark]
	// saved is the last bookmark that every master has stored. Until the first such save it is where the stream began, and a
	// master that was unreachable then may hold an older checkpoint.
	saved atomic.Pointer[source.Bookmark]
}

// Sending notes that the first effects of all changes up to the position are about to be sent.
func (p *Positions) Sending(through source.Position) { p.sent.Store(&through) }

// Settle notes that all changes up to the bookmark have had their last effect, or have left a master in debt.
func (p *Positions) Settle(through source.Bookmark) { p.settled.Store(&through) }

// Settled returns what Settle last noted.
func (p *Positions) Settled() source.Bookmark { return *p.settled.Load() }

// Saved returns the position of the checkpoint.
func (p *Positions) Saved() source.Position { return p.saved.Load().Position }
