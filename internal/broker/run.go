package broker

import "errors"

var errSkipped = errors.New("a Read may have skipped messages")

// run is the reading of one partition. It sees to it that each message follows the last.
type run struct {
	partition string
	dense     bool
	at        Cursor
	// opened says that the present Read has given its first message. With trusted, its next is the next that the broker has.
	opened, trusted bool
}

// take gives the messages that surely follow the cursor, and moves that. Offsets that are not dense skip now and then, as where a
// ledger or a segment begins, and also where messages have expired under a reader. errSkipped asks for a new Read, which tells which.
func (r *run) take(messages []Message) (Batch, error) {
	if !r.opened {
		if err := checkFirst(r.partition, r.at, &messages[0], r.dense); err != nil {
			return Batch{}, err
		}
		if r.opened, r.trusted = true, !r.dense; messages[0].Offset == r.at.Offset {
			r.at, messages = messages[0].Cursor(), messages[1:]
		}
	}
	count, last := 0, r.at.Offset
	for ; count < len(messages) && (messages[count].Offset.follows(last) || r.trusted && last.Before(messages[count].Offset)); count++ {
		r.trusted, last = false, messages[count].Offset
	}
	b := Batch{r.partition, r.at, messages[:count]}
	if count > 0 {
		r.at = messages[count-1].Cursor()
	}
	switch {
	case count == len(messages):
		return b, nil
	case r.dense || r.trusted:
		return b, &Gap{Partition: r.partition}
	}
	return b, errSkipped
}
