<?php

// One request to WordPress, under "php -S". /install makes the tables, /cached prints the views as the object cache
// has them, and /uncached prints them as the database has them.

declare(strict_types=1);

// phpcs:disable PSR1.Files.SideEffects -- WordPress is configured by constants.
$action = $_SERVER['REQUEST_URI'];
define('ABSPATH', getenv('WORDPRESS') . '/');
// WordPress takes its object cache from this folder, if there is one in it.
define('WP_CONTENT_DIR', $action === '/cached' ? __DIR__ : getcwd());
define('WP_INSTALLING', $action === '/install');
define('WP_REDIS_PORT', (int) getenv('REDIS_PORT'));
define('DB_HOST', '127.0.0.1:' . getenv('DB_PORT'));
define('DB_NAME', getenv('DB_NAME'));
define('DB_USER', 'wordpress');
define('DB_PASSWORD', 'wordpress');
define('DB_CHARSET', 'utf8mb4');
define('WP_SITEURL', 'http://127.0.0.1');
define('DISABLE_WP_CRON', true);
define('WP_HTTP_BLOCK_EXTERNAL', true);
define('WP_DISABLE_FATAL_ERROR_HANDLER', true);
$table_prefix = 'wp_';

require ABSPATH . 'wp-includes/plugin.php';
add_filter('pre_http_request', fn () => new WP_Error('offline', 'This site makes no requests.'));
add_filter('pre_wp_mail', fn () => false);
// Transients would else be kept in the database.
add_action('muplugins_loaded', fn () => wp_using_ext_object_cache(true));
require ABSPATH . 'wp-settings.php';

if (WP_INSTALLING) {
    require ABSPATH . 'wp-admin/includes/upgrade.php';
    wp_install('Shop', 'admin', 'admin@example.com', false, '', 'password');
    exit('{}');
}
register_post_type('case-study', ['public' => true]);
register_taxonomy('sales-region', 'post');
echo json_encode(array_map(fn ($view) => json_encode($view()), require __DIR__ . '/views.php'));
