package follower

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source"
	"github.com/unstale/unstale/internal/source/mysql/internal/conn"
	"github.com/unstale/unstale/internal/source/mysql/internal/schema"
)

// settleLimit bounds the tries to read tables between the statements of a migration.
const settleLimit = 2 * time.Second

// Start returns the head of the binlog, with the definitions that hold exactly there. A table that is locked, or that is altered
// without a pause, is marked as unsure, and Follow goes on asking for it.
func Start(ctx context.Context, server *conn.Server, scope source.Scope) (source.Bookmark, error) {
	if err := server.CheckGranted(scope.Databases()); err != nil {
		return source.Bookmark{}, err
	}
	d := &definitions{server: server, scope: scope, catalog: new(schema.Catalog).WithCoverage(scope.Coverage())}
	today, err := schema.LoadDatabases(ctx, server, scope.Databases(), d.follows)
	if err != nil {
		return source.Bookmark{}, err
	}
	d.settle(ctx, today)
	d.putSnapshot(today)
	d.put(standIns(today)...)
	d.prune()
	return source.Bookmark{Position: today.At, Schema: d.catalog}, nil
}

// settle reads again the tables that were altered while a snapshot was taken, and moves the snapshot on to that later position.
// The binlog between the two tells which of the other definitions still hold. Each round is short, so it soon meets no DDL.
func (d *definitions) settle(ctx context.Context, s *schema.Snapshot) {
	for began := time.Now(); time.Since(began) < settleLimit; {
		var changing []row.TableName
		for name, unread := range s.Unread {
			if unread.Changing {
				changing = append(changing, name)
			}
		}
		if len(changing) == 0 {
			return
		}
		next, err := schema.LoadTables(ctx, d.server, changing)
		if err != nil {
			return // The snapshot is still right about what it holds.
		}
		between := lookAhead(ctx, d.server, s.At, next.At, settleLimit)
		if between.redefined[anyTable] {
			return
		}
		for name := range between.redefined {
			if _, had := s.Tables[name]; name.Name != "" && !had && d.follows(name) {
				s.Tables[name] = nil
			}
		}
		for name := range between.created {
			if _, had := s.Tables[name]; d.follows(name) && !had {
				s.Tables[name] = nil
			}
		}
		for name, t := range s.Tables {
			if between.created[name] || between.touches(name, t) {
				delete(s.Tables, name)
				s.Unread[name] = schema.Altered(t)
			}
		}
		maps.DeleteFunc(s.Charsets, func(database, _ string) bool { return between.redefined[row.TableName{Database: database}] })
		for name, unread := range next.Unread {
			if _, known := s.Tables[name]; !known {
				s.Unread[name] = unread
			}
		}
		for name, t := range next.Tables {
			s.Tables[name] = t
			delete(s.Unread, name)
		}
		s.At = next.At
	}
}

// standIns gives an unsure definition for each table that a snapshot could not read.
func standIns(s *schema.Snapshot) (tables []*schema.Table) {
	for name, unread := range s.Unread {
		t := cmp.Or(unread.Latest, &schema.Table{Unread: unread.Cause}).Named(name)
		t.Unsure = true
		tables = append(tables, t)
	}
	return tables
}

// rescope fits the catalog to edited rules. For a table that they add, only the server's current definition is known.
func (d *definitions) rescope(ctx context.Context, from conn.Position) error {
	d.catalog = d.catalog.WithCoverage(d.scope.Coverage())
	d.put(d.catalog.All()...)
	d.prune()
	today, err := schema.LoadDatabases(ctx, d.server, d.scope.Databases(), func(name row.TableName) bool {
		return d.follows(name) && d.catalog.Table(name) == nil
	})
	if err != nil {
		return err
	}
	for database, charset := range today.Charsets {
		d.catalog = d.catalog.WithCharset(database, cmp.Or(d.catalog.Charset(database), charset))
	}
	var joining []*schema.Table
	for name, t := range today.Tables {
		if t != nil && d.catalog.Table(name) == nil {
			joining = append(joining, t.Named(name))
		}
	}
	if len(joining) > 0 && !from.Covers(today.At) {
		between := lookAhead(ctx, d.server, from, today.At, lookAheadLimit)
		for _, t := range joining {
			t.Unsure = between.touches(t.Name, t)
		}
	}
	for _, t := range standIns(today) {
		if d.catalog.Table(t.Name) == nil {
			joining = append(joining, t)
		}
	}
	d.put(joining...)
	return nil
}
