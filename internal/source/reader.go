package source

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/unstale/unstale/internal/row"
)

// MaxAnswerBytes bounds the answer to Find, Get, Page and Run.
const MaxAnswerBytes = 8 << 20

// ErrTooLarge is wrapped by the error of a read whose answer was cut off.
var ErrTooLarge = fmt.Errorf("the answer is larger than %d bytes", MaxAnswerBytes)

// ErrBusy is wrapped by the error of a read that waited in vain for a lock or a connection, or ran out of time. The same read
// may work later.
var ErrBusy = errors.New("the source is busy")

// Reader reads the current rows. Values have the same text as they have in the log, and the caller may keep them. A row of a
// table is indexed like the table's columns, and those that were not asked for are absent.
type Reader interface {
	// Find returns the number of rows that match, and the rows. Each is valid only until the next, since there may be many.
	Find(context.Context, Match) (int, iter.Seq[row.Row], error)
	// Get returns the primary key and the named columns of the rows with the given primary keys. Each row shows every change that
	// the log has told of; a row for which that is in doubt is left out.
	Get(ctx context.Context, table *row.Table, columns []string, primaryKeys [][]string) ([]row.Row, error)
	// Page returns rows in the order of their primary key.
	Page(context.Context, Page) ([]row.Row, error)
	// Run answers a query that a policy's author wrote.
	Run(context.Context, Statement) (Result, error)

	// RandomKey picks a Page.After somewhere in the table, or gives nil if it cannot.
	RandomKey(context.Context, *row.Table) [][]byte
	// EstimateRows guesses the size of each table of a database. It gives nothing if it cannot.
	EstimateRows(ctx context.Context, database string) map[row.TableName]int64
	// Refine returns the table with the kinds that only the server can tell, such as JSON that is stored as text.
	Refine(context.Context, *row.Table) (*row.Table, error)
}

// Match asks for the rows in which some columns have given values.
type Match struct {
	Table *row.Table
	// Columns are to be read, and By to be compared. Both hold indexes into the table's columns.
	Columns, By []int
	// Values holds the choices, each with a text for every column of By.
	Values [][]string
	Limit  int
}

// Page asks for a stretch of a table, with the primary key and the named columns.
type Page struct {
	Table   *row.Table
	Columns []string
	// After is the primary key that the page starts after, or its first columns. It is nil for the first page.
	After [][]byte
	// Where is a condition that a policy's author wrote, or empty.
	Where string
	Limit int
}

// Statement is a query with parameters. The source sees to it that a parameter stays a value, whatever it holds.
type Statement struct {
	// Database is the default one.
	Database string
	// Each of Parameters lies between two of Texts.
	Texts      []string
	Parameters []Parameter
}

// Parameter is a value, with the column that it comes from.
type Parameter struct {
	Column row.Column
	Value  row.Value
}

// Result is the answer to a Statement. Its columns have only a name and a kind.
type Result struct {
	Columns []row.Column
	Rows    []row.Row
}
