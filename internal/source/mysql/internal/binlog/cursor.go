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
	seen, done Place
	// offsetsFrom and gtidsFrom come from the stream's conn.Plan. Where set, positions before them have no offset, or no GTIDs.
	offsetsFrom, gtidsFrom conn.Position

	// gtids holds the finished transactions, and is nil without GTIDs. text, unless empty, is its String.
	gtids *gtid.Set
	text  string
	open  gtid.ID
	// ended is the transaction that done has last passed. irregular says that gtids has changed in another way since.
	ended     gtid.ID
	irregular bool

	rollbacks uint64

	askAgain, wake func()
}

// Place is a point of the binlog, without its GTIDs.
type Place struct {
	File   string
	Offset uint64
	Time   int64
	Anchor conn.Anchor
}

func newCursor(info conn.Info, from conn.Position, plan conn.Plan) Cursor {
	c := Cursor{server: info.ID, seen: Place{File: from.File, Offset: from.Offset, Time: from.Time, Anchor: from.Anchor}}
	if plan.OffsetsFrom.File != "" {
		c.seen = Place{Time: from.Time}
	}
	c.Replan(info, plan)
	c.finish()
	return c
}

// Replan is for a stream that is opened again at Done.
func (c *Cursor) Replan(info conn.Info, plan conn.Plan) {
	if c.gtids, c.text = nil, ""; info.GTIDs {
		c.gtids = plan.GTIDs
	}
	c.offsetsFrom, c.gtidsFrom = plan.OffsetsFrom, plan.GTIDsFrom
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

func (c *Cursor) position(at Place, gtids string) conn.Position {
	p := conn.Position{Server: c.server, File: at.File, Offset: at.Offset, GTIDs: gtids, Time: at.Time, Anchor: at.Anchor}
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
	if c.ended = c.open; c.irregular {
		c.ended.Number, c.irregular = 0, false
	}
	c.open.Number = 0
	c.done = c.seen
}

// AskAgain has the Handler asked anew which tables it wants.
func (c *Cursor) AskAgain() { c.askAgain() }

// Wake has the Handler's Idle called soon, even if the source sends nothing. Any goroutine may call it.
func (c *Cursor) Wake() { c.wake() }

// Time is Seen().Time, without the cost of a position.
func (c *Cursor) Time() int64 { return c.seen.Time }

// Start is where the open transaction began, without the cost of GTIDs. It covers nothing while offsets are unknown.
func (c *Cursor) Start() conn.Position { return c.position(c.done, "") }

// InTransaction says that Seen is past Done.
func (c *Cursor) InTransaction() bool { return c.seen != c.done }

// Rollbacks rises whenever some rows that the Handler was given may have been undone.
func (c *Cursor) Rollbacks() uint64 { return c.rollbacks }
