package follower

import (
	"fmt"
	"slices"
	"strings"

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

// loggedWrite is the setting of a statement that was logged in place of its rows.
type loggedWrite struct {
	// databases, if there are any, are the only ones that it wrote in.
	databases []string
	catalog   *schema.Catalog
}

// write handles a statement that was logged in place of its rows. It reports unknown rows in every table that
// the statement can write, directly or through views, triggers, routines and foreign keys.
func (f *follower) write(first statement.Write, databases []string) error {
	w := loggedWrite{databases, f.catalog}
	// What else it has written may be told only later, and then only of watched tables.
	if !f.isAside(first, databases) {
		if err := f.forgetPastOf(anyTable); err != nil {
			return err
		}
	}
	if len(databases) > 0 && len(f.watchedIn(w.catalog, databases)) == 0 {
		return nil
	}
	programs, err := f.reportWrite(w, first)
	if err != nil {
		return err
	}
	return f.follow(w, programs, nil, nil)
}

// isAside says that a write cannot have reached any table of the catalog, but for those that it names.
func (f *follower) isAside(write statement.Write, databases []string) bool {
	if len(write.Tables) == 1 && IsToolTable(write.Tables[0]) {
		return true
	}
	return len(databases) > 0 && !slices.ContainsFunc(f.catalog.All(), func(t *schema.Table) bool {
		return slices.ContainsFunc(databases, func(database string) bool { return strings.EqualFold(database, t.Name.Database) })
	})
}

// reportWrite reports the tables that a statement or a program's body names, and gives the programs that it can set off.
func (f *follower) reportWrite(w loggedWrite, step statement.Write) (programs []program, err error) {
	for _, name := range step.Tables {
		if err := f.reportTable(name, "a write to %s was logged as a statement, without its rows"); err != nil {
			return nil, err
		}
		if err := f.reportAll(cascade(w.catalog, name, step.Deletes, step.Assigns)); err != nil {
			return nil, err
		}
		if step.Deletes {
			f.unseen.note(name, true)
		}
		if len(step.Assigns) > 0 {
			f.unseen.note(name, false)
		}
		programs = append(programs, program{name: name})
	}
	for _, name := range step.Routines {
		programs = append(programs, program{name: name, routine: true})
	}
	return programs, nil
}

// follow reports what programs write, to any depth, and asks the server about those that are not known. When it goes on after
// an inquiry, it is given that inquiry and its answers.
func (f *follower) follow(w loggedWrite, programs []program, after *inquiry, answers map[program]knownReach) error {
	visited, asked := map[program]bool{}, false
	for ; len(programs) > 0; programs = programs[1:] {
		p := programs[0]
		if visited[p] {
			continue
		}
		visited[p] = true
		reach, found := f.reach(w, p, after, answers)
		if !found {
			if err := f.ask(p, w, after); err != nil {
				return err
			}
			asked = true
			continue
		}
		if !reach.Known {
			return f.reportHidden(w, p)
		}
		for _, step := range reach.Writes {
			further, err := f.reportWrite(w, step)
			if err != nil {
				return err
			}
			programs = append(programs, further...)
		}
	}
	if asked {
		f.inquiries.queued.noteLeading(visited, answers)
	}
	return nil
}

// reach finds what a program may write: from the DDL that the stream has seen if that is complete, and otherwise from what the
// server has answered since the write.
func (f *follower) reach(w loggedWrite, p program, after *inquiry, answers map[program]knownReach) (_ schema.Reach, found bool) {
	if !p.routine {
		sideWrite, known := w.catalog.SideWrite(p.name)
		if known && !sideWrite.Partial || !known && IsToolTable(p.name) {
			return schema.Reach{Writes: []statement.Write{sideWrite.To}, Known: true}, true
		}
	}
	written := f.cursor.stream.Seen()
	if after != nil {
		if written = after.latest; after.changed(p) {
			return schema.Reach{}, true
		}
	}
	if answer, ok := answers[p]; ok {
		return answer.Reach, true
	}
	known, ok := f.reaches[p]
	return known.Reach, ok && known.before.Covers(written)
}

// watchedIn gives the watched tables of some databases. The server names none if foreign keys can lead out of them.
func (f *follower) watchedIn(catalog *schema.Catalog, databases []string) (watched []row.TableName) {
	for _, database := range databases {
		database = f.dialect.Fold(row.TableName{Database: database}).Database
		if !slices.Contains(f.scope.Databases(), database) {
			continue
		}
		for _, t := range catalog.All() {
			if t.Watched && t.Name.Database == database {
				watched = append(watched, t.Name)
			}
		}
	}
	return watched
}

func (f *follower) reportHidden(w loggedWrite, p program) error {
	cause := fmt.Sprintf("a write was logged as a statement, and the account cannot see what a trigger, view or routine"+
		" does behind %s; use binlog_format=ROW in every session", p.name)
	exposed := []row.TableName{anyTable}
	if len(w.databases) > 0 {
		exposed = f.watchedIn(w.catalog, w.databases)
	}
	for _, name := range exposed {
		if err := f.watcher.Unknown(source.UnknownRows{Table: name, Cause: cause}); err != nil {
			return err
		}
	}
	return nil
}

// IsToolTable recognises the tables that managed services, pt-heartbeat and pt-table-checksum write, which are taken to have no
// triggers. The server allows none in the database mysql.
func IsToolTable(name row.TableName) bool {
	return name.Database == "mysql" || name == row.TableName{Database: "percona", Name: "checksums"} ||
		strings.Contains(strings.ToLower(name.Name), "heartbeat")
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
	f.inquiries.noteChange(touches)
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
