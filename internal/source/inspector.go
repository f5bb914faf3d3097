package source

import (
	"context"

	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/row"
)

// Inspector is a Source that also answers what the commands check and init ask.
type Inspector interface {
	Source

	// Warnings names the settings under which a syncer runs, but less well.
	Warnings(context.Context) ([]*problem.Problem, error)
	// UnloggedCascades lists the foreign keys' parents whose changes reach watched tables without showing in the log.
	UnloggedCascades(context.Context, Schema) ([]Cascade, error)
	// LooseColumns lists the columns in which different spellings, such as Ann and ann, count as one value.
	LooseColumns(context.Context, *row.Table) ([]LooseColumn, error)

	// TableNames lists the tables of a database, watched or not, and its views.
	TableNames(ctx context.Context, database string) (tables, views []row.TableName, err error)
	// Tables returns the definitions of all those tables, ordered by name.
	Tables(ctx context.Context, database string) ([]*row.Table, error)
	// Indexes lists those by which a table's rows can be found.
	Indexes(context.Context, *row.Table) ([]Index, error)
	// ForeignKeys lists those of a table that lead to a table of the same database.
	ForeignKeys(context.Context, *row.Table) ([]ForeignKey, error)
	// IndexStatement is what a person would run to give a table an index on the columns.
	IndexStatement(table *row.Table, columns []int) string
	// Search is Find for values that are only guessed. Values has a list for each column of By, and a row must have a value from
	// each list. Duplicate rows come once, and a value that the table cannot hold finds nothing.
	Search(context.Context, Match) ([]row.Row, error)
}

// Cascade is what deletes and key changes in a table can do to others.
type Cascade struct {
	Parent row.TableName
	// Readable is false if the account cannot read the parent, whose own parents are then unknown.
	Readable bool
	// UpToPrimary says that the source is a replica, which logs the changes if its primary does.
	UpToPrimary bool
	Changes     []UnknownRows
}

// LooseColumn is a column, and the collation that makes it loose.
type LooseColumn struct{ Name, Collation string }

// Index is one index of a table.
type Index struct {
	Name string
	// Columns holds indexes into the table's columns, and -1 for an expression.
	Columns []int
	Unique  bool
}

// ForeignKey leads from some columns of a table to as many of its Parent.
type ForeignKey struct {
	Parent                 string
	Columns, ParentColumns []string
}
