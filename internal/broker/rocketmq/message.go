package rocketmq

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/unstale/unstale/internal/broker"
)

// Properties are text, with these after each name and each value.
const nameEnd, valueEnd = "\x01", "\x02"

// The system flags of a message.
const (
	compressedFlag  = 1 << 0
	bornOnIPv6      = 1 << 4
	storedOnIPv6    = 1 << 5
	compressionMask = 7 << 8
	lz4Compression  = 1 << 8
	zstdCompression = 2 << 8
)

// longTopicMagic marks a message in which the topic's length takes two bytes.
const longTopicMagic = 0xDAA320AB

var errMalformed = errors.New("it sent a message that is cut short")

// record reads a message as the broker stores it. Past its end, it gives nothing and is spoilt.
type record struct {
	rest   []byte
	spoilt bool
}

func (r *record) take(n uint64) (taken []byte) {
	if r.spoilt = r.spoilt || n > uint64(len(r.rest)); !r.spoilt {
		taken, r.rest = r.rest[:n], r.rest[n:]
	}
	return taken
}

func (r *record) number(size uint64) uint64 {
	var padded [8]byte
	copy(padded[8-size:], r.take(size))
	return binary.BigEndian.Uint64(padded[:])
}

func (r *record) skipHost(ipv6 bool) {
	if r.take(4 + 4); ipv6 {
		r.take(16 - 4)
	}
}

// decodeMessages takes the bodies' sizes from room, and stops when that is used up.
func decodeMessages(body []byte, room *int) (messages []broker.Message, err error) {
	for all := (record{rest: body}); len(all.rest) > 0 && *room > 0; {
		r := record{rest: all.take(all.number(4) - 4)}
		magic := r.number(4)
		r.take(4 + 4 + 4) // the CRC, the queue and the user's flag
		m := broker.Message{Offset: broker.Offset{Index: int64(r.number(8))}}
		r.take(8) // the offset in the commit log
		flags := r.number(4)
		r.take(8) // the sender's time
		r.skipHost(flags&bornOnIPv6 != 0)
		m.Time = time.UnixMilli(int64(r.number(8)))
		r.skipHost(flags&storedOnIPv6 != 0)
		r.take(4 + 8) // the count of retries, and a transaction's offset
		m.Body = r.take(r.number(4))
		if magic == longTopicMagic {
			r.take(r.number(2))
		} else {
			r.take(r.number(1))
		}
		m.Properties = decodeProperties(r.take(r.number(2)))
		if r.spoilt {
			return nil, errMalformed
		}
		if flags&compressedFlag != 0 {
			m.Body, m.Fault = expand(m.Body, flags&compressionMask)
		}
		m.LimitBody()
		messages, *room = append(messages, m), *room-len(m.Body)
	}
	return messages, nil
}

// decodeProperties leaves out RocketMQ's own, whose names are in capitals. Most messages then need no map.
func decodeProperties(encoded []byte) (properties map[string]string) {
	for pair := range bytes.SplitSeq(encoded, []byte(valueEnd)) {
		if len(pair) == 0 || pair[0] >= 'A' && pair[0] <= 'Z' {
			continue
		}
		if properties == nil {
			properties = map[string]string{}
		}
		name, value, _ := strings.Cut(string(pair), nameEnd)
		properties[name] = value
	}
	return properties
}

var errCompression = errors.New("its compression is damaged")

func expand(body []byte, compression uint64) (_ []byte, err error) {
	var in io.Reader = bytes.NewReader(body)
	switch compression {
	case lz4Compression:
		in = lz4.NewReader(in)
	case zstdCompression:
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(broker.MaxMessageBytes)); err == nil {
			defer decoder.Close()
			in = decoder
		}
	default:
		in, err = zlib.NewReader(in)
	}
	if err == nil {
		body, err = io.ReadAll(io.LimitReader(in, broker.MaxMessageBytes+1))
	}
	if err != nil {
		return nil, errCompression
	}
	return body, nil
}
