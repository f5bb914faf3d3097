package follower

import (
	"errors"
	"fmt"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
)

// route says how to handle the rows of one table map. It is worked out once.
type route struct {
	name row.TableName
	// decoder is nil if no value of the rows is needed.
	decoder *rowimage.Decoder
	each    func(before, after row.Row) error
	// unsure says that the table's definition waits for a snapshot.
	unsure bool
	// unknownByKind holds what to report for each kind of rows event, whatever its rows hold, such as the cascades of a DELETE.
	unknownByKind [rowimage.Delete + 1][]source.UnknownRows
}

// routeKey tells rows events apart by whether their cascades are logged. A replica's binlog, or one from before an upgrade,
// holds both kinds.
type routeKey struct {
	tableMap       *rowimage.TableMap
	cascadesLogged bool
}

// routes holds the routes under one catalog.
type routes struct {
	catalog *schema.Catalog
	byKey   map[routeKey]*route
}

// maxRoutes bounds routes where the reader keeps making new table maps.
const maxRoutes = 16384

// binding is the watcher's answer for one definition.
type binding struct {
	table *schema.Table
	needs []row.Need
	each  func(before, after row.Row) error
}

func (f *follower) Rows(m *rowimage.TableMap, e rowimage.Event) error {
	key := routeKey{m, e.CascadesLogged}
	r := f.routes.byKey[key]
	if r == nil || r.unsure || f.routes.catalog != f.catalog {
		if err := f.catchUp(); err != nil {
			return err
		}
		r = f.route(key)
	}
	if f.unseen.noting && e.Kind != rowimage.Insert && !e.CascadesLogged {
		f.unseen.note(r.name, e.Kind == rowimage.Delete)
	}
	return f.passOn(r, m, e)
}

func (f *follower) passOn(r *route, m *rowimage.TableMap, e rowimage.Event) error {
	if r.unsure {
		if held, err := f.hold(r.name, m, e); held || err != nil {
			return err
		}
	}
	if err := f.reportAll(r.unknownByKind[e.Kind]); err != nil || r.decoder == nil {
		return err
	}
	err := r.decoder.Decode(e, r.each)
	if !errors.Is(err, rowimage.ErrMalformed) {
		return err
	}
	f.markLost(r.name)
	return f.reportAll(f.unreadableRoute(r.name, e.CascadesLogged).unknownByKind[e.Kind])
}

func (f *follower) reportAll(unknownRows []source.UnknownRows) error {
	for _, m := range unknownRows {
		if err := f.watcher.Unknown(m); err != nil {
			return err
		}
	}
	return nil
}

// route is the slow path to a table map's route.
func (f *follower) route(key routeKey) *route {
	if r := f.routes.byKey[key]; r != nil && f.routes.catalog == f.catalog {
		return r
	}
	name := f.dialect.Fold(key.tableMap.TableName)
	r, ok := f.readingRoute(key, name)
	if !ok {
		if t := f.catalog.Table(name); t == nil || !t.Unsure {
			f.markLost(name)
		}
		r = f.unreadableRoute(name, key.cascadesLogged)
	}
	if f.routes.catalog != f.catalog || len(f.routes.byKey) >= maxRoutes {
		f.routes = routes{catalog: f.catalog, byKey: map[routeKey]*route{}}
		for name, b := range f.bindings {
			if f.catalog.Table(name) != b.table {
				delete(f.bindings, name)
			}
		}
	}
	f.routes.byKey[key] = r
	return r
}

// readingRoute fails if the rows are needed and the catalog has no definition to read them with.
func (f *follower) readingRoute(key routeKey, name row.TableName) (*route, bool) {
	r, t, watched := &route{name: name}, f.catalog.Table(name), f.scope.Watches(name)
	actions := f.unloggedActions(name, key.cascadesLogged)
	if !watched && len(actions.onUpdate) == 0 {
		r.unknownByKind[rowimage.Delete] = actions.onDelete
		return r, true
	}
	if t == nil && !watched { // a parent that the account may not read
		r.unknownByKind = f.unreadableRoute(name, key.cascadesLogged).unknownByKind
		return r, true
	}
	if t == nil || t.Unsure {
		return nil, false
	}
	needs := make([]row.Need, len(t.Columns))
	if watched {
		b := f.bind(t)
		r.each = b.each
		copy(needs, b.needs)
	}
	r.unknownByKind[rowimage.Delete] = actions.onDelete
	if len(actions.onUpdate) > 0 {
		r.each = f.watchReferenced(t, actions.onUpdate, needs, r.each)
	}
	var err error
	r.decoder, err = rowimage.NewDecoder(key.tableMap, t.Row(), needs)
	return r, err == nil
}

// unreadableRoute assumes the worst of rows that cannot be read.
func (f *follower) unreadableRoute(name row.TableName, cascadesLogged bool) *route {
	var own []source.UnknownRows
	if f.scope.Watches(name) {
		own = []source.UnknownRows{{Table: name, Cause: fmt.Sprintf("rows of %s were too large, or were logged with columns that unstale does not know", name)}}
	}
	actions := f.unloggedActions(name, cascadesLogged)
	updated := own
	for _, action := range actions.onUpdate {
		updated = append(updated, action.unknownRows...)
	}
	r := &route{name: name, unsure: true}
	r.unknownByKind[rowimage.Insert], r.unknownByKind[rowimage.Delete] = own, append(actions.onDelete, own...)
	r.unknownByKind[rowimage.Update], r.unknownByKind[rowimage.PartialUpdate] = updated, updated
	return r
}

func (f *follower) bind(t *schema.Table) binding {
	b := f.bindings[t.Name]
	if b.table != t {
		b.table = t
		b.needs, b.each = f.watcher.Bind(t.Row())
		f.bindings[t.Name] = b
	}
	return b
}
