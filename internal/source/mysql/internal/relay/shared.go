package relay

import (
	"github.com/unstale/unstale/internal/source/mysql/internal/binlog"
	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
)

// sharedStream is the sink that fills the ring.
type sharedStream struct {
	hub    *Hub
	cursor *binlog.Cursor
	// ready is called once the stream knows its place, from which on the ring is filled.
	ready func()
	done  binlog.Place

	// touched lists the databases with rows that are not yet published, and everyone says that all members must look.
	touched   map[string]bool
	lastTable *rowimage.TableMap
	everyone  bool
	// midTransaction keeps both past a publish, since the same members wait for the commit.
	midTransaction bool
}

func (s *sharedStream) begin(c *binlog.Cursor)        { s.cursor = c }
func (s *sharedStream) wants(*rowimage.TableMap) bool { return true }

func (s *sharedStream) take(r *record) error {
	if s.ready != nil {
		if _, exact := s.cursor.Exact(); !exact || !r.isCommit() {
			return nil
		}
		s.ready()
		s.ready = nil
	}
	if s.hub.ring.add(r, s.done) {
		s.everyone = true
		s.publish()
	}
	switch s.midTransaction = !r.isCommit(); {
	case r.isCommit():
		s.done = r.step.To
	case r.table == nil:
		s.everyone = true
	case r.table != s.lastTable:
		s.touched[s.hub.dialect.Fold(r.table.TableName).Database], s.lastTable = true, r.table
	}
	return nil
}

func (s *sharedStream) idle() error {
	s.publish()
	return nil
}

// publish wakes only the members that a change concerns. The others learn the new position with their next heartbeat.
func (s *sharedStream) publish() {
	s.hub.ring.publish()
	s.hub.feeds.each(func(f *feed) {
		if s.everyone || f.isConcerned(s.touched) {
			f.woken.Raise()
		}
	})
	if !s.midTransaction {
		clear(s.touched)
		s.everyone, s.lastTable = false, nil
	}
}
