package stream

import (
	"context"
	"fmt"
	"slices"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql"
)

// notYetSeen goes on from "its definition could not be read: ".
const notYetSeen = "no message has had a row of it yet; check its name and the publisher's filter, or give source.mysql"

// definitions is a source.Schema: a catalog, with its tables as far as the publisher can spell them.
type definitions struct {
	catalog mysql.Catalog
	tables  []*row.Table
	// byOrigin has each of those by the catalog's own, so that a table keeps its pointer until it changes.
	byOrigin map[*row.Table]*row.Table
	pending  []source.Pending
}

func (d *definitions) Tables() []*row.Table { return d.tables }

func (d *definitions) watched(name row.TableName) *row.Table {
	if i := slices.IndexFunc(d.tables, func(t *row.Table) bool { return t.TableName == name }); i >= 0 {
		return d.tables[i]
	}
	return nil
}

// define returns earlier, which may be nil, if the catalog is the same.
func (c Codec) define(catalog mysql.Catalog, earlier *definitions) *definitions {
	if earlier == nil {
		earlier = new(definitions)
	} else if earlier.catalog == catalog {
		return earlier
	}
	d := &definitions{catalog: catalog, byOrigin: map[*row.Table]*row.Table{}}
	for _, origin := range catalog.Schema().Tables() {
		table := earlier.byOrigin[origin]
		if table == nil {
			table = new(*origin)
			table.Columns = slices.Clone(table.Columns)
			c.Describe(table)
		}
		d.tables, d.byOrigin[origin] = append(d.tables, table), table
	}
	for _, name := range catalog.Assumed() {
		d.pending = append(d.pending, source.Pending{Table: name, Cause: fmt.Sprintf("the messages do not give the types of the columns of %s, so a date, "+
			"a decimal or bytes in a key would be misspelt; give source.mysql, or let the publisher send schemas", name)})
	}
	return d
}

// fit gives definitions for a scope. Those that were read for it are kept, since they are nearer to the changes that follow them.
func (s *Source) fit(ctx context.Context, scope source.Scope, earlier *definitions) (*definitions, error) {
	switch {
	case s.database == nil:
		return s.define(earlier.catalog.Awaiting(scope, s.named, notYetSeen), earlier), nil
	case earlier.catalog.Covers(scope):
		return s.define(earlier.catalog.On(s.database), earlier), nil
	}
	catalog, _, err := s.database.Catalog(ctx, scope, earlier.catalog)
	if err != nil {
		return nil, err
	}
	return s.define(catalog, earlier), nil
}
