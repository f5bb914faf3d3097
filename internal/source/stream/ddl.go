package stream

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql"
)

// rereadInterval is how often the definitions are read without a cause, since a publisher may leave DDL out.
const rereadInterval = 30 * time.Second

// rereader reads the definitions beside the stream.
type rereader struct {
	running sync.WaitGroup
	// result is nil while no read is under way.
	result chan reread
	due    time.Time
	// sinceBatch says that all definitions were read after the batch came, and so after all of its DDL.
	sinceBatch bool
}

type reread struct {
	from, catalog mysql.Catalog
	whole         bool
	err           error
}

func (f *follower) statement(sql, database string) error {
	changes, redefined := f.known.catalog.Statement(sql, database)
	// Canal gives the database of a name in the statement, if one has any. The session's is then unknown.
	if bare := strings.ToLower(strings.NewReplacer("`", "", `"`, "", " ", "").Replace(sql)); strings.Contains(bare, strings.ToLower(database)+".") {
		for _, session := range f.watcher.Databases() {
			others, alsoRedefined := f.known.catalog.Statement(sql, session)
			changes, redefined = append(changes, slices.DeleteFunc(others, func(other source.UnknownRows) bool {
				return slices.ContainsFunc(changes, func(c source.UnknownRows) bool { return c.Table == other.Table })
			})...), append(redefined, alsoRedefined...)
		}
	}
	if f.source.database == nil {
		changes = f.inAnyCase(changes)
	}
	if err := f.report(changes...); err != nil {
		return err
	}
	if f.source.database == nil {
		return f.adopt(f.known.catalog.LearnKeys(f.watcher, sql, database, notYetSeen))
	}
	if slices.ContainsFunc(redefined, func(name row.TableName) bool {
		return name.Name == "" || f.watcher.Watches(name) || f.known.catalog.Table(name) != nil || len(f.route(name).onDelete) > 0
	}) {
		return f.rereadNow()
	}
	return nil
}

// inAnyCase allows for a server that ignores the case of names, which a statement has as they were typed.
func (f *follower) inAnyCase(changes []source.UnknownRows) []source.UnknownRows {
	for _, c := range changes {
		for _, t := range f.known.tables {
			if c.Table != t.TableName && strings.EqualFold(c.Table.String(), t.String()) {
				c.Table = t.TableName
				changes = append(changes, c)
			}
		}
	}
	return changes
}

// rereadNow holds up the stream, since the next message may need a new column or a new foreign key.
func (f *follower) rereadNow() error {
	if f.rereader.sinceBatch {
		return nil
	}
	catalog, whole, err := f.source.database.Catalog(f.ctx, f.watcher, f.known.catalog)
	if err != nil {
		return err
	}
	if f.rereader.sinceBatch = whole; !whole {
		f.rereader.due = time.Time{}
	}
	return f.adopt(catalog)
}

func (f *follower) keepDefinitionsCurrent() error {
	r, database := &f.rereader, f.source.database
	select {
	case read := <-r.result:
		// A failure shows as the database's own problem.
		if r.result = nil; read.err != nil || read.from != f.known.catalog {
			return nil
		}
		if read.whole {
			r.due = time.Now().Add(rereadInterval)
		}
		return f.adopt(read.catalog)
	default:
	}
	if database != nil && r.result == nil && time.Now().After(r.due) {
		read, result := reread{from: f.known.catalog}, make(chan reread, 1)
		r.result = result
		r.running.Go(func() {
			read.catalog, read.whole, read.err = database.Catalog(f.ctx, f.watcher, read.from)
			result <- read
		})
	}
	return nil
}

// adopt sweeps for the columns that have gone or changed, whether or not their DDL was published.
func (f *follower) adopt(catalog mysql.Catalog) error {
	if catalog == f.known.catalog {
		return nil
	}
	err := f.report(f.known.catalog.RewrittenIn(catalog)...)
	f.known = f.source.define(catalog, f.known)
	clear(f.routes)
	return err
}
