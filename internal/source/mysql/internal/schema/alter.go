package schema

import (
	"cmp"
	"slices"
	"strings"

	"github.com/unstale/unstale/internal/source/mysql/internal/statement"
)

// draftColumn is a column of the altered table, with its position in the old one, or -1.
type draftColumn struct {
	statement.Column
	origin int
	// change is the clause that touched it, if any.
	change *statement.ColumnChange
}

// Alter gives the definition after the statement, still under its old name, and the names that no longer stand for the
// same values. It gives nil if the statement does not fit the definition.
func (t *Table) Alter(alter statement.AlterTable) (altered *Table, rewritten []string) {
	altered = t.Named(t.Name)
	altered.Charset, altered.Versioned = cmp.Or(alter.Charset, t.Charset), t.Versioned || alter.Versioned
	if alter.Charset != "" || alter.Collation != "" {
		altered.Collation = alter.Collation
	}
	draft, ok := t.draft(t.withoutOverridden(alter.Columns), altered.resolve)
	if !ok || alter.Opaque {
		return nil, nil
	}
	altered.Columns = nil
	renamed := map[string]string{}
	for _, c := range draft {
		if alter.Convert {
			sameBytes := c.Charset == alter.Charset || c.Charset == "utf8mb3" && alter.Charset == "utf8mb4"
			if !sameBytes && !isASCII(strings.Join(c.Labels, "")) {
				return nil, nil // MySQL keeps the bytes of labels, and reads them in the new character set.
			}
			c.Column = altered.convert(c.Column)
		}
		if c.origin >= 0 {
			renamed[strings.ToLower(t.Columns[c.origin].Name)] = c.Name
		}
		altered.Columns = append(altered.Columns, c.Column)
	}
	for i, c := range altered.Columns {
		if altered.Columns[i].Reads = renameWords(c.Reads, renamed); slices.ContainsFunc(c.Reads, func(word string) bool {
			return renamed[word] != "" && !strings.EqualFold(renamed[word], word)
		}) {
			altered.Columns[i].Expression = ""
		}
	}
	altered.Keys = alterKeys(t.Keys, alter, renamed)
	altered.requirePrimaryKey()

	return altered, t.rewritten(alter, draft, altered)
}

// rewritten gives the names that no longer stand for the same values. altered has the columns of draft.
func (t *Table) rewritten(alter statement.AlterTable, draft []draftColumn, altered *Table) (rewritten []string) {
	// A copy of the table computes its generated columns anew, and unsettled has the columns over which they may then differ.
	// Over those in mild, only an expression that is not plain may.
	var unsettled, mild []string
	redefines := func(c draftColumn) bool { return c.change != nil }
	mayCopy := alter.Copies || alter.Convert || slices.ContainsFunc(draft, redefines)
	for origin, old := range t.Columns {
		i := slices.IndexFunc(draft, func(c draftColumn) bool { return c.origin == origin })
		if i < 0 {
			rewritten = append(rewritten, old.Name)
			continue
		}
		next := altered.Columns[i]
		touched := redefines(draft[i]) || alter.Convert && hasCharset(old.Column)
		switch {
		case !strings.EqualFold(old.Name, next.Name):
			rewritten = append(rewritten, old.Name, next.Name)
		case touched && next.Generated && !t.restates(old, next), // It may now hold what it could not before.
			alter.ZeroesDates && (old.Type == "date" || old.Type == "datetime"), // Which statements copy depends on the engine.
			!keepsValues(old, next, alter):
			rewritten = append(rewritten, old.Name)
		case alter.PadsChars && old.Type == "char", mayCopy && old.Type == "timestamp": // That is read in the session's time zone.
			unsettled = append(unsettled, old.Name)
		case !touched || computesAlike(old.Column, next.Column):
		case hasSameBytes(old.Column, next.Column):
			mild = append(mild, old.Name)
		default:
			unsettled = append(unsettled, old.Name)
		}
	}
	for _, c := range t.Columns {
		reads := func(name string) bool { return len(c.Reads) == 0 || hasName(c.Reads, name) }
		// A sum that a new sign makes fail stops the statement only if it is stored.
		risky := func(name string) bool {
			return reads(name) && (!c.Plain || c.Virtual && integerBits[t.Columns[t.Index(name)].Type] > 0)
		}
		if c.Generated && !hasName(rewritten, c.Name) && (slices.ContainsFunc(unsettled, reads) || slices.ContainsFunc(mild, risky)) {
			rewritten = append(rewritten, c.Name)
		}
	}
	if len(rewritten) > 0 {
		rewritten = t.WithGenerated(rewritten)
	}
	return rewritten
}

