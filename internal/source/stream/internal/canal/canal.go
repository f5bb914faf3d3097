// Package canal reads Canal's messages: flat JSON, and protobuf.
package canal

import (
	"bytes"
	"regexp"
	"time"

	"github.com/go-faster/jx"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/stream/internal/change"
)

// Format is a change.Format.
type Format struct {
	// zone is that of Canal's JVM, or nil.
	zone *time.Location

	// The fields below are buffers.
	tables        change.Tables
	change        change.Change
	json, oldRows jx.Decoder
	before, after row.Row
	described     []byte
	columns       [2][]column
}

// New takes the zone of Canal's JVM, which may be nil.
func New(zone *time.Location) *Format { return &Format{zone: zone} }

// Decode tells the two kinds apart by their first byte, so a change of canal.mq.flatMessage needs no edit.
func (f *Format) Decode(body []byte, to change.Sink) error {
	if bytes.HasPrefix(bytes.TrimLeft(body, " \t\r\n"), []byte("{")) {
		return f.decodeFlat(body, to)
	}
	return f.decodePacket(body, to)
}

// ddl finds the DDL that older releases of Canal do not mark as such.
var ddl = regexp.MustCompile(`(?is)^(\s|/\*.*?\*/)*(ALTER|CREATE|DROP|RENAME|TRUNCATE)\b`)

// kindOf judges an event by Canal's name for its type.
func kindOf(eventType string, isDDL, hasRows bool, sql []byte) (kind change.Kind, known bool) {
	switch hasSQL := len(sql) > 0; {
	case isDDL && hasSQL, eventType == "QUERY" && ddl.Match(sql):
		return change.Statement, true
	case eventType == "QUERY" && !isDDL, eventType == "GTID", eventType == "MHEARTBEAT", eventType == "XACOMMIT", eventType == "XAROLLBACK":
		// Such a QUERY is the text that a server logs beside a statement's rows.
		return change.Heartbeat, true
	case !hasRows:
		return change.Statement, hasSQL
	case eventType == "INSERT":
		return change.Insert, true
	case eventType == "UPDATE":
		return change.Update, true
	}
	return change.Delete, eventType == "DELETE"
}

func pass(kind change.Kind, before, after row.Row, each func(before, after row.Row) error) error {
	switch kind {
	case change.Insert:
		before = nil
	case change.Delete:
		after = nil
	}
	return each(before, after)
}
