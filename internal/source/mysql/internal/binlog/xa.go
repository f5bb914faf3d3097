package binlog

import "github.com/unstale/unstale/internal/source/mysql/internal/rowimage"

const (
	// xaBudget bounds the bytes held for all prepared transactions, with changeCost counted for each change besides its own.
	xaBudget   = 16 << 20
	changeCost = 128
	// xaBranches bounds their number.
	xaBranches = 10_000
)

const (
	errXAUnseen   = unreadable("an XA transaction was committed whose prepare was not seen")
	errXATooLarge = unreadable("an XA transaction was committed that was too large to hold from its prepare")
)

// prepared holds the changes of XA transactions, which are logged at XA PREPARE but visible only from XA COMMIT.
type prepared struct {
	byXID map[string]*branch
	size  int
}

type branch struct {
	xid     string
	changes []change
	size    int
	// lost, unless empty, says why changes is not the whole transaction.
	lost unreadable
	// undid says that a savepoint rolled some of them back.
	undid bool
}

// change is either a statement, or rows and their table.
type change struct {
	statement *Statement
	table     *table
	rows      rowimage.Event
}

func (p *prepared) hold(b *branch, c change) {
	size := changeCost + len(c.rows.Body)
	if c.statement != nil {
		size += len(c.statement.SQL)
	}
	if p.size+size > xaBudget {
		p.free(b)
		b.lost = errXATooLarge
	}
	if b.lost == "" {
		b.changes = append(b.changes, c)
		b.size += size
		p.size += size
	}
}

func (p *prepared) free(b *branch) {
	p.size -= b.size
	b.changes, b.size = nil, 0
}

func (p *prepared) drop(xid string) {
	if b := p.byXID[xid]; b != nil {
		p.free(b)
		delete(p.byXID, xid)
	}
}

func (r *reader) xaPrepare(body []byte) error {
	held := r.transaction.xa
	if onePhase := len(body) > 0 && body[0] != 0; onePhase {
		return r.commit()
	}
	r.transaction = transaction{}
	if held == nil {
		return nil
	}
	r.prepared.drop(held.xid)
	if len(r.prepared.byXID) >= xaBranches {
		r.prepared.free(held)
		return nil
	}
	if r.prepared.byXID == nil {
		r.prepared.byXID = map[string]*branch{}
	}
	r.prepared.byXID[held.xid] = held
	return nil
}

func (r *reader) xaCommit(xid string) error {
	// A transaction that is still open here is committed in one phase.
	if r.transaction.xa != nil {
		return r.commit()
	}
	r.transaction = transaction{}
	held := r.prepared.byXID[xid]
	if held == nil {
		return errXAUnseen
	}
	delete(r.prepared.byXID, xid)
	return r.deliver(held)
}

func (r *reader) deliver(held *branch) error {
	defer r.prepared.free(held)
	for _, c := range held.changes {
		if held.undid {
			r.cursor.rollbacks++
		}
		var err error
		if c.statement != nil {
			err = r.statement(*c.statement)
		} else if r.wants(c.table) {
			err = r.handler.Rows(c.table.tableMap, c.rows)
		}
		if err != nil {
			return err
		}
	}
	if held.lost != "" {
		return held.lost
	}
	return nil
}
