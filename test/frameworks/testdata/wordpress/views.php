<?php

// What the site shows, by name. The numbers are those of rows in content.sql, or of rows that a change inserts.

declare(strict_types=1);

$posts = fn (array $query) => (new WP_Query($query + ['fields' => 'ids', 'orderby' => 'ID']))->posts;
$terms = fn (array $query) => array_column(get_categories($query + ['hide_empty' => false]), 'name');
$termsOf = fn (int $post, string $taxonomy) => array_column(get_the_terms($post, $taxonomy) ?: [], 'name');
$comments = fn (array $query) => get_comments($query + ['fields' => 'ids']);
$users = fn (array $query) => array_map('intval', get_users($query + ['fields' => 'ID']));
$userBy = fn (string $field, string $value) => get_user_by($field, $value)->ID ?? null;
$inZones = fn (callable $time, ...$more) => array_map(fn ($zone) => $time($zone, ...$more), ['blog', 'gmt', 'server']);
$printed = function (callable $print) {
    ob_start();
    $print();
    return ob_get_clean();
};

return [
    'post' => fn () => get_post(10),
    'other-post' => fn () => get_post(11),
    'posts' => fn () => $posts([]),
    'search' => fn () => $posts(['s' => 'plums']),
    'post-by-slug' => fn () => $posts(['name' => 'apples']),
    'posts-by-author' => fn () => $posts(['author' => 3]),
    'post-counts' => fn () => [wp_count_posts(), wp_count_posts('post', 'readable'), count_user_posts(2)],
    'several-authors' => fn () => is_multi_author(),
    'archives' => fn () => wp_get_archives(['echo' => false]),
    'calendar' => function () use ($printed) {
        $GLOBALS['m'] = '202001';
        return $printed('get_calendar');
    },
    'last-published' => fn () => $inZones('get_lastpostdate'),
    'last-modified' => fn () => $inZones('get_lastpostmodified'),
    'last-case-study' => fn () => [
        $inZones('get_lastpostdate', 'case-study'), $inZones('get_lastpostmodified', 'case-study'),
    ],
    'next-post' => function () {
        $GLOBALS['post'] = get_post(10);
        return get_next_post()->ID ?? null;
    },
    'pages' => fn () => array_column(get_pages(), 'post_title'),
    'page-ids' => fn () => get_all_page_ids(),
    'page-by-path' => fn () => get_page_by_path('about/team')?->ID,
    'page-parents' => fn () => $posts(['post_type' => 'page', 'fields' => 'id=>parent']),
    'post-meta' => fn () => get_post_meta(10),
    'posts-by-meta' => fn () => $posts(['meta_key' => 'colour', 'meta_value' => 'red']),
    'menu' => fn () => array_column(wp_get_nav_menu_items(46) ?: [], 'url'),

    'term' => fn () => get_term(40),
    'terms' => fn () => $terms([]),
    'term-by-slug' => fn () => get_term_by('slug', 'fruit', 'category')->term_id ?? null,
    'used-terms' => fn () => $terms(['hide_empty' => true]),
    'child-terms' => fn () => $terms(['child_of' => 40]),
    'term-parents' => fn () => get_ancestors(1, 'category'),
    'hierarchy' => fn () => get_term_children(40, 'category'),
    'categories' => fn () => $termsOf(10, 'category'),
    'tags' => fn () => $termsOf(10, 'post_tag'),
    'regions' => fn () => $termsOf(10, 'sales-region'),
    'posts-by-term' => fn () => $posts(['cat' => 40]),
    'term-meta' => fn () => get_term_meta(40),
    'terms-by-meta' => fn () => $terms(['meta_key' => 'colour', 'meta_value' => 'red']),

    'comment' => fn () => get_comment(60)?->comment_content,
    'comments' => fn () => $comments(['post_id' => 10, 'status' => 'approve']),
    'replies' => fn () => $comments(['parent' => 60]),
    'public-comments' => fn () => $comments(['post_status' => 'publish']),
    'comment-counts' => fn () => [wp_count_comments(), wp_count_comments(10)],
    'comments-number' => fn () => get_comments_number(10),
    'last-comment' => fn () => $inZones('get_lastcommentmodified'),
    'comment-meta' => fn () => get_comment_meta(60),
    'comments-by-meta' => fn () => $comments(['meta_key' => 'colour', 'meta_value' => 'red']),

    'user' => fn () => get_userdata(2)->data ?? null,
    'user-by-login' => fn () => $userBy('login', 'Ann'),
    'user-by-slug' => fn () => $userBy('slug', 'ann'),
    'user-by-email' => fn () => $userBy('email', 'ann@example.com'),
    'users' => fn () => $users([]),
    'editors' => fn () => $users(['role' => 'editor']),
    'may-moderate' => fn () => user_can(2, 'moderate_comments'),
    'user-meta' => fn () => get_user_meta(2),

    'site-name' => fn () => get_bloginfo('name'),
    'lazy-option' => fn () => get_option('shop:motto'),
    'new-options' => fn () => [get_option('new_eager'), get_option('new_lazy')],

    'link' => fn () => get_bookmark(70),
    'links' => fn () => array_column(get_bookmarks(), 'link_name'),
    'links-by-term' => fn () => array_column(get_bookmarks(['category' => 47]), 'link_name'),

    'bystander' => fn () => [get_post(99), get_post_meta(99), get_comment(99), get_userdata(99)],
    'bystander-tags' => fn () => $termsOf(99, 'post_tag'),
];
