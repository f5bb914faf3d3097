package testbed

import (
	"database/sql"
	"strings"
)

// Lines returns a line for each row of a query, with tabs between its values, and \N for NULL.
func Lines(db *sql.DB, query string) (lines []string, err error) {
	rows, err := db.Query(query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	names, _ := rows.Columns() // it fails only once rows is closed
	values, texts := make([]any, len(names)), make([]string, len(names))
	for i := range values {
		values[i] = new(sql.NullString)
	}
	for rows.Next() {
		if err := rows.Scan(values...); err != nil {
			return nil, err
		}
		for i, value := range values {
			if texts[i] = `\N`; value.(*sql.NullString).Valid {
				texts[i] = value.(*sql.NullString).String
			}
		}
		lines = append(lines, strings.Join(texts, "\t"))
	}
	return lines, rows.Err()
}
