package follower

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
)

// maxDoubts bounds the doubts about tables that the catalog lacks. Rows of such a table are noticed without a check.
const maxDoubts = 16384

// doubt is why a table is pending. It lasts until the stream reaches a snapshot that holds the table.
//
// A doubt need not be stored: each stream begins by doubting every table.
type doubt struct {
	// failure says why the last check could not read the definition.
	failure string
	// lost says that rows of the table have been reported as unknown, so that holding further ones would spare nothing.
	lost bool
	// keysUnknown says that the table may have foreign keys which the catalog lacks, and since is a time of unseenCascades.
	keysUnknown bool
	since       uint64
	// expected, unless nil, is the definition by which rows did not fit, perhaps only for a column that it assumes.
	expected *schema.Table
}

func (d *doubt) describe(name row.TableName) string {
	if d.failure != "" {
		return fmt.Sprintf("the definition of %s could not be read: %s", name, d.failure)
	}
	return "the definition of " + name.String() + " awaits a check"
}

// doubtAll has the whole catalog checked, and the databases searched for tables that it lacks.
func (f *follower) doubtAll() {
	f.queuedCheck().search = true
	for _, t := range f.catalog.All() {
		f.recheck(t.Name)
		// What the parents did before this stream is not known, which since = 0 stands for.
		f.doubts[t.Name].keysUnknown = t.Unsure
	}
	f.updateNoting()
}

// recheck makes tables pending until the stream reaches a snapshot of them, and asks for one if none is ahead.
func (f *follower) recheck(tables ...row.TableName) {
	for _, name := range tables {
		if f.doubts[name] == nil {
			if len(f.doubts) >= maxDoubts && f.catalog.Table(name) == nil {
				continue
			}
			f.doubts[name], f.cursor.outdated = &doubt{}, true
		}
		if !f.isAhead(name) {
			f.queuedCheck().tables[name] = true
		}
	}
}

// markLost is markUnsure for tables whose rows are reported as unknown.
func (f *follower) markLost(tables ...row.TableName) {
	f.markUnsure(tables...)
	for _, name := range tables {
		f.doubts[name].lost = true
	}
}

// markUnsure marks tables as unsure until the stream reaches a snapshot of them.
func (f *follower) markUnsure(tables ...row.TableName) { f.markUnsureSince(f.unseen.now(), tables...) }

// markUnsureSince lets the definitions of a snapshot ahead stand in, for their foreign keys and for checking rules, but never for
// reading rows. Foreign keys that we do not know may have acted since the given time.
func (f *follower) markUnsureSince(since uint64, tables ...row.TableName) {
	var guesses []*schema.Table
	for _, name := range tables {
		old := cmp.Or(f.catalog.Table(name), &schema.Table{})
		guess := cmp.Or(f.fromSnapshotAhead(name), old).Named(name)
		guess.Unsure = true
		for _, key := range old.ForeignKeys {
			if !slices.ContainsFunc(guess.ForeignKeys, func(k statement.ForeignKey) bool { return reflect.DeepEqual(k, key) }) {
				guess.ForeignKeys = append(slices.Clip(guess.ForeignKeys), key)
			}
		}
		guesses = append(guesses, guess)
	}
	f.put(guesses...)
	f.recheck(tables...)
	for _, name := range tables {
		d := f.doubts[name]
		if !d.keysUnknown {
			d.since = since
		}
		d.keysUnknown = !f.isAhead(name)
	}
	f.cursor.outdated = true
	f.updateNoting()
	f.addParents(since, guesses...)
}

// addParents brings in the parents that the catalog lacks.
func (f *follower) addParents(since uint64, tables ...*schema.Table) {
	for _, t := range tables {
		for _, parent := range t.Parents() {
			if f.catalog.Table(parent) == nil {
				f.markUnsureSince(since, parent)
			}
		}
	}
}

// isAhead says whether a snapshot ahead tells of a table, if only that it does not exist.
func (f *follower) isAhead(name row.TableName) bool {
	return slices.ContainsFunc(f.ahead, func(s *schema.Snapshot) bool {
		_, ok := s.Tables[name]
		return ok
	})
}

// fromSnapshotAhead gives a table from a snapshot ahead, or nil.
func (f *follower) fromSnapshotAhead(name row.TableName) *schema.Table {
	for _, s := range f.ahead {
		if t := s.Tables[name]; t != nil {
			return t
		}
	}
	return nil
}

// addSnapshot takes a snapshot that holds at its position, and from there up to the stream's if the stream has passed it.
func (f *follower) addSnapshot(s *schema.Snapshot) error {
	at := len(f.ahead)
	for at > 0 && !s.At.Covers(f.ahead[at-1].At) {
		at--
	}
	f.ahead = slices.Insert(f.ahead, at, s)
	f.cursor.stream.AskAgain()

	var guessed []row.TableName
	since := f.unseen.now()
	for name := range s.Tables {
		if d := f.doubts[name]; d != nil {
			if d.failure = ""; d.keysUnknown && f.catalog.Table(name) != nil {
				guessed, since = append(guessed, name), min(since, d.since)
			}
		}
	}
	if len(guessed) == 0 {
		return nil
	}
	before, unseen := f.catalog, f.unseen
	f.markUnsureSince(since, guessed...)
	return f.reportAll(unseen.missed(before, f.catalog, since))
}

// spelt lists the columns that the watcher reads as text, if it matters.
func (f *follower) spelt(t *schema.Table) []int {
	if !t.Watched || !t.Assumes() {
		return nil
	}
	return row.Spelt(f.bind(t).needs)
}

// reachSnapshot puts a snapshot that the stream has reached into the catalog, and ends the doubts about its tables.
func (f *follower) reachSnapshot(s *schema.Snapshot) error {
	before, keysWereMissing := f.catalog, false
	f.putSnapshot(s)
	for name, actual := range s.Tables {
		d, known := cmp.Or(f.doubts[name], &doubt{}), before.Table(name)
		delete(f.doubts, name)
		if known == nil {
			continue
		}
		keysWereMissing = keysWereMissing || actual != nil && !known.HasActionsOf(actual)
		if known = cmp.Or(d.expected, known); !known.Unsure && (actual == nil || !known.ReadsLike(actual, f.spelt(known))) {
			if err := f.reportTable(name, "the definition of %s changed in a way that the binlog did not show"); err != nil {
				return err
			}
		}
	}
	f.prune()
	for _, parent := range f.catalog.Parents() {
		if _, told := s.Tables[parent]; !told && f.catalog.Table(parent) == nil && len(before.Children(parent)) == 0 {
			f.markUnsureSince(0, parent)
		}
	}
	maps.DeleteFunc(f.doubts, func(name row.TableName, _ *doubt) bool { return f.catalog.Table(name) == nil && !f.needs(name) })
	f.cursor.outdated = true
	if f.updateNoting(); !f.unseen.noting {
		clear(f.unseen.last)
	}
	if keysWereMissing {
		if err := f.reportAll(f.unseen.missed(before, f.catalog, 0)); err != nil {
			return err
		}
	}
	return f.releaseHeld(s)
}
