package broker

import "errors"

// ErrReadAgain ends a Read that has not failed, and asks for the next at once.
var ErrReadAgain = errors.New("the partition must be read again")

// run is the reading of one partition. It sees to it that each message follows the last.
type run struct {
	partition string
	dense     bool
	at        Cursor
	// opened says that the present Read has given its first message. With trusted, its next is the next that the broker has.
	opened, trusted bool
}

// take gives the messages that surely follow the cursor, and moves that. Offsets that are not dense skip now and then, as where a
// ledger or a segment begins, and also where messages have expired under a reader. ErrReadAgain asks for a new Read, which tells which.
func (r *run) take(messages []Message) (Batch, error) {
	if !r.opened {
		if err := checkFirst(r.partition, r.at, &messages[0], r.dense); err != nil {
			return Batch{}, err
		}
		if r.opened, r.trusted = true, !r.dense; messages[0].Offset == r.at.Offset {
			r.at, messages = messages[0].Cursor(), messages[1:]
		}
	}
	b, last := Batch{Partition: r.partition, After: r.at}, r.at.Offset
	var err error
	for i := range messages {
		next := messages[i].Offset
		if !last.Before(next) && (r.dense || r.trusted) {
			return b, &Gap{Partition: r.partition, Replaced: true}
		}
		if !next.follows(last) && !r.dense && !r.trusted {
			err = ErrReadAgain
			break
		}
		b.Messages, b.Hole, r.trusted, last = messages[:i+1], b.Hole || r.dense && !next.follows(last), false, next
	}
	if len(b.Messages) > 0 {
		r.at = b.Messages[len(b.Messages)-1].Cursor()
	}
	return b, err
}
