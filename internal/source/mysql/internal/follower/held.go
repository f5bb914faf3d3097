package follower

import (
	"bytes"
	"time"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
)

const (
	// heldBudget bounds the bytes held for all tables, with heldEventCost counted for each event besides its own.
	heldBudget    = 16 << 20
	heldEventCost = 256
	// Rows wait so long for a snapshot of their table, and then so long for the stream to reach it. Done waits with them.
	heldForAnswer = 3 * time.Second
	heldForStream = 30 * time.Second
)

// heldRows keeps back the rows of tables whose definition is unsure. If the stream reaches a snapshot of such a table and has met
// no DDL on it, the rows can be read with that definition, which spares a sweep.
type heldRows struct {
	byTable map[row.TableName]*heldTable
	size    int
}

type heldTable struct {
	from   *savepoint
	events []heldEvent
	size   int
}

type heldEvent struct {
	tableMap *rowimage.TableMap
	rowimage.Event
}

func (h *heldRows) oldest() (from *savepoint) {
	for _, held := range h.byTable {
		from = older(from, held.from)
	}
	return from
}

// hold says whether it has kept an event.
func (f *follower) hold(name row.TableName, m *rowimage.TableMap, e rowimage.Event) (bool, error) {
	d := f.doubts[name]
	if d == nil || d.lost {
		return false, nil
	}
	size := heldEventCost + len(e.Body)
	if f.held.size+size > heldBudget {
		d.lost = true
		return false, f.dropHeld(func(held row.TableName, _ *heldTable) bool { return held == name })
	}
	held := f.held.byTable[name]
	if held == nil {
		held = &heldTable{from: f.cursor.savepoint()}
		f.held.byTable[name] = held
		f.recheck(name) // A table that takes writes is hardly locked any more.
	}
	e.Body = bytes.Clone(e.Body)
	held.events, held.size, f.held.size = append(held.events, heldEvent{m, e}), held.size+size, f.held.size+size
	return true, nil
}

func (f *follower) takeHeld(name row.TableName) []heldEvent {
	held := f.held.byTable[name]
	delete(f.held.byTable, name)
	f.held.size -= held.size
	f.cursor.outdated = true
	return held.events
}

// releaseHeld passes on the rows of the tables that a snapshot has just defined.
func (f *follower) releaseHeld(s *schema.Snapshot) error {
	f.questions.releasing = true
	defer func() { f.questions.releasing = false }()
	for name := range f.held.byTable {
		if _, defined := s.Tables[name]; !defined {
			continue
		}
		for _, e := range f.takeHeld(name) {
			if !e.CascadesLogged {
				f.expectUnloggedCascades(name)
			}
			if err := f.updateGraph(); err != nil {
				return err
			}
			if err := f.passOn(f.route(routeKey{e.tableMap, e.CascadesLogged}), e.tableMap, e.Event); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *follower) heldTooLong(name row.TableName, held *heldTable) bool {
	age := time.Since(held.from.taken)
	return age > heldForStream || age > heldForAnswer && !f.isAhead(name)
}

// dropHeld reports the held rows of some tables as unknown.
func (f *follower) dropHeld(drops func(row.TableName, *heldTable) bool) error {
	for name, held := range f.held.byTable {
		if !drops(name, held) {
			continue
		}
		if d := f.doubts[name]; d != nil {
			d.lost = true
		}
		routes := map[bool]*route{true: f.unreadableRoute(name, true), false: f.unreadableRoute(name, false)}
		for _, e := range f.takeHeld(name) {
			if err := f.reportAll(routes[e.CascadesLogged].unknownByKind[e.Kind]); err != nil {
				return err
			}
		}
	}
	return nil
}
