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

// routes holds the routes under one catalog.
type routes struct {
	catalog *schema.Catalog
	byMap   map[*rowimage.TableMap]*route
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
	r := f.routes.byMap[m]
	if r == nil || r.unsure || f.routes.catalog != f.catalog {
		var err error
		if r, err = f.reroute(m); err != nil {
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
	if err := f.markUnsure(f.cursor.stream.Seen(), r.name); err != nil {
		return err
	}

	return f.reportAll(f.unreadableRoute(r.name).unknownByKind[e.Kind])
}

func (f *follower) reportAll(unknownRows []source.UnknownRows) error {
	for _, m := range unknownRows {
		if err := f.watcher.Unknown(m); err != nil {
			return err
		}
	}
	return nil
}

// reroute is the slow path to a table map's route.
func (f *follower) reroute(m *rowimage.TableMap) (*route, error) {
	if err := f.applyReachedSnapshots(); err != nil {
		return nil, err
	}
	if r := f.routes.byMap[m]; r != nil && f.routes.catalog == f.catalog {
		return r, nil
	}
	name := f.dialect.Fold(m.TableName)
	r, ok := f.readingRoute(m, name)
	if !ok {
		if err := f.markUnsure(f.cursor.stream.Seen(), name); err != nil {
			return nil, err
		}
		r = f.unreadableRoute(name)
	}
	if f.routes.catalog != f.catalog || len(f.routes.byMap) >= maxRoutes {
		f.routes = routes{catalog: f.catalog, byMap: map[*rowimage.TableMap]*route{}}
		for name, b := range f.bindings {
			if f.catalog.Table(name) != b.table {
				delete(f.bindings, name)
			}
		}
	}
	f.routes.byMap[m] = r
	return r, nil
}

// readingRoute fails if the rows are needed and the catalog has no definition to read them with.
func (f *follower) readingRoute(m *rowimage.TableMap, name row.TableName) (*route, bool) {
	r, t, watched := &route{name: name}, f.catalog.Table(name), f.scope.Watches(name)
	actions := f.unloggedActions(name)
	if !watched && len(actions.onUpdate) == 0 {
		r.unknownByKind[rowimage.Delete] = actions.onDelete
		return r, true
	}
	if t == nil && !watched { // a parent that the account may not read
		r.unknownByKind = f.unreadableRoute(name).unknownByKind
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
	r.decoder, err = rowimage.NewDecoder(m, t.Row(), needs)
	return r, err == nil
}

// unreadableRoute assumes the worst of rows that cannot be read.
func (f *follower) unreadableRoute(name row.TableName) *route {
	var own []source.UnknownRows
	if f.scope.Watches(name) {
		own = []source.UnknownRows{{Table: name, Cause: fmt.Sprintf("rows of %s were too large, or were logged with columns that unstale does not know", name)}}
	}
	actions := f.unloggedActions(name)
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
