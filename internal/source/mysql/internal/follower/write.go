package follower

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
)

// program names what can write on a statement's behalf: a routine, or else a view or a table's triggers.
type program struct {
	name    row.TableName
	routine bool
}

// knownReach is what a program may write, as the server showed it at some time between the positions before and after.
type knownReach struct {
	schema.Reach
	before, after conn.Position
}

// maxKnownReaches bounds the knownReaches that are remembered.
const maxKnownReaches = 4096

// write handles a statement that was logged in place of its rows. It reports unknown rows in every table that
// the statement can write, directly or through views, triggers, routines and foreign keys. If any databases are
// given, the statement wrote only in those.
func (f *follower) write(first statement.Write, databases []string) error {
	exposed := []row.TableName{{}}
	if len(databases) > 0 {
		if exposed = f.watchedIn(databases); len(exposed) == 0 {
			return nil
		}
	}
	var visited []program
	for pending := []statement.Write{first}; len(pending) > 0; pending = pending[1:] {
		w := pending[0]
		var programs []program
		for _, name := range w.Tables {
			if err := f.reportTable(name, "a write to %s was logged as a statement, without its rows"); err != nil {
				return err
			}
			if err := f.reportAll(cascade(f.catalog, name, w.Deletes, w.Assigns)); err != nil {
				return err
			}
			programs = append(programs, program{name: name})
		}
		for _, name := range w.Routines {
			programs = append(programs, program{name: name, routine: true})
		}
		for _, p := range programs {
			if slices.Contains(visited, p) {
				continue
			}
			visited = append(visited, p)
			reach, err := f.reach(p)
			if err != nil {
				return err
			}
			if !reach.Known {
				return f.reportHidden(exposed, p)
			}
			pending = append(pending, reach.Writes...)
		}
	}
	return nil
}

// watchedIn gives the watched tables of some databases. The server names none if foreign keys can lead out of them.
func (f *follower) watchedIn(databases []string) (watched []row.TableName) {
	for _, database := range databases {
		database = f.dialect.Fold(row.TableName{Database: database}).Database
		if !slices.Contains(f.scope.Databases(), database) {
			continue
		}
		for _, t := range f.catalog.All() {
			if t.Watched && t.Name.Database == database {
				watched = append(watched, t.Name)
			}
		}
	}
	return watched
}

func (f *follower) reportHidden(tables []row.TableName, p program) error {
	cause := fmt.Sprintf("a write was logged as a statement, and the account cannot see what a trigger, view or routine"+
		" does behind %s; use binlog_format=ROW in every session", p.name)
	for _, name := range tables {
		if err := f.watcher.Unknown(source.UnknownRows{Table: name, Cause: cause}); err != nil {
			return err
		}
	}
	return nil
}

// reach finds what a program may write: from the DDL that the stream has seen if that is complete, and otherwise from the server.
func (f *follower) reach(p program) (schema.Reach, error) {
	if !p.routine {
		sideWrite, known := f.catalog.SideWrite(p.name)
		if known && !sideWrite.Partial || !known && isHeartbeat(p.name) {
			return schema.Reach{Writes: []statement.Write{sideWrite.To}, Known: true}, nil
		}
	}
	now := f.cursor.stream.Seen()
	s, ok := f.reaches[p]
	if ok && s.before.Covers(now) {
		return s.Reach, nil
	}

	var err error
	if s.before, err = f.server.Head(f.ctx); err != nil {
		return schema.Reach{}, err
	}
	if p.routine {
		s.Reach, err = schema.RoutineReach(f.ctx, f.server, p.name)
	} else {
		s.Reach, err = schema.TableReach(f.ctx, f.server, p.name, time.UnixMilli(now.Time))
	}
	if err != nil {
		return schema.Reach{}, err
	}
	if s.after, err = f.server.Head(f.ctx); err != nil {
		return schema.Reach{}, err
	}
	if len(f.reaches) >= maxKnownReaches {
		maps.DeleteFunc(f.reaches, func(_ program, s knownReach) bool { return now.Covers(s.after) })
	}
	if len(f.reaches) >= maxKnownReaches {
		return schema.Reach{}, nil
	}
	f.reaches[p] = s
	return s.Reach, nil
}

// isHeartbeat recognises the tables that managed services and pt-heartbeat write, which are taken to have no triggers.
// The server allows none in the database mysql.
func isHeartbeat(name row.TableName) bool {
	return name.Database == "mysql" || strings.Contains(strings.ToLower(name.Name), "heartbeat")
}

// checkProgramChange catches DDL that dropped or redefined a program after a write, but before we asked the server what that
// program writes. The answer then did not describe that write, so any table may have changed.
func (f *follower) checkProgramChange(s statement.Statement) error {
	var touches func(program) bool
	named := func(names ...row.TableName) func(program) bool {
		return func(p program) bool { return !p.routine && slices.Contains(names, p.name) }
	}
	switch s := s.(type) {
	case statement.DropProgram:
		touches = func(program) bool { return true }
	case statement.DropDatabase:
		touches = func(p program) bool { return p.name.Database == s.Name }
	case statement.DropTables:
		touches = named(s.Tables...)
	case statement.DefineView:
		touches = named(s.Name)
	case statement.CreateTrigger:
		touches = func(p program) bool { return s.Replace && named(s.Table)(p) }
	case statement.CreateTable:
		touches = func(p program) bool { return s.Replace && named(s.Name)(p) }
	case statement.AlterTable:
		touches = func(p program) bool { return s.NewName != (row.TableName{}) && named(s.Name)(p) }
	case statement.RenameTables:
		touches = func(p program) bool {
			return slices.ContainsFunc(s, func(r statement.Rename) bool { return named(r.From)(p) })
		}
	default:
		return nil
	}
	for p, seen := range f.reaches {
		if seen.Known && touches(p) && seen.after.Covers(f.cursor.stream.Seen()) {
			clear(f.reaches)
			return f.watcher.Unknown(source.UnknownRows{Cause: fmt.Sprintf(
				"a write was logged as a statement, and what stood behind %s changed before unstale could look", p.name)})
		}
	}
	return nil
}

func (f *follower) createTrigger(s statement.CreateTrigger) {
	sideWrite, known := f.catalog.SideWrite(s.Table)
	union := func(a, b []row.TableName) []row.TableName {
		return append(slices.DeleteFunc(slices.Clone(a), func(name row.TableName) bool { return slices.Contains(b, name) }), b...)
	}
	// Dropped triggers are not taken out again, which errs towards a sweep.
	f.catalog = f.catalog.WithSideWrite(schema.SideWrite{Name: s.Table, Partial: sideWrite.Partial || !known, To: statement.Write{
		Tables:   union(sideWrite.To.Tables, s.Body.Tables),
		Routines: union(sideWrite.To.Routines, s.Body.Routines),
		Deletes:  sideWrite.To.Deletes || s.Body.Deletes,
		Assigns:  slices.Compact(slices.Sorted(slices.Values(slices.Concat(sideWrite.To.Assigns, s.Body.Assigns)))),
	}})
}

func (f *follower) defineView(s statement.DefineView) {
	f.catalog = f.catalog.WithSideWrite(schema.SideWrite{Name: s.Name, To: s.Base})
}

func (f *follower) moveSideWrite(r statement.Rename) {
	sideWrite, known := f.catalog.SideWrite(r.From)
	f.catalog = f.catalog.WithoutSideWrites(func(name row.TableName) bool { return name == r.From || name == r.To })
	if sideWrite.Name = r.To; known {
		f.catalog = f.catalog.WithSideWrite(sideWrite)
	}
}
