//go:build frameworks

package frameworks_test

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/test/testbed"
)

// As in WordPress's own connections, an insert may leave out a text column, and a date may be zero.
const laxSQL = "SET sql_mode = '';\n"

func TestWordPressShowsWhatSQLWrote(t *testing.T) {
	t.Parallel()
	site := installWordPress(t)
	site.start(t, "wordpress")
	site.warm(t)
	// Keys of other sites, and keys that hold the only copy of a value.
	foreign := []string{
		"blog:posts:10", "blog:category_relationships:10", "wp2:options:alloptions", "wp:transient:doing_cron",
		"wp:site-transient:update_core", "wp:posts:plugin-lock", "wp:users:online", "wp:wc_session_id:10",
	}
	for _, key := range foreign {
		site.redis.Do(t, "SET", key, "s:4:\"kept\";")
	}
	bystanders := []string{"wp:posts:99", "wp:post_meta:99", "wp:post_tag_relationships:99", "wp:comment:99", "wp:users:99", "wp:userlogins:zoe"}

	before := site.warm(t)
	for _, change := range wordPressChanges {
		var stale views
		site.change(t, laxSQL+change.sql, func() { stale = site.get(t, "/cached") })
		site.requireKeys(t, change.name, bystanders)
		after := site.warm(t)
		site.requireTrue(t, change.name, after)
		require.NotEqual(t, before, after, "%s: no view shows it", change.name)
		for view := range strings.FieldsSeq(change.stale) {
			require.NotEqual(t, after[view], stale[view], "%s: %s is right without unstale", change.name, view)
		}
		before = after
	}
	require.Empty(t, site.redis.Client.Keys(t.Context(), "wp:counts:*").Val(), "the sample has no rule for this group")

	// The options stay, since WordPress cannot start without them.
	var truncate string
	for table := range strings.FieldsSeq("posts postmeta terms term_taxonomy termmeta term_relationships comments commentmeta users usermeta links") {
		truncate += "TRUNCATE wp_" + table + ";"
	}
	site.change(t, truncate+`CREATE TABLE options LIKE wp_options; INSERT INTO options SELECT * FROM wp_options;
		UPDATE options SET option_value = 'Swapped' WHERE option_name IN ('blogname', 'shop:motto');
		RENAME TABLE wp_options TO old_options, options TO wp_options`, func() {})
	site.requireTrue(t, "sweeps", site.warm(t))
	site.requireKeys(t, "sweeps", foreign)
	conditions := site.unstale.Status(t).Conditions
	require.False(t, meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionDegraded), "%v", conditions)
}

// views are the results of testdata/wordpress/views.php, each as JSON.
type views map[string]string

type wordPress struct {
	*recipe
	address string
}

// installWordPress serves the site with PHP's own server, which starts each request afresh but compiles WordPress only once.
func installWordPress(t *testing.T) wordPress {
	site := wordPress{newRecipe(t), testbed.FreeAddress(t)}
	site.mysql.Exec(t, "", "CREATE USER IF NOT EXISTS wordpress IDENTIFIED BY 'wordpress'; GRANT ALL ON "+site.database+".* TO wordpress")
	script, err := filepath.Abs("testdata/wordpress/site.php")
	require.NoError(t, err)
	php := testbed.NewServer(t, "/usr/bin/php")
	php.Args = []string{"-d", "opcache.enable=1", "-S", site.address, script}
	php.Env = []string{
		"WORDPRESS=" + testbed.Tool(t, "wordpress", "wordpress"),
		"DB_PORT=" + testbed.Port(site.mysql.Address), "DB_NAME=" + site.database, "REDIS_PORT=" + testbed.Port(site.redis.Address),
	}
	php.Answers(func(ctx context.Context) error {
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", site.address)
		if err != nil {
			return err
		}
		return connection.Close()
	})
	php.Start(t)

	site.get(t, "/install")
	content, err := os.ReadFile("testdata/wordpress/content.sql")
	require.NoError(t, err)
	site.mysql.Exec(t, site.database, laxSQL+string(content))
	return site
}

func (w wordPress) get(t *testing.T, path string) (shown views) {
	client := http.Client{Timeout: testbed.Patience}
	response, err := client.Get("http://" + w.address + path)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(body, &shown), "%s: %s", response.Status, body)
	return shown
}

// warm returns the views, and leaves them all cached. A request can write options, whose keys unstale then deletes.
func (w wordPress) warm(t *testing.T) (shown views) {
	options := func() string {
		return w.mysql.Value(t, "SELECT SUM(CRC32(CONCAT(option_id, option_value))) FROM "+w.database+".wp_options")
	}
	testbed.Eventually(t, "a request writes no option", func() bool {
		before := options()
		shown = w.get(t, "/cached")
		if options() == before {
			return true
		}
		w.unstale.AwaitSettled(t, w.mysql)
		return false
	})
	return shown
}

// requireTrue compares every view with that of a WordPress which has no cache.
func (w wordPress) requireTrue(t *testing.T, after string, shown views) {
	for view, want := range w.get(t, "/uncached") {
		require.Equal(t, want, shown[view], "%s: %s is stale", after, view)
	}
}

func (w wordPress) requireKeys(t *testing.T, after string, keys []string) {
	for _, key := range keys {
		require.EqualValues(t, 1, w.redis.Client.Exists(t.Context(), key).Val(), "%s: %s is gone", after, key)
	}
}
