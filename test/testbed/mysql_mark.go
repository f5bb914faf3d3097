package testbed

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"
)

var fileAndOffset = regexp.MustCompile(`^(.+\.\d+):(\d+)$`)

// mark is the end of a binlog at some moment, in both of the forms that a checkpoint can take.
type mark struct {
	position mysql.Position
	flavor   string
	gtids    mysql.GTIDSet
}

// PassedBy returns a test of whether a checkpoint, as status shows it, has passed all that is committed now.
func (m *MySQL) PassedBy(t T) func(checkpoint string) bool {
	t.Helper()
	head := m.mark(t)
	return func(checkpoint string) bool { return head.passedBy(t, checkpoint) }
}

func (m *MySQL) mark(t T) mark {
	t.Helper()
	flavor, query := mysql.MySQLFlavor, "SELECT @@global.gtid_executed"
	if m.Flavor == MariaDB {
		flavor, query = mysql.MariaDBFlavor, "SELECT @@global.gtid_binlog_pos"
	}
	gtids, err := mysql.ParseGTIDSet(flavor, m.Value(t, query))
	require.NoError(t, err)
	file, offset := m.Head(t)
	return mark{mysql.Position{Name: file, Pos: uint32(offset)}, flavor, gtids}
}

func (m mark) passedBy(t T, checkpoint string) bool {
	t.Helper()
	if parts := fileAndOffset.FindStringSubmatch(checkpoint); parts != nil {
		offset, err := strconv.ParseUint(parts[2], 10, 32)
		require.NoError(t, err)
		return mysql.Position{Name: parts[1], Pos: uint32(offset)}.Compare(m.position) >= 0
	}
	gtids, err := mysql.ParseGTIDSet(m.flavor, checkpoint)
	require.NoError(t, err)
	return checkpoint != "" && gtids.Contain(m.gtids)
}

func (m mark) String() string { return fmt.Sprintf("%s %s", m.position, m.gtids) }
