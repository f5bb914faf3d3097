package relay

import (
	"context"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/binlog"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/follower"
	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
	"github.com/unstale/unstale/internal/source/mysql/internal/wire"
)

// maxRoutes bounds a filter's routes, each of which holds on to a table map.
const maxRoutes = 1024

const unconfined = "the source logged a statement that the relay does not understand, or cannot confine to the granted databases"

// filter turns records into the frames for one member. It is all that stands between a member and the others' data.
type filter struct {
	hub     *Hub
	server  *conn.Server
	grant   grant
	outside atomic.Pointer[outsideKeys]
	routes  map[*rowimage.TableMap]route
	out     wire.Encoder

	// cursor is past all transactions so far, and passed is the step over those that the member has not been told of.
	cursor *binlog.Cursor
	passed *binlog.Step
	step   binlog.Step
	// sent counts the rows events and statements that the member has of the open transaction, and met those that this reading
	// of the transaction has come to. began says that this reading has met any event.
	sent, met int
	began     bool
	// sentUpTo is the place of the last event that the member has.
	sentUpTo binlog.Place
	// concerned says that the member has been sent something of the open transaction.
	concerned bool
}

// route is what a table's rows are to the member.
type route struct {
	granted bool
	reach   *reach
}

// rewind is for records that start again at the cursor.
func (f *filter) rewind() { f.met, f.began = 0, false }

func (f *filter) route(m *rowimage.TableMap) route {
	r, known := f.routes[m]
	if !known {
		if f.routes == nil || len(f.routes) == maxRoutes {
			f.routes = map[*rowimage.TableMap]route{}
		}
		r = route{f.grant.has(m.TableName), f.outside.Load().reach[f.grant.dialect.Fold(m.TableName)]}
		f.routes[m] = r
	}
	return r
}

func (f *filter) take(ctx context.Context, r *record) error {
	if r.undone && (f.concerned || r.table != nil && f.route(r.table).granted) {
		f.out.Undo()
	}
	switch {
	case r.table != nil:
		f.rows(r)
	case r.statement != nil:
		return f.statement(ctx, r)
	// A stream opens with events that end no transaction. One past what the member has means that a crash took that transaction away.
	case f.sent == 0 || f.began || before(f.sentUpTo, r.step.To):
		return f.commit(r.step)
	}
	return nil
}

func (f *filter) commit(s binlog.Step) error {
	if f.passed == nil || !f.passed.Extend(s) {
		f.tellPosition()
		f.step, f.passed = s, &f.step
	}
	if f.concerned {
		f.tellPosition()
	}
	f.sent, f.concerned = 0, false
	f.rewind()
	return f.cursor.Pass(s)
}

func (f *filter) tellPosition() {
	if f.passed != nil {
		f.out.Pass(*f.passed)
		f.passed = nil
	}
}

// see opens an event for the member.
func (f *filter) see(r *record) {
	f.tellPosition()
	f.out.See(r.step)
	f.concerned = true
}

// has says whether the member got an event in an earlier reading. If a crash took that transaction away, the next is in a later file.
func (f *filter) has(r *record) bool {
	if f.met < f.sent && before(f.sentUpTo, r.step.To) {
		f.sent = f.met
	}
	return f.met < f.sent
}

func (f *filter) rows(r *record) {
	f.began = true
	route := f.route(r.table)
	if cascades := route.reach.of(r.rows); len(cascades) > 0 && r.first {
		f.see(r)
		f.cascade(cascades)
	}
	if !route.granted {
		return
	}
	if !f.has(r) {
		f.see(r)
		f.out.Rows(r.table, r.rows, wire.Part{Body: r.rows.Body, First: r.first, Last: r.last})
	}
	if r.last {
		f.count(r)
	}
}

func (f *filter) count(r *record) {
	if f.met++; f.met > f.sent {
		f.sent, f.sentUpTo = f.met, r.step.To
	}
}

func (f *filter) statement(ctx context.Context, r *record) error {
	f.began = true
	parsed := r.statement.Parsed
	if keys := f.outside.Load(); keys.dependsOn(parsed, f.grant) {
		f.cursor.See(r.step)
		if err := f.server.AwaitVisible(ctx, f.cursor.Seen()); err != nil {
			return err
		}
		redefined := follower.RedefinedBy(parsed)
		missed, err := f.reloadKeys(ctx, redefined, follower.MayEndKeys(parsed) && keys.isTouchedBy(redefined))
		if err != nil {
			return err
		}
		if len(missed) > 0 {
			f.see(r)
			defer f.cascade(missed) // after the statement, by which a table may have got the name
		}
	}
	confined := f.grant.confine(r.statement.Statement)
	switch _, miss := confined.Parsed.(statement.Unknown); {
	case confined.Parsed == nil:
	case r.statement.unknown != "":
		f.see(r)
		f.out.Unknown(r.statement.unknown)
	case !miss && f.has(r):
		f.count(r)
	default:
		if f.see(r); !miss && f.out.Statement(confined) {
			f.count(r)
		} else {
			f.out.Unknown(unconfined)
		}
		f.cascade(f.outside.Load().reachOf(confined.Parsed))
	}
	return nil
}

// reloadKeys gives what may have happened along keys that the relay did not know when it passed the changes so far. ended says
// that some key may have ended, before the keys were last read.
func (f *filter) reloadKeys(ctx context.Context, redefined []row.TableName, ended bool) (missed []wire.Cascade, err error) {
	now, err := f.hub.loadKeys(ctx, f.grant, redefined)
	if err != nil {
		return nil, err
	}
	return f.adoptKeys(ctx, now, ended)
}

func (f *filter) adoptKeys(ctx context.Context, now *outsideKeys, ended bool) (missed []wire.Cascade, err error) {
	before := f.outside.Load()
	changed := !reflect.DeepEqual(before, now)
	if changed {
		if err := f.hub.checkGranted(ctx, f.grant, now); err != nil {
			return nil, err
		}
	}
	f.routes = nil
	if f.outside.Store(now); before != nil && (ended || changed) {
		return sorted(slices.Concat(before.all(), now.all())), nil
	}
	return nil, nil
}

func (f *filter) cascade(cascades []wire.Cascade) {
	for _, c := range cascades {
		f.out.Cascade(c)
	}
}
