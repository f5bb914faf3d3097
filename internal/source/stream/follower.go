package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/broker"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/stream/internal/change"
)

// follower is one call of Follow. It is the watcher's source.Cursor, and the format's change.Sink.
type follower struct {
	source  *Source
	ctx     context.Context
	watcher source.Watcher
	format  change.Format

	// at is the position before the batch that is being read, of which done is the last whole message.
	at        position
	partition string
	done      *broker.Message
	// current is the latest change, and gtid that of the latest in the batch that had one.
	current change.Change
	gtid    []byte
	// reached is the latest time up to which the batch shows that the publisher has come.
	reached int64

	known    *definitions
	routes   map[row.TableName]*route
	rereader rereader
}

func (s *Source) newFollower(ctx context.Context, at position, known *definitions, w source.Watcher) *follower {
	f := &follower{source: s, ctx: ctx, watcher: w, format: s.newFormat(), at: at, known: known, routes: map[row.TableName]*route{}}
	f.at.Cursors, f.at.gtids = broker.Cursors{}, map[string]string{}
	maps.Copy(f.at.Cursors, at.Cursors)
	return f
}

// Follow reads every partition, in no order among them. It fails at a gap, which Resume then finds too.
func (s *Source) Follow(ctx context.Context, from source.Bookmark, w source.Watcher) error {
	at := from.Position.(position)
	reader := broker.NewFollower(s.topic, at.Cursors)
	s.mu.Lock()
	if s.live == nil {
		s.partitions.begin(at)
		s.epoch, s.live = at.Epoch, reader
	}
	s.mu.Unlock()

	known, err := s.fit(ctx, w, from.Schema.(*definitions))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	f := s.newFollower(ctx, at, known, w)
	defer f.rereader.running.Wait()
	defer cancel()
	w.Begin(f)
	if err := cmp.Or(w.Commit(), w.Idle()); err != nil {
		return err
	}
	err = reader.Run(ctx, func(b broker.Batch, more bool) error {
		if err := f.read(b); err != nil {
			return err
		}
		if f.reached != 0 {
			s.heartbeat.note(time.UnixMilli(f.reached), time.Now())
		}
		if f.reached = 0; more {
			return nil
		}
		return w.Idle()
	})
	if gap := broker.AsGap(err); gap != nil {
		return problem.Passing(v1alpha1.ReasonSourceUnreachable, "%w; connecting again", gap)
	}
	return err
}

func (f *follower) read(b broker.Batch) error {
	if b.Partition == "" {
		return f.upkeep()
	}
	f.partition, f.at.Cursors[b.Partition] = b.Partition, b.After
	f.rereader.sinceBatch = false
	if b.Hole {
		if err := f.report(source.UnknownRows{Cause: (&broker.Gap{Partition: b.Partition}).Error()}); err != nil {
			return err
		}
	}
	for i := range b.Messages {
		m := &b.Messages[i]
		if err := f.message(m); err != nil {
			return err
		}
		f.done = m
		if err := f.watcher.Commit(); err != nil {
			return err
		}
	}
	f.settle(&f.at)
	f.done, f.gtid = nil, f.gtid[:0]
	if len(b.Messages) == 0 {
		return f.watcher.Commit()
	}
	return nil
}

func (f *follower) message(m *broker.Message) error {
	var err error
	switch {
	case m.Fault != nil:
		err = &change.Unreadable{Why: m.Fault.Error()}
	case len(m.Body) > 0:
		err = f.format.Decode(m.Body, f)
	}
	unreadable, is := errors.AsType[*change.Unreadable](err)
	if !is {
		return err
	}
	name := f.known.catalog.Fold(unreadable.Table)
	cause := fmt.Sprintf("message %s of partition %s could not be read: %s", m.Offset, f.partition, unreadable.Why)
	if name != (row.TableName{}) {
		r := f.route(name)
		if err := f.report(slices.Concat(r.onDelete, r.onAnyUpdate)...); err != nil {
			return err
		}
	}
	return f.watcher.Unknown(source.UnknownRows{Table: name, Cause: cause, Unreadable: true})
}

// Change takes each event of a message.
func (f *follower) Change(c *change.Change) (wanted bool, err error) {
	f.current = change.Change{Kind: c.Kind, Table: f.known.catalog.Fold(c.Table)}
	if c.Committed != 0 {
		f.at.Time, f.reached = c.Committed, max(f.reached, min(c.Committed, cmp.Or(c.Published, c.Committed)))
	}
	if len(c.GTID) > 0 {
		f.gtid = append(f.gtid[:0], c.GTID...)
	}
	switch c.Kind {
	case change.Heartbeat:
		return false, nil
	case change.Statement:
		return false, f.statement(string(c.SQL), c.Table.Database)
	case change.Replaced:
		return false, f.report(source.UnknownRows{Table: f.current.Table, Cause: c.Cause})
	}
	r := f.route(f.current.Table)
	if c.MayBeUpdate && len(r.onAnyUpdate) > 0 {
		err = f.reportCascade(slices.Concat(r.onDelete, r.onAnyUpdate))
	} else if c.Kind == change.Delete {
		err = f.reportCascade(r.onDelete)
	}
	return r.watched || c.Kind == change.Update && len(r.onAnyUpdate) > 0, err
}

func (f *follower) report(changes ...source.UnknownRows) error {
	for _, unknown := range changes {
		if unknown.Table == (row.TableName{}) || f.watcher.Watches(unknown.Table) {
			if err := f.watcher.Unknown(unknown); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *follower) reportCascade(changes []source.UnknownRows) error {
	if counter, counts := f.watcher.(source.Completer); counts && len(changes) > 0 {
		counter.Cascaded(source.Swept, 1)
	}
	return f.report(changes...)
}

// upkeep is called every few seconds, however many messages come.
func (f *follower) upkeep() error {
	gone := f.source.partitions.gone(time.Now())
	for _, partition := range gone {
		if !slices.Contains(f.at.Gone, partition) {
			if err := f.report(source.UnknownRows{Cause: fmt.Sprintf("partition %s is gone, perhaps with unread messages", partition)}); err != nil {
				return err
			}
		}
	}
	before := f.known
	if err := f.keepDefinitionsCurrent(); err != nil || before == f.known && slices.Equal(gone, f.at.Gone) {
		return err
	}
	f.at.Gone = gone
	return f.watcher.Commit()
}

// settle moves a position to the last whole message.
func (f *follower) settle(p *position) {
	if f.done != nil {
		p.Cursors[f.partition] = f.done.Cursor()
	}
	if len(f.gtid) > 0 {
		p.gtids[f.partition] = string(f.gtid)
	}
}

func (f *follower) Done() source.Bookmark {
	return source.Bookmark{Position: f.Seen(), Schema: f.known}
}

// Seen is the position of Done. Its GTIDs, which are all that is waited on, may be of a message that is still being read.
func (f *follower) Seen() source.Position {
	p := f.at
	p.Cursors, p.gtids = maps.Clone(p.Cursors), maps.Clone(p.gtids)
	f.settle(&p)
	return p
}

func (f *follower) Schema() source.Schema     { return f.known }
func (f *follower) CommitTime() int64         { return f.at.Time }
func (f *follower) Pending() []source.Pending { return f.known.pending }
