package mysql

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/row"
)

func TestFoundRowsOfAWideTableShareOneRow(t *testing.T) {
	selected := selection{&row.Table{Columns: make([]row.Column, 200)}, []int{150}}
	found := slices.Repeat([]row.Row{{{Text: []byte("7"), State: row.Present}}}, 1000)
	matches := 0
	allocations := testing.AllocsPerRun(1, func() {
		matches = 0
		for wide := range selected.widenInTurn(found) {
			if string(wide[150].Text) == "7" && wide[0].State == row.Absent {
				matches++
			}
		}
	})
	require.Equal(t, len(found), matches)
	require.Less(t, allocations, 10.0)
}
