package follower

import (
	"regexp"
	"strings"

	"github.com/unstale/unstale/internal/row"
)

// An online schema change fills a shadow copy of the table, then renames the table away and the shadow into its place. gh-ost
// calls them _t_gho and _t_del, the latter perhaps with a timestamp. pt-online-schema-change calls them _t_new and _t_old, with
// further underscores in front for as long as the name is taken.
var (
	shadowName  = regexp.MustCompile(`^_(.+)_gho$|^_(.+)_new$`)
	retiredName = regexp.MustCompile(`^_(.+?)(?:_[0-9]{14})?_del$|^_(.+)_old$`)
)

// originalsOf gives the tables that name may be the shadow of.
func originalsOf(name row.TableName) []row.TableName { return namedAfter(name, shadowName) }

// retiredFrom gives the tables that may have been renamed to name when a shadow took their place.
func retiredFrom(name row.TableName) []row.TableName { return namedAfter(name, retiredName) }

func namedAfter(name row.TableName, pattern *regexp.Regexp) []row.TableName {
	if !strings.HasPrefix(name.Name, "_") {
		return nil
	}
	match := pattern.FindStringSubmatch(name.Name)
	if match == nil {
		return nil
	}
	if ghost := match[1]; ghost != "" {
		return []row.TableName{{Database: name.Database, Name: ghost}}
	}
	var originals []row.TableName
	for table, more := match[2], true; more; table, more = strings.CutPrefix(table, "_") {
		originals = append(originals, row.TableName{Database: name.Database, Name: table})
	}
	return originals
}
