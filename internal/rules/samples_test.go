package rules_test

import (
	"encoding/hex"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/internal/policy/policyfile"
	"github.com/unstale/unstale/internal/row"
	"github.com/unstale/unstale/internal/rules"
)

// tableAndRow reads fields written as "name type value".
func tableAndRow(name string, fields ...string) (*row.Table, row.Row) {
	kinds := map[string]row.Kind{"int": row.Integer, "bigint": row.Integer, "text": row.LongText, "datetime": row.DateTime}
	table, values := tableOf(name), row.Row(nil)
	for _, field := range fields {
		parts := strings.SplitN(field, " ", 3)
		table.Columns = append(table.Columns, row.Column{Name: parts[0], Kind: kinds[parts[1]], Bits: 64})
		values = append(values, row.Value{Text: []byte(parts[2]), State: row.Present})
	}
	return table, values
}

func TestSamplesGiveTheFrameworksKeys(t *testing.T) {
	user := list{"id bigint 42", "tenant_id int 7", "name text bob", "mobile text 5550100", "updated_at datetime 2025-01-02 03:04:05"}
	const when = " datetime 2025-01-02 03:04:05"
	post := list{
		"ID bigint 42", "post_type text page", "post_status text draft", "post_name text about", "post_author bigint 1", "post_parent bigint 0",
		"post_date" + when, "post_date_gmt" + when, "post_modified" + when, "post_modified_gmt" + when,
	}
	for _, c := range []struct {
		sample, table string
		fields, want  list
	}{
		{"spring-cache", "users", user, list{"users::42", "users::SimpleKey [7, bob]", "users::SimpleKey []", "\xac\xed\x00\x05t\x00\x07user:42"}},
		{"django", "auth_user", user, list{":1:user:42", ":1:template.cache.profile.edc04d7c2aa81e0c8ff0f86023ca6de2", ":1:template.cache.profile.0cda9f2afdbc52497ec73bc969f8bec6"}},
		{"laravel", "users", user, list{"laravel_database_laravel_cache:user:42"}},
		{"rails", "users", user, list{"shop:users/42/name", "shop:users/42", "shop:users/42-20250102030405000000"}},
		{"mybatis", "users", user, list{"com.example.shop.UserMapper", "com.example.shop.OrderMapper"}},
		{"mybatis", "orders", user, list{"com.example.shop.OrderMapper"}},
		{
			"go-zero", "user_account", append(list{"email text bob@example.com"}, user...),
			list{"cache:userAccount:id:42", "cache:userAccount:mobile:5550100", "cache:userAccount:email:{bob@example.com true}", "cache:userAccount:tenantId:name:7:bob"},
		},
		{
			"wordpress", "wp_posts", post,
			list{"wp:posts:42", "wp:posts:post_parent-42", "wp:posts:last_changed", "wp:posts:all_page_ids", "wp:comment:last_changed"},
		},
		{
			"wordpress", "wp_comments", list{"comment_ID bigint 42", "comment_approved text 1", "comment_date" + when, "comment_date_gmt" + when},
			list{
				"wp:comment:42", "wp:comment:last_changed",
				"wp:timeinfo:lastcommentmodified-blog", "wp:timeinfo:lastcommentmodified-gmt", "wp:timeinfo:lastcommentmodified-server",
			},
		},
		{"wordpress", "wp_commentmeta", list{"comment_id bigint 42"}, list{"wp:comment_meta:42", "wp:comment:last_changed"}},
		{"wordpress", "wp_termmeta", list{"term_id bigint 42"}, list{"wp:term_meta:42", "wp:terms:last_changed"}},
		{"wordpress", "wp_postmeta", list{"post_id bigint 42"}, list{"wp:post_meta:42", "wp:posts:last_changed"}},
		{"wordpress", "wp_usermeta", list{"user_id bigint 42"}, list{"wp:user_meta:42", "wp:users:last_changed"}},
		{"wordpress", "wp_options", list{"option_name text a:b"}, list{"wp:options:a-b", "wp:options:alloptions", "wp:options:notoptions"}},
		{
			"wordpress", "wp_users", list{"ID bigint 42", "user_login text Bob", "user_nicename text bob", "user_email text bob@example.com"},
			list{"wp:users:42", "wp:userlogins:Bob", "wp:userslugs:bob", "wp:useremail:bob@example.com", "wp:users:last_changed"},
		},
	} {
		t.Run(c.sample+"/"+c.table, func(t *testing.T) {
			sample, err := policyfile.Load("../../config/samples/"+c.sample+".yaml", "")
			require.NoError(t, err)
			set, err := rules.Compile(&sample.Spec, false)
			require.NoError(t, err)
			table, values := tableAndRow(c.table, c.fields...)
			affected, tables := set.Affected(table.TableName, nil), []*row.Table{table}
			for _, rule := range affected {
				require.Nil(t, rule.Check(tables))
			}

			emitted, causes := mapped(t, set.Bind(table), nil, values)
			require.Empty(t, causes)
			require.Equal(t, c.want, emitted)
			for _, key := range emitted {
				sweeps := func(rule *rules.Rule) bool { return set.Patterns(tables).Match(rule, key) == rules.Ours }
				require.True(t, slices.ContainsFunc(affected, sweeps), key)
			}
		})
	}
}

// The wanted bytes were written by the ObjectOutputStream of OpenJDK 17.
func TestJDKSerialization(t *testing.T) {
	const number = "000576616c7565787200106a6176612e6c616e672e4e756d62657286ac951d0b94e08b0200007870"
	table, _ := tableAndRow("item", "v text ")
	for _, c := range []struct{ template, value, want string }{
		{"#{jdkString(v)}", "é\x00😀", "aced000574000ac3a9c080eda0bdedb880"},
		{"#{hex(jdkString(v)).substring(0, 28)}", strings.Repeat("x", 1<<16), hex.EncodeToString([]byte("aced00057c000000000001000078"))},
		{"#{jdkLong(v)}", "-2", "aced00057372000e6a6176612e6c616e672e4c6f6e673b8be490cc8f23df0200014a" + number + "fffffffffffffffe"},
		{"#{jdkInteger(v)}", "42", "aced0005737200116a6176612e6c616e672e496e746567657212e2a0a4f781873802000149" + number + "0000002a"},
	} {
		emitted, _ := mapped(t, compiled(t, keys(c.template)).Bind(table), nil, row.Row{{Text: []byte(c.value), State: row.Present}})
		require.Len(t, emitted, 1, c.template)
		require.Equal(t, c.want, hex.EncodeToString([]byte(emitted[0])))
	}
}
