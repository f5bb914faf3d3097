package binlog

import (
	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/source/mysql/internal/gtid"
)

// transaction is the state of the group of events that a GTID event opens.
type transaction struct {
	open bool
	// single says that no BEGIN was seen, so the first statement is all of it.
	single bool
	// void marks the parts of MariaDB's two-phase ALTER that leave the table as it was.
	void bool
	// xa, unless nil, holds the changes back until XA COMMIT.
	xa *branch
}

func (t *transaction) endIfSingle() {
	if t.single {
		t.open = false
	}
}

func (r *reader) begin(id gtid.ID, unixMilli int64, single bool) {
	// Only an end that we could not read, and so reported as Unknown, leaves a transaction open here.
	if r.transaction.open && r.cursor.gtids != nil {
		r.cursor.gtids.Add(r.cursor.open)
		r.cursor.text, r.cursor.irregular = "", true
	}
	r.abandon()
	r.transaction = transaction{open: true, single: single}
	r.cursor.open, r.cursor.seen.Time = id, unixMilli
}

// commit ends the transaction, with whatever an XA transaction that was never prepared has held back.
func (r *reader) commit() error {
	held := r.transaction.xa
	r.transaction = transaction{}
	if held != nil {
		return r.deliver(held)
	}
	return nil
}

func (r *reader) abandon() {
	if held := r.transaction.xa; held != nil {
		r.prepared.free(held)
	}
	r.transaction = transaction{}
}

func (r *reader) mysqlGTID(h header, body []byte) error {
	const numberAt, timeAt, timeMask = 17, 42, 1<<55 - 1
	if len(body) < numberAt+8 {
		return errMalformed
	}
	committed := int64(h.seconds()) * 1000
	if len(body) >= timeAt+8 {
		committed = int64(le.Uint64(body[timeAt:])&timeMask) / 1000
	}
	if h.kind() == gtidEvent {
		r.begin(gtid.ID{UUID: [16]byte(body[1:]), Number: le.Uint64(body[numberAt:])}, committed, true)
		return nil
	}
	if r.cursor.gtids != nil {
		// This transaction has no GTID, so AwaitVisible, which waits by GTIDs, would not wait for it.
		return problem.Passing(v1alpha1.ReasonSourceUnreachable, "GTIDs were switched off on the source; connecting again")
	}
	r.begin(gtid.ID{}, committed, true)
	return nil
}

// taggedGTID reads numbered fields, in which a signed number is shifted left by one.
func (r *reader) taggedGTID(body []byte) error {
	const uuidField, numberField, tagField, timeField = 1, 2, 3, 6
	in := fields{rest: body}
	in.varint() // The format's version,
	in.varint() // its size,
	in.varint() // and the last field that a reader must know.
	id := gtid.ID{Tag: r.cursor.open.Tag}
	for !in.short {
		switch in.varint() {
		case uuidField:
			for i := range id.UUID {
				id.UUID[i] = byte(in.varint())
			}
		case numberField:
			id.Number = in.varint() >> 1
		case tagField:
			if tag := in.bytes(in.varint()); id.Tag != string(tag) {
				id.Tag = string(tag)
			}
		case timeField:
			r.begin(id, int64(in.varint()/1000), true)
			return nil
		default:
			in.varint()
		}
	}
	return errMalformed
}

func (r *reader) mariaGTID(h header, body []byte) error {
	const (
		standalone, hasCommitID, preparedXA, completedXA = 1, 2, 64, 128
		startAlter, rollbackAlter                        = 2, 8
	)
	in := fields{rest: body}
	id := gtid.ID{MariaDB: true, Server: le.Uint32(h[5:]), Number: in.uint(8), Domain: uint32(in.uint(4))}
	flags := in.uint(1)
	if flags&hasCommitID != 0 {
		in.bytes(8)
	}
	if in.short {
		return errMalformed
	}
	r.begin(id, int64(h.seconds())*1000, flags&standalone != 0)
	if flags&preparedXA != 0 {
		r.transaction.xa = &branch{}
	}
	if flags&(preparedXA|completedXA) == 0 {
		r.transaction.void = in.uint(1)&(startAlter|rollbackAlter) != 0
	}
	return nil
}

// previousGTIDs opens each file with all that came before it.
func (r *reader) previousGTIDs(body []byte) error {
	if r.cursor.gtids == nil {
		return nil
	}
	r.cursor.text = ""
	if r.cursor.gtids.AddEncoded(body) != nil {
		return errMalformed
	}
	return nil
}
