package binlog

import (
	"bytes"
	"strings"
)

func (r *reader) query(kind byte, body []byte) error {
	const fixedSize, loadSize = 13, 13
	if len(body) < fixedSize {
		return errMalformed
	}
	in := fields{rest: body[fixedSize:]}
	if kind == executeLoadEvent {
		in.bytes(loadSize)
	}
	status := in.bytes(uint64(le.Uint16(body[11:])))
	database := in.bytes(uint64(body[8]))
	in.bytes(1)
	if in.short {
		return errMalformed
	}
	sql := in.rest
	if kind == zlibQueryEvent {
		var err error
		if sql, err = r.buffers.inflate(nil, sql); err != nil {
			r.transaction.endIfSingle()
			return err
		}
	}
	if handled, err := r.control(sql); handled {
		return err
	}
	r.transaction.endIfSingle()
	if r.transaction.void {
		return nil
	}
	statement := Statement{Database: string(database), SQL: string(sql)}
	// For CREATE TABLE ... SELECT, the server writes a definition before the rows. MySQL appends two words to it.
	if r.transaction.open && (strings.HasPrefix(statement.SQL, "CREATE TABLE ") || strings.HasPrefix(statement.SQL, "CREATE OR REPLACE TABLE ")) {
		statement.SQL, statement.ByServer = strings.TrimSuffix(statement.SQL, " START TRANSACTION"), true
	}
	statement.readStatus(status, r.mariaDB)
	if held := r.transaction.xa; held != nil {
		r.prepared.hold(held, change{statement: &statement})
		return nil
	}
	return r.statement(statement)
}

func (r *reader) statement(s Statement) error {
	r.tables.askAgain()
	return r.handler.Statement(s)
}

// control handles transaction control, which the server spells itself, always in the same way.
func (r *reader) control(sql []byte) (handled bool, err error) {
	after := func(prefix string) (string, bool) {
		if !bytes.HasPrefix(sql, []byte(prefix)) {
			return "", false
		}
		return string(sql[len(prefix):]), true
	}
	if bytes.HasPrefix(sql, []byte("ROLLBACK")) {
		r.undo()
	}
	switch string(sql) {
	case "BEGIN":
		r.transaction.open, r.transaction.single = true, false
		return true, nil
	case "COMMIT", "ROLLBACK": // A rollback is logged only for changes that it could not undo.
		return true, r.commit()
	}
	if bytes.HasPrefix(sql, []byte("SAVEPOINT ")) || bytes.HasPrefix(sql, []byte("ROLLBACK TO ")) {
		return true, nil
	}
	if _, ok := after("XA START "); ok {
		r.abandon()
		r.transaction = transaction{open: true, xa: &branch{}}
		return true, nil
	}
	if xid, ok := after("XA END "); ok {
		if held := r.transaction.xa; held != nil {
			held.xid = xid
		}
		return true, nil
	}
	if xid, ok := after("XA COMMIT "); ok {
		return true, r.xaCommit(xid)
	}
	if xid, ok := after("XA ROLLBACK "); ok {
		r.abandon()
		r.prepared.drop(xid)
		return true, nil
	}
	return false, nil
}

func (r *reader) undo() {
	if r.cursor.rollbacks++; r.transaction.xa != nil {
		r.transaction.xa.undid = true
	}
}

// readStatus reads the session's settings. Both servers write the ones we need before any that is not listed here.
func (s *Statement) readStatus(status []byte, mariaDB bool) {
	const flags, sqlMode, autoIncrement, charsets, timeZone, catalog = 0, 1, 3, 4, 5, 6
	const locale, databaseCharset, updatedTables, invoker, databases = 7, 8, 9, 11, 12
	const microseconds, explicitTimestamps = 13, 16
	in := fields{rest: status}
	for len(in.rest) > 0 {
		switch in.uint(1) {
		case flags:
			// A MariaDB that is too old to log the setting has it off by default.
			const mariaExplicitTimestamps = 1 << 24
			s.ImplicitTimestamps = in.uint(4)&mariaExplicitTimestamps == 0 && mariaDB
		case explicitTimestamps:
			s.ImplicitTimestamps = in.uint(1) == 0
		case microseconds:
			in.bytes(3)
		case autoIncrement:
			in.bytes(4)
		case sqlMode:
			s.SQLMode = in.uint(8)
		case catalog, timeZone:
			in.bytes(in.uint(1))
		case locale, databaseCharset:
			in.bytes(2)
		case updatedTables:
			in.bytes(8)
		case invoker:
			in.bytes(in.uint(1))
			in.bytes(in.uint(1))
		case databases:
			// A count past the limit stands for a list that the server could not make.
			const limit = 16
			count := int(in.uint(1))
			if count > limit {
				continue
			}
			names := strings.SplitN(string(in.rest), "\x00", count+1)
			if len(names) <= count {
				return
			}
			s.Databases, in.rest = names[:count], in.rest[len(in.rest)-len(names[count]):]
		case charsets:
			s.ClientCollation = uint16(in.uint(2))
			in.bytes(2) // The connection's collation.
			s.ServerCollation = uint16(in.uint(2))
		default:
			return
		}
	}
}
