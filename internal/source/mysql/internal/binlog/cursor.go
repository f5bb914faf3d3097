package binlog

import (
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/gtid"
)

// Cursor tells how far the stream has come. It is valid inside any call of the Handler. Positions are built when asked
// for, so ask once a batch and not once a transaction.
type Cursor struct {
	server string
	// seen is after the latest event, done after the latest that left no transaction open.
	seen, done place
	// offsetsFrom and gtidsFrom come from the stream's conn.Plan. Where set, positions before them have no offset, or no GTIDs.
	offsetsFrom, gtidsFrom conn.Position

	// gtids holds the finished transactions, and is nil without GTIDs. text, unless empty, is its String.
	gtids *gtid.Set
	text  string
	open  gtid.ID

	rollbacks uint64

	askAgain, wake func()
}

type place struct {
	file   string
	offset uint64
	time   int64
	anchor conn.Anchor
}

// Done is the end of the last whole transaction: a place to resume at.
func (c *Cursor) Done() conn.Position {
	if c.gtids != nil && c.text == "" {
		c.text = c.gtids.String()
	}
	return c.position(c.done, c.text)
}

// Seen also counts the open transaction. It is for waiting on, never for resuming at.
func (c *Cursor) Seen() conn.Position {
	if c.gtids == nil || c.open.Number == 0 {
		return c.position(c.seen, c.Done().GTIDs)
	}
	return c.position(c.seen, c.gtids.With(c.open).String())
}

func (c *Cursor) position(at place, gtids string) conn.Position {
	p := conn.Position{Server: c.server, File: at.file, Offset: at.offset, GTIDs: gtids, Time: at.time, Anchor: at.anchor}
	switch {
	case c.offsetsFrom.File != "" && (p.File == "" || !p.Covers(c.offsetsFrom)):
		p.File, p.Offset, p.Anchor = "", 0, conn.Anchor{}
	case c.gtidsFrom.File != "" && !p.Covers(c.gtidsFrom):
		p.GTIDs = ""
	}
	return p
}

// finish counts all that was seen as done.
func (c *Cursor) finish() {
	if c.gtids != nil && c.open.Number != 0 {
		c.gtids.Add(c.open)
		c.text = ""
	}
	c.open.Number = 0
	c.done = c.seen
}

// AskAgain has the Handler asked anew which tables it wants.
func (c *Cursor) AskAgain() { c.askAgain() }

// Wake has the Handler's Idle called soon, even if the source sends nothing. Any goroutine may call it.
func (c *Cursor) Wake() { c.wake() }

// Time is Seen().Time, without the cost of a position.
func (c *Cursor) Time() int64 { return c.seen.time }

// Start is where the open transaction began, without the cost of GTIDs. It covers nothing while offsets are unknown.
func (c *Cursor) Start() conn.Position { return c.position(c.done, "") }

// InTransaction says that Seen is past Done.
func (c *Cursor) InTransaction() bool { return c.seen != c.done }

// Rollbacks rises whenever some rows that the Handler was given may have been undone.
func (c *Cursor) Rollbacks() uint64 { return c.rollbacks }
