package rowimage

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/row"
)

// FuzzDecode reads arbitrary rows by an arbitrary table map, under a definition made up to fit it.
func FuzzDecode(f *testing.F) {
	document := []byte("\x00\x01\x00\x0f\x00\x0b\x00\x01\x00\x0c\x0c\x00k\x01v")
	for _, column := range [][]byte{
		{3}, {8}, {13}, {10}, {7}, {11}, {12}, {5, 8}, {17, 3}, {18, 6}, {19, 1}, {246, 20, 11}, {16, 3, 1},
		{15, 16, 0}, {141, 17, 0}, {254, 254, 16}, {254, 254, 4}, {254, 247, 1}, {254, 248, 2}, {252, 1}, {140, 1}, {245, 1}, {255, 4},
	} {
		tableMap := slices.Concat([]byte("\x01d\x00\x01t\x00\x01"), column[:1], []byte{byte(len(column) - 1)}, column[1:], []byte{1})
		for choice := range uint8(2) {
			f.Add(tableMap, slices.Concat([]byte{1, 1, 0, byte(len(document))}, document), uint8(Insert), choice)
			f.Add(tableMap, slices.Concat([]byte{1, 1, 1}, bytes.Repeat([]byte{0, 1, 0}, 8)), choice, choice)
		}
	}
	f.Fuzz(func(t *testing.T, tableMap, body []byte, kind, choice uint8) {
		m, err := ParseTableMap(tableMap, choice%2 == 0)
		if err != nil {
			require.ErrorIs(t, err, ErrMalformed)
			return
		}
		table := fittingTable(m, int(choice))
		d, err := NewDecoder(m, table, slices.Repeat([]row.Need{row.Spell}, len(table.Columns)))
		if err != nil {
			return
		}
		rows := 0
		err = d.Decode(Event{Kind: Kind(kind % 4), Body: body}, func(_, _ row.Row) error {
			rows++
			const bestDeflateRatio = 1032
			require.LessOrEqual(t, rows, len(body))
			require.LessOrEqual(t, cap(d.text), 8*bestDeflateRatio*len(body))
			return nil
		})
		require.True(t, err == nil || errors.Is(err, ErrMalformed))
	})
}

var typeNames = slices.Sorted(maps.Keys(sqlTypes))

func fittingTable(m *TableMap, choice int) *row.Table {
	charsets := []string{"binary", "latin1", "utf16", "ucs2", "utf32", "sjis", "ujis", "gb18030", "gb2312"}
	columns, _, _ := m.columns()
	table := &row.Table{}
	for _, l := range columns {
		var fitting []row.Column
		labels, scale := make([]string, 8*l.size), l.withOldScale(choice%7).scale
		for _, name := range typeNames {
			if t := sqlTypes[name]; t.code != l.code && t.oldCode != l.code {
				continue
			}
			for _, length := range []int{l.length, l.length / 2, l.length / 4} {
				c := row.Column{
					Type: name, Length: length, Scale: scale, Charset: charsets[choice%len(charsets)],
					Labels: labels, Unsigned: choice%3 == 0,
				}
				if l.couldBe(c) {
					fitting = append(fitting, c)
				}
			}
		}
		fitting = append(fitting, row.Column{Type: "unheard of"})
		table.Columns = append(table.Columns, fitting[choice/2%len(fitting)])
	}
	return table
}
