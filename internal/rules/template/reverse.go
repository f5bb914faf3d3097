package template

import (
	"encoding/hex"
	"regexp"
	"strings"

	"github.com/unstale/unstale/internal/row"
)

// Piece is the value that a key tells of one column.
type Piece struct {
	Column int
	Text   string
	// Recased says that the key has the text in lower or upper case, whatever the row has.
	Recased bool
}

// call finds the functions in a placeholder that only applies them to a column, such as upper(hex(id)).
var call = regexp.MustCompile("^((?:\\w+\\()+)(?:[\\pL\\pN_$]+|`[^`]*`)\\)+$")

// Reverse takes a text for each part of Shape. whole says that every placeholder has given a piece.
func (t *Template) Reverse(table *row.Table, texts []string) (pieces []Piece, whole bool) {
	whole = true
	for i, p := range t.parts {
		if p = p.in(table); p.isLiteral() {
			continue
		}
		if piece, ok := p.reverse(table, texts[i]); ok {
			pieces = append(pieces, piece)
		} else {
			whole = false
		}
	}
	return pieces, whole
}

func (p part) reverse(table *row.Table, text string) (piece Piece, ok bool) {
	if p.expression == nil {
		piece = Piece{Column: table.Find(p.column), Text: text}
		return piece, piece.Column >= 0
	}
	found, columns := call.FindStringSubmatch(p.expression.String()), p.expression.Columns()
	if found == nil || len(columns) != 1 || table.Find(columns[0]) < 0 {
		return piece, false
	}
	piece.Column = table.Find(columns[0])
	switch functions := found[1]; functions {
	case "lower(", "upper(":
		piece.Text, piece.Recased = text, true
		return piece, true
	case "hex(", "upper(hex(", "uuid(", "upper(uuid(", "uuidSwapped(":
		raw, err := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
		if piece.Text = string(raw); functions == "uuidSwapped(" && len(raw) == 16 {
			piece.Text = piece.Text[6:8] + piece.Text[4:6] + piece.Text[:4] + piece.Text[8:]
		}
		return piece, err == nil && table.Columns[piece.Column].IsBinary()
	}
	return piece, false
}
