package binlog

import (
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/gtid"
)

// This file lets a relay tell how its cursor moves, and lets a mirror of that cursor follow.

// Step is a cursor's move to an event, or past some transactions.
type Step struct {
	To Place
	// GTID is that of the event's transaction, or the first of Count that follow one another. Number 0 is none.
	GTID  gtid.ID
	Count uint64
	// Whole, where Count is 0 past a transaction, has all GTIDs up to there.
	Whole string
}

// NewMirror returns a cursor at the start of a stream, which only See and Pass move. askAgain and wake serve the methods of those names.
func NewMirror(info conn.Info, from conn.Position, plan conn.Plan, askAgain, wake func()) *Cursor {
	c := newCursor(info, from, plan)
	c.askAgain, c.wake = askAgain, wake
	return &c
}

// Plan is that of the cursor's stream, as if it were opened at Done.
func (c *Cursor) Plan() conn.Plan {
	plan := conn.Plan{GTIDs: new(gtid.Set), OffsetsFrom: c.offsetsFrom, GTIDsFrom: c.gtidsFrom}
	if c.gtids != nil {
		plan.GTIDs = c.gtids.With(gtid.ID{})
	}
	return plan
}

// Exact gives the place of Done, if both that and its GTIDs are known.
func (c *Cursor) Exact() (Place, bool) {
	at := c.position(c.done, "known")
	return c.done, at.File != "" && at.GTIDs != ""
}

// Seeing is the step to the latest event.
func (c *Cursor) Seeing() Step { return Step{To: c.seen, GTID: c.open} }

// Passed is the step that a call of Commit stands for.
func (c *Cursor) Passed() Step {
	switch {
	case c.gtids == nil:
		return Step{To: c.done}
	case c.ended.Number == 0:
		return Step{To: c.done, Whole: c.gtids.String()}
	}
	return Step{To: c.done, GTID: c.ended, Count: 1}
}

// See follows Seeing.
func (c *Cursor) See(s Step) { c.seen, c.open = s.To, s.GTID }

// Pass follows Passed, or several in one.
func (c *Cursor) Pass(s Step) (err error) {
	c.seen, c.done, c.open.Number, c.text = s.To, s.To, 0, ""
	switch {
	case c.gtids == nil:
	case s.Count == 0:
		c.gtids, err = gtid.Parse(s.Whole)
	default:
		for id, end := s.GTID, s.GTID.Number+s.Count; id.Number < end; id.Number++ {
			c.gtids.Add(id)
		}
	}
	return err
}

// Undo raises Rollbacks.
func (c *Cursor) Undo() { c.rollbacks++ }

// Extend makes s also pass the next step, if one step can say both.
func (s *Step) Extend(next Step) bool {
	following := s.GTID
	following.Number += s.Count
	switch {
	case next.Count == 0:
		*s = next
	case s.Count > 0 && next.GTID == following:
		s.To, s.Count = next.To, s.Count+next.Count
	default:
		return false
	}
	return true
}
