package broker

import (
	"context"
	"errors"
	"fmt"
)

// Gap is the error of a cursor after which some messages can no longer be read.
type Gap struct {
	Partition string
	// Replaced says that the broker has lost the cursor's own message, or has another there. Otherwise messages were removed,
	// as by expiry.
	Replaced bool
}

func (g *Gap) Error() string {
	if g.Replaced {
		return fmt.Sprintf("partition %s was made anew, or has lost its latest messages", g.Partition)
	}
	return fmt.Sprintf("messages of partition %s may have expired or been removed before they were read", g.Partition)
}

// AsGap is nil unless the error is a Gap.
func AsGap(err error) *Gap {
	gap, _ := errors.AsType[*Gap](err)
	return gap
}

// checkEnd compares a partition's end with a cursor from before it was asked for.
func checkEnd(partition string, at Cursor, end End) error {
	switch {
	case end.Last.Before(at.Offset):
		return &Gap{Partition: partition, Replaced: true}
	case end.Empty && at.Before(end.Last):
		return &Gap{Partition: partition}
	}
	return nil
}

// checkFirst judges the message that a Read from the cursor begins with. That is the cursor's own, unless it has been removed.
// A broker removes its oldest messages first, so while that one is there, all later ones are.
func checkFirst(partition string, at Cursor, first *Message, dense bool) error {
	switch {
	case first.Offset == at.Offset && (at.Sum == 0 || at == first.Cursor()):
		return nil
	case !at.Before(first.Offset):
		return &Gap{Partition: partition, Replaced: true}
	case dense && first.Offset.Index != at.Index+1, !dense && at.Offset != None:
		return &Gap{Partition: partition}
	}
	return nil
}

// Verify returns a Gap unless all that follows the cursors can still be read. It passes over the partitions that ends lacks.
func Verify(ctx context.Context, topic Topic, ends Ends, cursors Cursors) error {
	for partition, end := range ends {
		at := cursors.Of(partition)
		if err := checkEnd(partition, at, end); err != nil {
			return err
		}
		if end.Empty {
			continue
		}
		first, err := Peek(ctx, topic, partition, at.Offset)
		if err != nil {
			return err
		}
		if err := checkFirst(partition, at, &first, topic.Dense()); err != nil {
			return err
		}
	}
	return nil
}

// Earliest gives the cursors from which all that is left can be read.
func Earliest(ctx context.Context, topic Topic, ends Ends) (Cursors, error) {
	cursors := ends.Cursors()
	for partition, end := range ends {
		if !topic.Dense() {
			cursors[partition] = Cursor{Offset: None}
		} else if !end.Empty {
			first, err := Peek(ctx, topic, partition, None)
			if err != nil {
				return nil, err
			}
			cursors[partition] = Cursor{Offset: Offset{Index: first.Offset.Index - 1}}
		}
	}
	return cursors, nil
}

var errPeeked = errors.New("a message has been read")

// Peek returns the message at an offset, or the first that is left after it.
func Peek(ctx context.Context, topic Topic, partition string, at Offset) (first Message, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*Timeout)
	defer cancel()
	reader := topic.NewReader()
	defer reader.Close()
	err = reader.Read(ctx, partition, at, func(messages []Message) error {
		first = messages[0]
		return errPeeked
	})
	if errors.Is(err, errPeeked) {
		return first, nil
	}
	return first, fmt.Errorf("reading partition %s: %w", partition, err)
}
