-- Replaces the content of a new site. A term's two IDs differ, so that a rule which takes one for the other fails.
DELETE FROM wp_posts;
DELETE FROM wp_postmeta;
DELETE FROM wp_comments;
DELETE FROM wp_term_relationships;

INSERT INTO wp_users (ID, user_login, user_nicename, user_email, display_name) VALUES
  (2, 'Ann', 'ann', 'ann@example.com', 'Ann'), (3, 'bob', 'bob', 'bob@example.com', 'Bob'), (99, 'zoe', 'zoe', 'zoe@example.com', 'Zoe');
INSERT INTO wp_usermeta (user_id, meta_key, meta_value) VALUES
  (2, 'wp_capabilities', 'a:1:{s:6:"author";b:1;}'), (3, 'wp_capabilities', 'a:1:{s:6:"editor";b:1;}');

INSERT INTO wp_posts (ID, post_type, post_status, post_name, post_parent, post_date) VALUES
  (10, 'post', 'publish', 'apples', 0, '2020-01-10'), (11, 'post', 'publish', 'pears', 0, '2020-01-11'),
  (12, 'post', 'draft', 'figs', 0, '2020-03-12'), (99, 'post', 'publish', 'bystander', 0, '2019-01-01'),
  (20, 'page', 'publish', 'about', 0, '2019-01-01'), (21, 'page', 'publish', 'team', 20, '2019-01-01'),
  (30, 'case-study', 'publish', 'orchard', 0, '2019-01-01'), (31, 'nav_menu_item', 'publish', 'home', 0, '2019-01-01');
UPDATE wp_posts SET post_author = 2, post_title = post_name, post_date_gmt = post_date, post_modified = post_date, post_modified_gmt = post_date;
INSERT INTO wp_postmeta (post_id, meta_key, meta_value) VALUES
  (31, '_menu_item_type', 'custom'), (31, '_menu_item_url', '/home'), (99, 'size', 'large');

INSERT INTO wp_terms (term_id, name, slug) VALUES
  (40, 'Fruit', 'fruit'), (41, 'Green', 'green'), (42, 'News', 'news'), (43, 'Sale', 'sale'), (44, 'Old', 'old'),
  (45, 'North', 'north'), (46, 'Main', 'main'), (47, 'Friends', 'friends');
INSERT INTO wp_term_taxonomy (term_taxonomy_id, term_id, taxonomy, count) VALUES
  (140, 40, 'category', 1), (141, 41, 'category', 1), (142, 42, 'category', 0), (143, 43, 'post_tag', 0), (144, 44, 'post_tag', 1),
  (145, 45, 'sales-region', 0), (146, 46, 'nav_menu', 1), (147, 47, 'link_category', 0);
INSERT INTO wp_term_relationships (object_id, term_taxonomy_id) VALUES (10, 140), (10, 141), (31, 146), (99, 144);

INSERT INTO wp_comments (comment_ID, comment_post_ID, comment_content, comment_approved, comment_date, comment_date_gmt) VALUES
  (60, 10, 'Tasty', '1', '2020-02-01', '2020-02-01'), (61, 10, 'Sour', '0', '2020-02-02', '2020-02-02'),
  (62, 11, 'Ripe', '1', '2020-01-20', '2020-01-20'), (99, 99, 'Hello', '1', '2019-01-01', '2019-01-01');

INSERT INTO wp_links (link_id, link_name) VALUES (70, 'Farm');
INSERT INTO wp_options (option_name, option_value, autoload) VALUES ('shop:motto', 'Fresh', 'no');
