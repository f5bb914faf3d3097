package follower

import (
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/source/mysql/internal/binlog"
	"github.com/unstale/unstale/internal/source/mysql/internal/rowimage"
	"github.com/unstale/unstale/internal/source/mysql/internal/spelling"
	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
)

func (f *follower) Statement(logged binlog.Statement) error {
	if err := f.catchUp(); err != nil {
		return err
	}
	parsed := Parse(logged, f.dialect)
	if err := f.checkProgramChange(parsed); err != nil {
		return err
	}
	if err := f.beforeKeysEnd(parsed); err != nil {
		return err
	}
	if err := f.beforeRedefinition(RedefinedBy(parsed)...); err != nil {
		return err
	}
	switch s := parsed.(type) {
	case statement.Harmless, statement.DropProgram:
		return nil
	case statement.Write:
		return f.write(s, logged.Databases)
	case statement.ReplaceRows:
		for _, name := range s.Tables {
			if err := f.reportTable(name, s.Verb+" ran on %s"); err != nil {
				return err
			}
		}
		return nil
	case statement.CreateTable:
		return f.createTable(s)
	case statement.AlterTable:
		return f.alterTable(s, f.dialect.Fold(row.TableName{Database: logged.Database}).Database)
	case statement.RenameTables:
		return f.renameTables(s)
	case statement.DropTables:
		return f.dropTables(s)
	case statement.DefineDatabase:
		return f.defineDatabase(s, rowimage.CharsetOf(int(logged.ServerCollation)))
	case statement.DropDatabase:
		return f.dropDatabase(s.Name)
	case statement.CreateTrigger:
		f.createTrigger(s)
		return nil
	case statement.DefineView:
		f.defineView(s)
		return nil
	}
	return f.reportEverything("the source logged a statement that unstale does not understand")
}

// Parse reads a statement in its client's character set.
func Parse(logged binlog.Statement, dialect statement.Dialect) statement.Statement {
	if logged.Parsed != nil {
		return logged.Parsed
	}
	session := statement.Session{
		Dialect: dialect, Database: logged.Database, SQLMode: logged.SQLMode, ImplicitTimestamps: logged.ImplicitTimestamps,
	}
	charset := rowimage.CharsetOf(int(logged.ClientCollation))
	toUTF8 := spelling.Text(charset)
	if toUTF8 == nil || logged.ByServer && utf8.ValidString(logged.SQL) || !strings.ContainsFunc(logged.SQL, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return statement.Parse(logged.SQL, session)
	}
	sql, ok := toUTF8(nil, []byte(logged.SQL))
	if !ok {
		return statement.Unknown{}
	}
	parsed := statement.Parse(string(sql), session)
	switch parsed.(type) {
	case statement.DropTables, statement.Write:
		// The server writes some of these itself, and then in UTF-8 whatever the client's character set.
		if utf8.ValidString(logged.SQL) && !reflect.DeepEqual(parsed, statement.Parse(logged.SQL, session)) {
			return statement.Unknown{}
		}
	}
	return parsed
}
