package follower

import (
	"errors"
	"fmt"
	"slices"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/lookback"
	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
)

// route says how to handle the rows of one table map. It is worked out once.
type route struct {
	name row.TableName
	// decoder is nil if the rows are not needed, or cannot be read.
	decoder *rowimage.Decoder
	each    func(before, after row.Row) error
	// binding is nil for a table that is not watched, and table for one that looking back has nothing to do with.
	binding *binding
	table   *lookback.Table
	// unsure says that the table's definition waits for a snapshot.
	unsure bool
	// unknownByKind holds what to report for each kind of rows event, if there is no decoder.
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
	// among, unless nil, has the other definitions on which the answer depends.
	among *schema.Catalog
	needs []row.Need
	each  func(before, after row.Row) error
	// partial is nil unless the watcher is a source.Completer, and spelt lists the columns that it needs as text.
	partial source.PartialBinding
	spelt   []int
}

func (f *follower) Rows(m *rowimage.TableMap, e rowimage.Event) error {
	key := routeKey{m, e.CascadesLogged}
	r := f.routes.byKey[key]
	if r == nil || r.unsure || f.routes.catalog != f.catalog {
		if err := f.catchUp(); err != nil {
			return err
		}
		if !e.CascadesLogged {
			f.expectUnloggedCascades(f.dialect.Fold(m.TableName))
		}
		if err := f.updateGraph(); err != nil {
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
	if r.decoder == nil && r.unknownByKind[e.Kind] != nil {
		f.missRows(r.name)
		return f.reportAll(r.unknownByKind[e.Kind])
	}
	f.open = openEvent{}
	var err error
	if r.decoder != nil {
		err = r.decoder.Decode(e, r.each)
	}
	if err == nil {
		return f.closeEvent(r, m, e)
	}
	if !errors.Is(err, rowimage.ErrMalformed) {
		return err
	}
	f.markLost(r.name)
	return f.reportAll(f.unreadableRoute(r.name, e.CascadesLogged).unknownByKind[e.Kind])
}

// reportAll reports what follows from one change.
func (f *follower) reportAll(unknownRows []source.UnknownRows) error {
	if slices.ContainsFunc(unknownRows, func(m source.UnknownRows) bool { return m.Cascade }) {
		f.count(source.Swept, 1)
	}
	return f.passUnknown(unknownRows)
}

func (f *follower) passUnknown(unknownRows []source.UnknownRows) error {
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
		switch t := f.catalog.Table(name); {
		case t != nil && t.Unsure:
		case t != nil && t.Assumes():
			f.markUnsure(name)
			f.doubts[name].expected = t
		default:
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
	r, t, watched := &route{name: name, table: f.lookBacks.graph.Table(name)}, f.catalog.Table(name), f.scope.Watches(name)
	var keys []*lookback.Key
	if r.table != nil && !key.cascadesLogged {
		keys = r.table.Keys
	}
	switch {
	case !watched && (t == nil || r.table == nil): // It may be a parent that the account cannot read.
		return &route{name: name, unknownByKind: f.unreadableRoute(name, key.cascadesLogged).unknownByKind}, true
	case t == nil || t.Unsure:
		return nil, false
	}
	needs := make([]row.Need, len(t.Columns))
	if watched {
		r.binding = f.bind(t)
		copy(needs, r.binding.needs)
	}
	for _, k := range keys {
		for _, column := range k.ParentColumns {
			if needs[column] = max(needs[column], row.Compare); k.Alike {
				needs[column] = row.Spell
			}
		}
	}
	var err error
	if r.decoder, err = rowimage.NewDecoder(key.tableMap, t.Row(), needs); err != nil {
		return nil, false
	}
	r.decoder.Referenced = r.table != nil && len(r.table.Keys) > 0
	if r.each = f.eachRow(r, keys); r.decoder.AssumesRowID() {
		f.recheck(name)
	}
	return r, true
}

// unreadableRoute assumes the worst of rows that cannot be read.
func (f *follower) unreadableRoute(name row.TableName, cascadesLogged bool) *route {
	var own, deleted, updated []source.UnknownRows
	if f.scope.Watches(name) {
		own = []source.UnknownRows{{Table: name, Cause: fmt.Sprintf("rows of %s were too large, or were logged with columns that unstale does not know", name)}}
	}
	if t := f.catalog.Table(name); !cascadesLogged {
		deleted, updated = cascade(f.catalog, name, true, nil), cascade(f.catalog, name, t != nil && t.Versioned, []string{statement.AnyColumn})
	}
	r := &route{name: name, unsure: true}
	r.unknownByKind[rowimage.Insert], r.unknownByKind[rowimage.Delete] = own, append(deleted, own...)
	r.unknownByKind[rowimage.Update], r.unknownByKind[rowimage.PartialUpdate] = slices.Concat(own, updated), slices.Concat(own, updated)
	return r
}

func (f *follower) bind(t *schema.Table) *binding {
	if b := f.bindings[t.Name]; b != nil && b.table == t && (b.among == nil || b.among.SameTables(f.catalog)) {
		return b
	}
	b := &binding{table: t}
	if joiner, ok := f.watcher.(source.Joiner); ok && joiner.Joins(t.Name) {
		b.among = f.catalog
		joiner.Among(f.catalog.Tables())
	}
	b.needs, b.each = f.watcher.Bind(t.Row())
	if f.completer != nil {
		b.partial, b.spelt = f.completer.BindPartial(t.Row()), row.Spelt(b.needs)
	}
	f.bindings[t.Name] = b
	return b
}
