package wire

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"encoding/json"

	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/source/mysql/internal/binlog"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/gtid"
	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
)

// Encoder gathers the frames of one stream into chunks. The zero value is ready for use.
type Encoder struct {
	frames []byte

	// These are what the member has been told.
	file       string
	origin     gtid.ID
	tables     map[*rowimage.TableMap]uint64
	tableBytes int
}

// Heartbeat is the empty chunk.
func Heartbeat() []byte { return make([]byte, lengthSize) }

// Len is the size of the frames so far.
func (e *Encoder) Len() int { return len(e.frames) }

// Chunk takes the frames so far.
func (e *Encoder) Chunk() []byte {
	chunk := newChunk(lengthSize + len(e.frames))
	binary.LittleEndian.PutUint32(chunk, uint32(len(e.frames)))
	copy(chunk[lengthSize:], e.frames)
	if e.frames = e.frames[:0]; cap(e.frames) > 4*MaxPart {
		e.frames = nil
	}
	return chunk
}

// Plan says how the steps that follow relate to the member's position.
func (e *Encoder) Plan(p conn.Plan) {
	e.json(planFrame, plan{p.GTIDs.String(), p.OffsetsFrom, p.GTIDsFrom})
}

// See must come before each event.
func (e *Encoder) See(s binlog.Step) {
	e.context(s)
	e.numbers(seeFrame, s.To.Offset, uint64(s.To.Time), s.GTID.Number)
}

// Pass ends transactions.
func (e *Encoder) Pass(s binlog.Step) {
	e.context(s)
	e.numbers(passFrame, s.To.Offset, uint64(s.To.Time), s.GTID.Number, s.Count, uint64(s.To.Anchor.Offset), uint64(s.To.Anchor.Sum))
	e.frames = append(binary.AppendUvarint(e.frames, uint64(len(s.Whole))), s.Whole...)
}

// Undo says that rows which were sent may have been rolled back.
func (e *Encoder) Undo() { e.numbers(undoFrame) }

// Rows takes the event's body from the part.
func (e *Encoder) Rows(m *rowimage.TableMap, event rowimage.Event, part Part) {
	flags := uint64(event.Kind) | flagIf(event.CascadesLogged, cascadesLogged) | flagIf(part.First, firstPart) | flagIf(part.Last, lastPart)
	e.numbers(rowsFrame, e.table(m), flags)
	e.counted(part.Body)
}

// Statement sends s.Parsed, and never s.SQL. It says whether that fits a frame.
func (e *Encoder) Statement(s binlog.Statement) bool {
	var body bytes.Buffer
	if gob.NewEncoder(&body).Encode(sentStatement{s.Database, s.Databases, s.ServerCollation, s.Parsed}) != nil || body.Len() > maxStatement {
		return false
	}
	e.numbers(statementFrame)
	e.counted(body.Bytes())
	return true
}

// Unknown says that anything may have changed.
func (e *Encoder) Unknown(cause string) {
	e.numbers(unknownFrame)
	e.counted([]byte(cause))
}

// Cascade says that some rows of one table may have changed.
func (e *Encoder) Cascade(c Cascade) { e.json(cascadeFrame, c) }

// End is the last frame.
func (e *Encoder) End(cause *problem.Problem) { e.json(endFrame, cause) }

func (e *Encoder) context(s binlog.Step) {
	if s.To.File != e.file {
		e.file = s.To.File
		e.numbers(fileFrame)
		e.counted([]byte(e.file))
	}
	origin := s.GTID
	if origin.Number = 0; origin != e.origin && s.GTID.Number != 0 {
		e.origin = origin
		e.numbers(originFrame, flagIf(origin.MariaDB, 1), uint64(origin.Domain), uint64(origin.Server))
		e.counted(append(origin.UUID[:], origin.Tag...))
	}
}

func (e *Encoder) table(m *rowimage.TableMap) uint64 {
	number, known := e.tables[m]
	if known {
		return number
	}
	if e.tables == nil || len(e.tables) == maxTables || e.tableBytes > maxTableBytes {
		e.tables, e.tableBytes = map[*rowimage.TableMap]uint64{}, 0
	}
	number = uint64(len(e.tables))
	e.tables[m], e.tableBytes = number, e.tableBytes+m.Size()
	e.numbers(tableFrame, number)
	e.counted(m.AppendTo(nil))
	return number
}

func (e *Encoder) numbers(kind byte, numbers ...uint64) {
	e.frames = append(e.frames, kind)
	for _, number := range numbers {
		e.frames = binary.AppendUvarint(e.frames, number)
	}
}

func (e *Encoder) counted(body []byte) {
	e.frames = append(binary.AppendUvarint(e.frames, uint64(len(body))), body...)
}

func (e *Encoder) json(kind byte, value any) {
	body, _ := json.Marshal(value) // The values hold only text and numbers.
	e.numbers(kind)
	e.counted(body)
}

func flagIf(set bool, flag uint64) uint64 {
	if set {
		return flag
	}
	return 0
}
