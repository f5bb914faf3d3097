# A single WordPress site with the Redis Object Cache plugin, the table prefix wp_ and no WP_REDIS_PREFIX.
# Deleting a group's last_changed key retires all of the group's cached queries.
apiVersion: unstale.dev/v1alpha1
kind: CacheConsistencyPolicy
metadata:
  name: wordpress
spec:
  source:
    mysql:
      address: mysql.shop.svc:3306
      database: shop
      secretRef: {name: shop-mysql}
  target:
    redis:
      addresses: [redis.shop.svc:6379]
  rules:
  - name: post
    table: wp_posts
    keys: ["wp:posts:#{ID}", "wp:posts:post_parent-#{ID}", "wp:posts:last_changed"]
  - name: page-ids
    table: wp_posts
    columns: [ID]
    when: "post_type == 'page'"
    keys: ["wp:posts:all_page_ids"]
  - name: post-dates
    table: wp_posts
    columns: [post_date, post_date_gmt, post_modified, post_modified_gmt]
    when: "post_status == 'publish'"
    keys: ["wp:timeinfo:lastpost#{field}-#{zone}", "wp:timeinfo:lastpost#{field}-#{zone}-#{post_type}"]
    each:
    - {name: field, values: [date, modified]}
    - {name: zone, values: [blog, gmt, server]}
    sweep: {ownsPattern: true} # a post type can have a hyphen
  - name: published-posts
    table: wp_posts
    columns: [post_date, post_author]
    when: "post_type == 'post' && post_status == 'publish'"
    keys: ["wp:calendar:get_calendar", "wp:transient:is_multi_author"]
  - name: commented-post # a query for comments can filter by these columns of their post
    table: wp_posts
    columns: [post_status, post_author, post_name, post_parent]
    when: "post_type != 'revision'"
    keys: ["wp:comment:last_changed"]
  - name: post-meta
    table: wp_postmeta
    keys: ["wp:post_meta:#{post_id}", "wp:posts:last_changed"]

  - name: term
    table: wp_terms
    keys: ["wp:terms:#{term_id}", "wp:terms:last_changed"]
  - name: term-taxonomy
    table: wp_term_taxonomy
    keys: ["wp:terms:#{term_id}", "wp:terms:last_changed"]
  - name: term-meta
    table: wp_termmeta
    keys: ["wp:term_meta:#{term_id}", "wp:terms:last_changed"]
  - name: term-relationship
    table: wp_term_relationships
    keys: ["wp:terms:last_changed"]
  - name: object-terms # no one row holds both parts of this key
    query: |
      SELECT t.term_id FROM wp_term_relationships r
      JOIN wp_term_taxonomy tt ON tt.term_taxonomy_id = r.term_taxonomy_id
      JOIN wp_terms t ON t.term_id = tt.term_id
      WHERE r.object_id = #{id} AND tt.taxonomy = #{taxonomy}
      ORDER BY t.name
    keys: ["wp:#{taxonomy}_relationships:#{id}"]
  - name: term-hierarchy
    table: wp_options
    when: "option_name.endsWith('_children')"
    keys: ["wp:terms:last_changed"]

  - name: comment
    table: wp_comments
    keys: ["wp:comment:#{comment_ID}", "wp:comment:last_changed"]
  - name: comment-dates
    table: wp_comments
    columns: [comment_date, comment_date_gmt]
    when: "comment_approved == '1'"
    keys: ["wp:timeinfo:lastcommentmodified-#{zone}"]
    each:
    - {name: zone, values: [blog, gmt, server]}
  - name: comment-meta
    table: wp_commentmeta
    keys: ["wp:comment_meta:#{comment_id}", "wp:comment:last_changed"]

  - name: user
    table: wp_users
    keys:
    - "wp:users:#{ID}"
    - "wp:userlogins:#{user_login.replace(':', '-')}"
    - "wp:userslugs:#{user_nicename.replace(':', '-')}"
    - "wp:useremail:#{user_email.replace(':', '-')}"
    - "wp:users:last_changed"
  - name: user-meta
    table: wp_usermeta
    keys: ["wp:user_meta:#{user_id}", "wp:users:last_changed"]

  - name: option
    table: wp_options
    keys: ["wp:options:#{option_name.replace(':', '-')}", "wp:options:alloptions", "wp:options:notoptions"]
  - name: calendar-options
    table: wp_options
    when: "option_name in ['start_of_week', 'gmt_offset', 'timezone_string', 'home', 'permalink_structure']"
    keys: ["wp:calendar:get_calendar"]

  - name: link
    table: wp_links
    keys: ["wp:bookmark:#{link_id}", "wp:bookmark:get_bookmarks"]
  - name: link-categories
    query: |
      SELECT tt.term_id FROM wp_term_relationships r
      JOIN wp_term_taxonomy tt ON tt.term_taxonomy_id = r.term_taxonomy_id
      WHERE r.object_id = #{id} AND tt.taxonomy = 'link_category'
    keys: ["wp:bookmark:#{id}", "wp:bookmark:get_bookmarks"]
