package lookback

import (
	"maps"

	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
)

const (
	// journalBudget bounds the bytes of the journal, with eventCost counted for each event besides its own.
	journalBudget = 16 << 20
	eventCost     = 192
	// Events are allocated in chunks, since a busy table has one for each transaction.
	eventsPerChunk = 64
	bytesPerChunk  = 32 << 10
	// A chunk lasts as long as any of its events, so one with a body over largestInChunk has its own memory.
	largestInChunk = 2 << 10
)

// Event is a rows event, kept as it was logged: most are never read. It is never changed once shared.
type Event struct {
	rowimage.Event

	Table    *Table
	TableMap *rowimage.TableMap
	// Start is where the event's transaction begins.
	Start conn.Position
	// Cascades says that some row sets off a key into a tracked table, and Lacks that one lacks a column which the watcher needs.
	// An event with either is a question.
	Cascades, Lacks bool

	number uint64
}

// Journal holds the recent rows events of tracked tables, and those that cascade into one. It belongs to the stream's goroutine.
type Journal struct {
	events []*Event
	// dropped counts the bytes of the events before the first, which its array still holds.
	size, dropped int
	// last counts the events, and the points at which changes were missed.
	last uint64
	// floors is replaced, never changed.
	floors floors
	// floor is the highest of them.
	floor uint64

	spareEvents []Event
	spareBytes  []byte
}

// floors say after which number the journal is whole: for all tables, and for some.
type floors struct {
	all     uint64
	byTable map[*Table]uint64
}

// Add keeps a copy of an event, and returns that.
func (j *Journal) Add(given Event) *Event {
	e, body := j.allocate(len(given.Body))
	copy(body, given.Body)
	j.last++
	*e = given
	e.number, e.Body = j.last, body
	j.events, j.size = append(j.events, e), j.size+eventCost+len(e.Body)
	for j.size > journalBudget {
		j.dropThrough(j.events[0].number)
	}
	return e
}

func (j *Journal) allocate(size int) (e *Event, body []byte) {
	if size > largestInChunk {
		return new(Event), make([]byte, size)
	}
	if len(j.spareEvents) == 0 {
		j.spareEvents = make([]Event, eventsPerChunk)
	}
	if len(j.spareBytes) < size {
		j.spareBytes = make([]byte, bytesPerChunk)
	}
	e, body = &j.spareEvents[0], j.spareBytes[:size:size]
	j.spareEvents, j.spareBytes = j.spareEvents[1:], j.spareBytes[size:]
	return e, body
}

// dropThrough forgets the events up to a number.
func (j *Journal) dropThrough(number uint64) {
	for len(j.events) > 0 && j.events[0].number <= number {
		size := eventCost + len(j.events[0].Body)
		j.size, j.dropped = j.size-size, j.dropped+size
		j.floors.all = max(j.floors.all, j.events[0].number)
		j.floor = max(j.floor, j.floors.all)
		j.events = j.events[1:] // The slot is left as it is, since a View may still hold it.
	}
	if len(j.events) == 0 || j.dropped > journalBudget/4 {
		j.events, j.dropped = append([]*Event(nil), j.events...), 0
	}
}

// Miss notes that a table, and so any below it, has had changes which the journal lacks.
func (j *Journal) Miss(t *Table) {
	j.last++
	byTable := map[*Table]uint64{}
	maps.Copy(byTable, j.floors.byTable)
	t.Below(func(below *Table) { byTable[below] = j.last })
	j.floors.byTable, j.floor = byTable, j.last
}

// MissAll is Miss for every table.
func (j *Journal) MissAll() {
	j.last++
	j.dropThrough(j.last)
	j.floors, j.floor = floors{all: j.last}, j.last
}

// Last is the number of the latest event or miss.
func (j *Journal) Last() uint64 { return j.last }

// View is a journal at one moment, for another goroutine.
type View struct {
	events []*Event
	floors floors
}

// View copies no event.
func (j *Journal) View() View { return View{j.events, j.floors} }
