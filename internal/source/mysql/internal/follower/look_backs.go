package follower

import (
	"slices"
	"time"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/lookback"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
)

// firstSnapshotWait is how long a new stream may keep tables pending for its first snapshot, so that a syncer which is ready
// can also look back.
const firstSnapshotWait = 1400 * time.Millisecond

// lookBacks is what the stream keeps so that it can look back.
type lookBacks struct {
	// graph has the tables of catalog, and is built for gaps. nextGaps are those that the binlog has shown since.
	graph          *lookback.Graph
	catalog        *schema.Catalog
	gaps, nextGaps lookback.Gaps

	// snapshots is nil if the watcher allows none. reader is nil unless the graph needs some, and only then is there a journal.
	snapshots *lookback.Snapshots
	reader    *lookback.Reader
	journal   lookback.Journal
	// committed is the journal's number at the end of the last whole transaction, and rollbacks the last count of the cursor.
	committed, rollbacks uint64

	// catchingUp says that the journal is not kept for now.
	catchingUp bool

	began     time.Time
	beginning bool
}

func (f *follower) beginLookingBack() {
	l, info := &f.lookBacks, f.server.Info()
	l.began, l.nextGaps = time.Now(), lookback.Gaps{Cascades: !info.LogsCascades, Columns: info.PartialImages}
	if f.completer == nil {
		return
	}
	if span, commitDelay := f.completer.LookBack(); span > 0 {
		l.snapshots = lookback.NewSnapshots(f.server, span, commitDelay)
		snapshots, ctx, stream := l.snapshots, f.background.ctx, f.cursor.stream
		f.background.tasks.Go(func() { snapshots.Run(ctx, stream.Wake) })
	}
}

// close must wait until no task runs.
func (l *lookBacks) close() {
	if l.reader != nil {
		l.reader.Close()
	}
}

// expectUnloggedCascades is for a server that logs cascades, and now has an event of an older primary.
func (f *follower) expectUnloggedCascades(parent row.TableName) {
	if l := &f.lookBacks; !l.nextGaps.Cascades && len(f.catalog.Children(parent)) > 0 {
		l.nextGaps.Cascades = true
	}
}

// updateGraph must be called before rows are routed under a new catalog.
func (f *follower) updateGraph() error {
	l := &f.lookBacks
	// Columns can wait for the open questions: the rows that lacked them have been swept.
	sameGaps := l.gaps.Cascades == l.nextGaps.Cascades && (l.gaps.Columns == l.nextGaps.Columns || f.questions.oldest() != nil)
	if l.graph != nil && sameGaps && l.catalog.SameTables(f.catalog) {
		l.catalog = f.catalog
		return nil
	}
	if err := f.abandonQuestions(); err != nil {
		return err
	}
	l.catalog, l.gaps, f.routes = f.catalog, l.nextGaps, routes{}
	l.graph, l.reader = lookback.NewGraph(l.catalog, l.gaps, f.interestIn), nil
	clear(f.questions.reaches)
	if l.journal.MissAll(); l.snapshots != nil {
		if len(l.graph.Tracked()) > 0 {
			l.reader = lookback.NewReader(f.server, l.snapshots)
		}
		l.snapshots.Want(l.reader != nil)
	}
	return nil
}

func (f *follower) interestIn(t *schema.Table) lookback.Interest {
	switch {
	case !t.Watched:
		return lookback.Interest{}
	case f.completer == nil:
		return lookback.Interest{Suffice: func([]int) bool { return false }}
	}
	b := f.bind(t)
	return lookback.Interest{Needs: b.needs, Suffice: b.partial.Suffice}
}

// forgetPastOf is for DDL on some tables, or changes whose rows are unknown. No snapshot so far is of use after it, nor
// are the answers that may have been read after it.
func (f *follower) forgetPastOf(names ...row.TableName) error {
	l := &f.lookBacks
	if l.reader == nil || !slices.ContainsFunc(names, l.graph.Has) {
		return nil
	}
	l.journal.MissAll()
	l.reader = lookback.NewReader(f.server, l.snapshots) // The old one's snapshot ends by itself.
	return f.abandonQuestions()
}

// missRows is for an event that cannot be read, and that may have set off cascades.
func (f *follower) missRows(name row.TableName) {
	if l := &f.lookBacks; l.reader != nil && l.graph.Table(name) != nil {
		l.journal.Miss(l.graph.Table(name))
	}
}

// noteRollbacks must be called before the journal is added to or read.
func (f *follower) noteRollbacks() {
	if l, rollbacks := &f.lookBacks, f.cursor.stream.Rollbacks(); l.rollbacks != rollbacks {
		l.rollbacks = rollbacks
		l.journal.MissAll()
	}
}

// tendLookBacks is called whenever the stream is idle.
func (f *follower) tendLookBacks() error {
	if err := f.updateGraph(); err != nil {
		return err
	}
	l, stream := &f.lookBacks, f.cursor.stream
	if l.reader != nil {
		was := l.catchingUp
		if l.catchingUp = f.questions.oldest() == nil && l.snapshots.FarAhead(stream.Start()); was {
			l.journal.MissAll()
		}
		if f.noteRollbacks(); !stream.InTransaction() {
			l.committed = l.journal.Last()
		}
		l.snapshots.Mark(&l.journal, l.committed, stream.Done)
		f.confirmAnswers()
		f.askQuestions()
	}
	beginning := l.reader != nil && !l.catchingUp && time.Since(l.began) < firstSnapshotWait && l.snapshots.Awaited(firstSnapshotWait)
	l.beginning, f.cursor.outdated = beginning, f.cursor.outdated || beginning != l.beginning
	return nil
}

func (f *follower) awaitingFirstSnapshot() []row.TableName {
	if !f.lookBacks.beginning {
		return nil
	}
	return slices.DeleteFunc(f.lookBacks.graph.Tracked(), func(name row.TableName) bool { return !f.scope.Watches(name) })
}
