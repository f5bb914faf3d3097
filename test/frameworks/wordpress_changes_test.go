//go:build frameworks

package frameworks_test

// wordPressChanges are made in order, on the rows of testdata/wordpress/content.sql. Each names the views of
// testdata/wordpress/views.php that must be stale until unstale has handled it.
var wordPressChanges = []struct{ name, stale, sql string }{
	{"edit a post", "post search", "UPDATE wp_posts SET post_title = 'Plums', post_content = 'Blue' WHERE ID = 10"},
	{"change a post's slug", "post post-by-slug", "UPDATE wp_posts SET post_name = 'plums' WHERE ID = 10"},
	{"change a post's author", "posts-by-author several-authors", "UPDATE wp_posts SET post_author = 3 WHERE ID = 11"},
	{"change a post's date", "calendar last-published", "UPDATE wp_posts SET post_date = '2020-01-25', post_date_gmt = '2020-01-25' WHERE ID = 11"},
	{"touch a post", "last-modified", "UPDATE wp_posts SET post_modified = '2020-02-20', post_modified_gmt = '2020-02-20' WHERE ID = 10"},
	{"publish a draft", "posts archives calendar last-published", "UPDATE wp_posts SET post_status = 'publish' WHERE ID = 12"},
	{"trash a post", "posts calendar public-comments several-authors", "UPDATE wp_posts SET post_status = 'trash' WHERE ID = 11"},
	{"insert a post", "posts archives last-published", "INSERT INTO wp_posts (ID, post_author, post_date, post_date_gmt) VALUES (13, 2, '2020-05-01', '2020-05-01')"},
	{"delete a post", "other-post", "DELETE FROM wp_posts WHERE ID = 11"},
	{"redate a custom post", "last-case-study", "UPDATE wp_posts SET post_date = '2019-06-01', post_date_gmt = '2019-06-01' WHERE ID = 30"},
	{"insert a page", "pages page-ids", "INSERT INTO wp_posts (ID, post_type, post_title) VALUES (22, 'page', 'Jobs')"},
	{"move a page", "page-by-path page-parents", "UPDATE wp_posts SET post_parent = 22 WHERE ID = 21"},
	{"make a post a page", "posts pages page-ids", "UPDATE wp_posts SET post_type = 'page' WHERE ID = 13"},
	{"delete a page", "pages page-ids", "DELETE FROM wp_posts WHERE ID = 20"},
	{"insert post meta", "post-meta posts-by-meta", "INSERT INTO wp_postmeta (post_id, meta_key, meta_value) VALUES (10, 'colour', 'red')"},
	{"update post meta", "post-meta posts-by-meta", "UPDATE wp_postmeta SET meta_value = 'blue' WHERE post_id = 10"},
	{"delete post meta", "post-meta", "DELETE FROM wp_postmeta WHERE post_id = 10"},
	{"change a menu item", "menu", "UPDATE wp_postmeta SET meta_value = '/shop' WHERE meta_key = '_menu_item_url'"},

	{"rename a term, and so reorder a post's", "term terms categories", "UPDATE wp_terms SET name = 'Produce' WHERE term_id = 40"},
	{"change a term's slug", "term term-by-slug", "UPDATE wp_terms SET slug = 'produce' WHERE term_id = 40"},
	{"describe a term", "term", "UPDATE wp_term_taxonomy SET description = 'Grown here' WHERE term_id = 40"},
	{"change a term's count", "used-terms", "UPDATE wp_term_taxonomy SET count = 1 WHERE term_id = 42"},
	{"insert a term", "terms", `INSERT INTO wp_terms (term_id, name, slug) VALUES (48, 'Nuts', 'nuts');
		INSERT INTO wp_term_taxonomy (term_taxonomy_id, term_id, taxonomy) VALUES (148, 48, 'category')`},
	{"give a term a parent", "child-terms hierarchy", `UPDATE wp_term_taxonomy SET parent = 40 WHERE term_id = 48;
		DELETE FROM wp_options WHERE option_name = 'category_children'`},
	{"nest a term deeper", "term-parents", "UPDATE wp_term_taxonomy SET parent = 48 WHERE term_id = 1"},
	{"drop the stored hierarchy later", "child-terms hierarchy", "DELETE FROM wp_options WHERE option_name = 'category_children'"},
	{"tag a post", "tags", "INSERT INTO wp_term_relationships (object_id, term_taxonomy_id) VALUES (10, 143)"},
	{"give a post a custom term", "regions", "INSERT INTO wp_term_relationships (object_id, term_taxonomy_id) VALUES (10, 145)"},
	{"move a post to another category", "categories posts-by-term", "UPDATE wp_term_relationships SET term_taxonomy_id = 142 WHERE term_taxonomy_id = 140"},
	{"untag a post", "tags", "DELETE FROM wp_term_relationships WHERE term_taxonomy_id = 143"},
	{"make a category a tag", "terms tags", "UPDATE wp_term_taxonomy SET taxonomy = 'post_tag' WHERE term_id = 41"},
	{"delete a term with its relations", "terms categories", `DELETE FROM wp_term_relationships WHERE term_taxonomy_id = 142;
		DELETE FROM wp_term_taxonomy WHERE term_id = 42; DELETE FROM wp_terms WHERE term_id = 42`},
	{"insert term meta", "term-meta terms-by-meta", "INSERT INTO wp_termmeta (term_id, meta_key, meta_value) VALUES (40, 'colour', 'red')"},
	{"update term meta", "term-meta terms-by-meta", "UPDATE wp_termmeta SET meta_value = 'blue'"},
	{"delete term meta", "term-meta", "DELETE FROM wp_termmeta"},

	{"edit a comment", "comment", "UPDATE wp_comments SET comment_content = 'Very tasty' WHERE comment_ID = 60"},
	{"approve a comment", "comments comment-counts last-comment", "UPDATE wp_comments SET comment_approved = '1' WHERE comment_ID = 61"},
	{"insert a reply", "comments replies comment-counts last-comment", `INSERT INTO wp_comments
		(comment_ID, comment_post_ID, comment_parent, comment_date, comment_date_gmt) VALUES (63, 10, 60, '2020-02-03', '2020-02-03')`},
	{"change a post's comment count", "comments-number", "UPDATE wp_posts SET comment_count = 3 WHERE ID = 10"},
	{"insert comment meta", "comment-meta comments-by-meta", "INSERT INTO wp_commentmeta (comment_id, meta_key, meta_value) VALUES (60, 'colour', 'red')"},
	{"update comment meta", "comment-meta comments-by-meta", "UPDATE wp_commentmeta SET meta_value = 'blue'"},
	{"delete comment meta", "comment-meta", "DELETE FROM wp_commentmeta"},
	{"delete a comment", "comment comments comment-counts", "DELETE FROM wp_comments WHERE comment_ID = 60"},

	{"change a user's name and password", "user", "UPDATE wp_users SET display_name = 'Anne', user_pass = MD5('new') WHERE ID = 2"},
	{"change a user's login", "user-by-login", "UPDATE wp_users SET user_login = 'Anne' WHERE ID = 2"},
	{"change a user's slug", "user-by-slug", "UPDATE wp_users SET user_nicename = 'anne' WHERE ID = 2"},
	{"change a user's email address", "user-by-email", "UPDATE wp_users SET user_email = 'anne@example.com' WHERE ID = 2"},
	// Before 6.3, WordPress caches no list of users.
	{"insert a user", "", "INSERT INTO wp_users (ID, user_login, user_nicename, user_email) VALUES (4, 'cy', 'cy', 'cy@example.com')"},
	{"insert user meta", "user-meta", "INSERT INTO wp_usermeta (user_id, meta_key, meta_value) VALUES (2, 'colour', 'red')"},
	{"change a user's role", "user-meta may-moderate", `UPDATE wp_usermeta SET meta_value = 'a:1:{s:6:"editor";b:1;}' WHERE user_id = 2 AND meta_key = 'wp_capabilities'`},
	{"take a capability from a role", "may-moderate", `UPDATE wp_options
		SET option_value = REPLACE(option_value, '"moderate_comments";b:1', '"moderate_comments";b:0') WHERE option_name = 'wp_user_roles'`},
	{"delete user meta", "user-meta", "DELETE FROM wp_usermeta WHERE meta_key = 'colour'"},
	{"delete a user", "user", "DELETE FROM wp_users WHERE ID = 2"},

	{"update an autoloaded option", "site-name", "UPDATE wp_options SET option_value = 'Market' WHERE option_name = 'blogname'"},
	{"update another option", "lazy-option", "UPDATE wp_options SET option_value = 'Fresher' WHERE option_name = 'shop:motto'"},
	{"insert options", "new-options", "INSERT INTO wp_options (option_name, option_value, autoload) VALUES ('new_eager', 'a', 'yes'), ('new_lazy', 'b', 'no')"},
	{"delete options", "new-options", "DELETE FROM wp_options WHERE option_name IN ('new_eager', 'new_lazy')"},
	{"start the week on Sunday", "calendar", "UPDATE wp_options SET option_value = '0' WHERE option_name = 'start_of_week'"},

	{"rename a link", "link links", "UPDATE wp_links SET link_name = 'Orchard'"},
	{"file a link under a category", "link links-by-term", "INSERT INTO wp_term_relationships (object_id, term_taxonomy_id) VALUES (70, 147)"},
}
