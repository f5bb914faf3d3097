package rules_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// Map takes a column that an update's image omits for unchanged. These are the ways in which a server changes a column
// that the statement does not name.
func TestPartialImagesHideNoChange(t *testing.T) {
	const setup = `CREATE TABLE t (id INT PRIMARY KEY, n INT DEFAULT 0, note TEXT, stamped INT DEFAULT 0,
			touched TIMESTAMP NULL ON UPDATE CURRENT_TIMESTAMP, kind VARCHAR(9) DEFAULT 'plain',
			twice INT AS (n * 2) VIRTUAL, label TEXT AS (CONCAT('n', n)) STORED, tag TEXT AS (CONCAT('v', n)) VIRTUAL);
		CREATE TRIGGER stamp BEFORE UPDATE ON t FOR EACH ROW SET NEW.stamped = OLD.stamped + 1`
	// Each column has a rule that depends only on it, and one with it in the key.
	var watching []v1alpha1.Rule
	for _, column := range (list{"note", "stamped", "touched", "kind", "twice", "label", "tag"}) {
		watching = append(watching,
			v1alpha1.Rule{Name: "by-" + column, Table: "t", Keys: list{"by-" + column + ":#{id}"}, Columns: list{column}},
			v1alpha1.Rule{Name: column, Table: "t", Keys: list{column + ":#{" + column + "}"}})
	}
	generated := list{"by-twice:1", "by-label:1", "by-tag:1", "twice:2", "twice:10", "label:n1", "label:n5", "tag:v1", "tag:v5"}
	changes := []struct {
		sql        string
		gone, kept list
	}{
		{"UPDATE t SET n = 5 WHERE id = 1", append(list{"by-stamped:1", "by-touched:1", "stamped:1"}, generated...), list{"by-kind:1", "by-twice:2"}},
		{"UPDATE t SET kind = 'new' WHERE id = 1", list{"twice:2", "label:n1", "tag:v1", "note:old", "kind:rare", "kind:new"}, list{"by-kind:2"}},
		{"INSERT INTO t (id) VALUES (1) ON DUPLICATE KEY UPDATE n = 5", generated, list{"by-twice:2"}},
		{"REPLACE INTO t (id, n) VALUES (1, 5)", append(list{"by-note:1", "by-kind:1", "note:old", "kind:rare", "kind:plain"}, generated...), nil},
		{"INSERT INTO t (id) VALUES (3)", list{"by-note:3", "kind:plain", "twice:0", "label:n0", "tag:v0"}, nil},
		{"DELETE FROM t WHERE id = 1", list{"by-note:1", "note:old", "twice:2", "label:n1", "tag:v1"}, nil},
	}
	for _, flavor := range []testbed.Flavor{testbed.MySQL84, testbed.MariaDB} {
		t.Run(string(flavor), func(t *testing.T) {
			t.Parallel()
			mysql, redis := testbed.SharedMySQL(t, flavor), testbed.StartRedis(t)
			database := mysql.Database(t)
			mysql.Exec(t, database, setup)
			spec := testbed.PolicySpec(mysql.Spec(database), redis.Spec(), watching...)
			spec.Strategy.Type = v1alpha1.StrategyDelete
			unstale := testbed.StartUnstale(t, testbed.PolicyYAML(t, spec, testbed.Secrets()))
			unstale.AwaitSettled(t, mysql)
			for _, image := range (list{"NOBLOB", "MINIMAL"}) {
				for _, change := range changes {
					mysql.Exec(t, database, "DELETE FROM t; INSERT INTO t (id, n, note, kind) VALUES (1, 1, 'old', 'rare')")
					unstale.AwaitSettled(t, mysql)
					for _, key := range append(change.gone, change.kept...) {
						require.NoError(t, redis.Client.Set(t.Context(), key, "", 0).Err())
					}
					mysql.Exec(t, database, "SET binlog_row_image = "+image+"; "+change.sql)
					unstale.AwaitSettled(t, mysql)
					left, err := redis.Client.Keys(t.Context(), "*").Result()
					require.NoError(t, err)
					for _, key := range change.gone {
						assert.NotContains(t, left, key, "%s: %s", image, change.sql)
					}
					assert.Subset(t, left, change.kept, "%s: %s", image, change.sql)
				}
			}
		})
	}
}
