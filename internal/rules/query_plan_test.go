package rules_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/row"
)

func TestDDLThatChangesAQuerysResultReplansIt(t *testing.T) {
	id, note := row.Column{Name: "id", Kind: row.Integer, Bits: 32}, row.Column{Name: "note", Kind: row.Text}
	a, wider, b := tableOf("a", id), tableOf("a", id, note), tableOf("b", id)
	unread := &row.Table{TableName: b.TableName, Unread: "it is locked"}
	for name, c := range map[string]struct {
		before, after []*row.Table
		replanned     int
	}{
		"a column under *":                       {[]*row.Table{a, b}, []*row.Table{wider, b}, 1},
		"a column that is not read":              {[]*row.Table{a, b}, []*row.Table{a, tableOf("b", id, note)}, 0},
		"a column under * beside a locked table": {[]*row.Table{a, unread}, []*row.Table{wider, unread}, 1},
		"a column under * as the lock ends":      {[]*row.Table{a, unread}, []*row.Table{wider, b}, 1},
		"a drop beside a locked table":           {[]*row.Table{a, unread}, []*row.Table{unread}, 1},
		"only the end of the lock":               {[]*row.Table{a, unread}, []*row.Table{tableOf("a", id), b}, 0},
	} {
		set := compiled(t, v1alpha1.Rule{Name: "r", Query: "SELECT a.* FROM a JOIN b USING (id) WHERE a.id = #{id}", Keys: []string{"k:#{id}"}})
		require.Len(t, set.Replanned(c.before, c.after), c.replanned, name)
	}
}
