package journalqueue

import (
	"crypto/rand"
	"encoding/json"
	"time"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/broker"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/retry"
)

const formatVersion = 1

// record is one message of the journal, and its JSON is the stored format. It removes items and adds others, all at once.
//
// An item is never changed, only replaced by one with a new token. So whoever reads the journal from any point before its oldest
// item has the same items. Two writers who replace one item leave two, and never none.
type record struct {
	Version int `json:"v"`
	header
	// Intake says that Inbox has moved with this record. Any other record repeats what its writer last read.
	Intake bool     `json:"intake,omitempty"`
	Remove []string `json:"remove,omitempty"`
	Add    []*item  `json:"add,omitempty"`
}

// header is in every record, so that the last one tells a new reader where to begin.
type header struct {
	// Epoch is random. It changes, perhaps to nothing, whenever items may have been lost.
	Epoch string `json:"epoch,omitempty"`
	// Start is before the oldest item.
	Start broker.Cursors `json:"start,omitempty"`
	// Inbox is how far applications' messages have been made into items.
	Inbox broker.Cursors `json:"inbox,omitempty"`
}

// item is an entry in the journal.
type item struct {
	Token string `json:"token"`
	// Entry is what retry.Entry.Encode gives.
	Entry json.RawMessage `json:"entry"`
	Due   time.Time       `json:"due,omitzero"`
	Dead  bool            `json:"dead,omitempty"`

	// The fields below are set when the item is read.
	id, rule string
	since    time.Time
	segment  *segment
}

func newItem(e retry.Entry, due time.Time, dead bool) *item {
	return item{Entry: e.Encode(), Due: due.UTC(), Dead: dead}.renewed()
}

// renewed gives the same under a new token.
func (i item) renewed() *item {
	return &item{Token: rand.Text()[:16], Entry: i.Entry, Due: i.Due, Dead: i.Dead}
}

func (r *record) encode() []byte {
	r.Version = formatVersion
	data, _ := json.Marshal(r) // every value of these types can be marshalled
	return data
}

// decodeRecord gives nil for a message that is no record, such as one that an application sent to the wrong topic. A record of a
// later release must not be passed over.
func decodeRecord(m *broker.Message) (*record, error) {
	r := new(record)
	err := json.Unmarshal(m.Body, r)
	if r.Version > formatVersion {
		return nil, problem.Stalled(v1alpha1.ReasonQueueUnavailable,
			"the retry queue's journal has format %d, and this release reads format %d; upgrade unstale", r.Version, formatVersion)
	}
	if err != nil || r.Version != formatVersion {
		return nil, nil
	}
	return r, nil
}