// withoutOverridden allows for MariaDB, where a clause can redefine a column that an earlier one adds. The column is then added
// by the later clause.
func (t *Table) withoutOverridden(changes []statement.ColumnChange) (kept []statement.ColumnChange) {
	for _, change := range changes {
		added := slices.IndexFunc(kept, func(c statement.ColumnChange) bool { return c.Old == "" && strings.EqualFold(c.New.Name, change.Old) })
		if added >= 0 && t.Index(change.Old) < 0 && change.New.Type != "" && !change.Optional {
			kept, change.Old = slices.Delete(kept, added, added+1), ""
		}
		kept = append(kept, change)
	}
	return kept
}

// draft follows the server's two steps: first columns are dropped and redefined where they stand, by their old names;
// then they are added and moved, in the statement's order and by their new names.
func (t *Table) draft(changes []statement.ColumnChange, resolve func(statement.Column) statement.Column) ([]draftColumn, bool) {
	draft := make([]draftColumn, len(t.Columns))
	for i, c := range t.Columns {
		draft[i] = draftColumn{Column: c, origin: i}
	}
	for i, change := range changes {
		switch at := t.Index(change.Old); {
		case change.Old == "", at < 0 && change.Optional:
		case at < 0:
			return nil, false
		case change.New.Type == "":
			draft[at].Name = change.New.Name
		default:
			draft[at].Column, draft[at].change = resolve(change.New), &changes[i]
		}
	}
	draft = slices.DeleteFunc(draft, func(c draftColumn) bool { return c.Name == "" })

	find := func(name string) int {
		return slices.IndexFunc(draft, func(c draftColumn) bool { return strings.EqualFold(c.Name, name) })
	}
	for i, change := range changes {
		at := slices.IndexFunc(draft, func(c draftColumn) bool { return c.change == &changes[i] })
		switch {
		case change.Old == "" && change.Optional && (t.Index(change.New.Name) >= 0 || find(change.New.Name) >= 0):
			continue
		case change.Old == "" && find(change.New.Name) >= 0:
			return nil, false
		case change.Old == "":
			at, draft = len(draft), append(draft, draftColumn{Column: resolve(change.New), origin: -1})
			draft[at].Assumed = true
		}
		if at < 0 || !change.First && change.After == "" {
			continue
		}
		moved := draft[at]
		draft = slices.Delete(draft, at, at+1)
		place := find(change.After) + 1
		if place == 0 && !change.First {
			return nil, false
		}
		draft = slices.Insert(draft, place, moved)
	}
	return draft, true
}

// renameWords adds the new names of the columns among words.
func renameWords(words []string, renamed map[string]string) []string {
	for _, word := range words {
		if name, ok := renamed[word]; ok && !hasName(words, name) {
			words = append(slices.Clip(words), strings.ToLower(name))
		}
	}
	return words
}

// alterKeys takes the new name of each column that is left, by its old name in lower case.
func alterKeys(old statement.Keys, alter statement.AlterTable, renamed map[string]string) statement.Keys {
	rename := func(columns []string) (names []string) {
		for _, column := range columns {
			if name, ok := renamed[strings.ToLower(column)]; ok {
				names = append(names, name)
			}
		}
		return names
	}
	keys := statement.Keys{PrimaryKey: alter.Added.PrimaryKey}
	if keys.PrimaryKey == nil && !alter.DropPrimaryKey {
		keys.PrimaryKey = rename(old.PrimaryKey)
	}
	for _, key := range old.ForeignKeys {
		if key.Columns = rename(key.Columns); key.Columns != nil && !hasName(alter.DropForeignKeys, key.Name) {
			keys.ForeignKeys = append(keys.ForeignKeys, key)
		}
	}
	keys.ForeignKeys = append(keys.ForeignKeys, alter.Added.ForeignKeys...)
	return keys
}
