// Package broker reads a broker's topic as a log: in order within each partition, from any offset, and as often as needed. The
// packages below it connect to each kind of broker. Both the retry queue and the stream source are built on it.
package broker

import (
	"context"
	"fmt"
	"time"
)

const (
	// Timeout bounds one call to a broker.
	Timeout = 5 * time.Second
	// MaxMessageBytes is the size of the largest message that is read, after decompression.
	MaxMessageBytes = 16 << 20
	// MaxPartitions bounds those of a Topic, since each has a reader.
	MaxPartitions = 1024
)

// ErrTooLarge is the Fault of a message past MaxMessageBytes.
var ErrTooLarge = fmt.Errorf("it is larger than %d MiB", MaxMessageBytes>>20)

// Topic is one topic of a broker, or several that are read together. It dials when it is first used, and again after a failure. It
// is safe for concurrent use, and its errors hold no credentials and nothing of a message.
type Topic interface {
	// Ends says where each partition ends now. With an error, it still gives the partitions that answered.
	Ends(context.Context) (Ends, error)
	// Dense says that each message's index is one more than the last one's, so that a missing message shows.
	Dense() bool
	// NewReader returns one that shares no position with any other.
	NewReader() Reader
	// Acknowledge tells the broker that the Topic's group is done with all up to the cursors. The broker may then drop what is
	// before them. It creates the group if that is missing.
	Acknowledge(context.Context, Cursors) error
	Close()
}

// Writable is a Topic that unstale also writes.
type Writable interface {
	Topic
	// Reach checks the connection and the account, and creates nothing.
	Reach(context.Context) error
	// Append returns once the broker has stored the message. It uses the first partition that can be written.
	Append(ctx context.Context, body []byte) (partition string, at Offset, err error)
}

// Reader reads any number of partitions at once, but each only once at a time.
type Reader interface {
	// Read passes on a partition's messages, from the one at the offset or the first that is left after it. It waits for more until ctx
	// ends, or it or each fails.
	Read(ctx context.Context, partition string, from Offset, each func([]Message) error) error
	Close()
}

// Message is one message of a partition.
type Message struct {
	Offset Offset
	// Time is when it was sent or stored, or zero.
	Time time.Time
	// Body is empty for a message that only fills an offset, such as the end of a Kafka transaction.
	Body       []byte
	Properties map[string]string
	// Fault says why the body is missing.
	Fault error
}

// LimitBody drops a body past MaxMessageBytes, and notes that as the Fault.
func (m *Message) LimitBody() {
	if len(m.Body) > MaxMessageBytes {
		m.Body, m.Fault = nil, ErrTooLarge
	}
}

// End is where a partition ends.
type End struct {
	// Last is the offset of its last message, or None.
	Last Offset
	// Empty says that it holds no message any more, not even that one.
	Empty bool
}

// Ends are by the names of the partitions.
type Ends map[string]End

// Cursors gives the cursors that have nothing left to read.
func (e Ends) Cursors() Cursors {
	cursors := make(Cursors, len(e))
	for partition, end := range e {
		cursors[partition] = Cursor{Offset: end.Last}
	}
	return cursors
}
