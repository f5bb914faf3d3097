// Package wire is the stream from a relay to a member. It holds no byte of the binlog but the rows and table maps of granted
// databases: statements come parsed, and positions as numbers.
//
// A stream is chunks, each behind its length in four bytes. An empty chunk is a heartbeat. A chunk holds whole frames, each a kind
// and then its fields, as varints and counted bytes.
package wire

import (
	"encoding/gob"
	"time"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
)

const (
	// HeartbeatEvery is the longest that a relay is silent.
	HeartbeatEvery = 500 * time.Millisecond
	// MaxPart is the most of a rows event that one frame holds, and about the size of a full chunk.
	MaxPart = 64 << 10

	lengthSize = 4
	maxChunk   = 16 << 20
	// maxRowsEvent is past the largest event that the package binlog passes on.
	maxRowsEvent = 80 << 20
	// maxStatement bounds a statement's frame. No definition of a table comes near.
	maxStatement = 4 << 20
	// maxTables and maxTableBytes bound the table maps that both ends remember.
	maxTables     = 4096
	maxTableBytes = 1 << 20
)

// The kinds of frame.
const (
	// planFrame opens the stream, and comes again whenever the relay opens a binlog stream for it.
	planFrame = iota + 1
	// fileFrame and originFrame give the file, and all of the GTID but its number, for the steps that follow.
	fileFrame
	originFrame
	// tableFrame gives a table map the next number. After number 0, the earlier ones are forgotten.
	tableFrame
	// seeFrame comes before the frames of an event, and passFrame ends one or more transactions.
	seeFrame
	passFrame
	undoFrame
	rowsFrame
	statementFrame
	unknownFrame
	cascadeFrame
	// endFrame has the problem that ends the stream.
	endFrame
)

// The flags of a rowsFrame, above the kind of its event.
const (
	kindMask       = 3
	cascadesLogged = 4
	firstPart      = 8
	lastPart       = 16
)

// Part is a piece of a rows event. A first part takes the place of an event that was left unfinished.
type Part struct {
	Body        []byte
	First, Last bool
}

// Cascade says that a change in a database which is not granted has reached a table, through a foreign key.
type Cascade struct {
	Table row.TableName `json:"table"`
	// Columns were set. Without any, rows were deleted.
	Columns []string `json:"columns,omitempty"`
}

type plan struct {
	GTIDs       string        `json:"gtids,omitempty"`
	OffsetsFrom conn.Position `json:"offsetsFrom,omitzero"`
	GTIDsFrom   conn.Position `json:"gtidsFrom,omitzero"`
}

// sentStatement travels as gob, since the JSON of a column is that of checkpoints, and leaves fields out.
type sentStatement struct {
	Database        string
	Databases       []string
	ServerCollation uint16
	Parsed          statement.Statement
}

func init() {
	for name, kind := range map[string]statement.Statement{
		"write": statement.Write{}, "replaceRows": statement.ReplaceRows{}, "createTable": statement.CreateTable{},
		"alterTable": statement.AlterTable{}, "renameTables": statement.RenameTables{}, "dropTables": statement.DropTables{},
		"defineDatabase": statement.DefineDatabase{}, "dropDatabase": statement.DropDatabase{}, "createTrigger": statement.CreateTrigger{},
		"defineView": statement.DefineView{}, "dropProgram": statement.DropProgram{},
	} {
		gob.RegisterName(name, kind)
	}
}
