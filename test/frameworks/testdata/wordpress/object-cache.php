<?php

// WordPress's object cache in Redis. Keys are named as the Redis Object Cache plugin names them on a single site.
// WordPress itself supplies the functions for several keys at once.

declare(strict_types=1);

function wp_cache_init(): void
{
    $redis = new Redis();
    $redis->connect('127.0.0.1', WP_REDIS_PORT);
    $GLOBALS['site_cache'] = (object) ['redis' => $redis, 'local' => [], 'localGroups' => []];
}

function site_cache_key(int|string $key, string $group): string
{
    $parts = [trim($GLOBALS['table_prefix'], '_'), $group ?: 'default', (string) $key];
    return implode(':', str_replace(':', '-', $parts));
}

// Null for a group that lasts only as long as the request.
function site_cache_redis(string $group): ?Redis
{
    global $site_cache;
    return in_array($group, $site_cache->localGroups, true) ? null : $site_cache->redis;
}

function wp_cache_get(int|string $key, string $group = '', bool $force = false, ?bool &$found = null): mixed
{
    global $site_cache;
    $name = site_cache_key($key, $group);
    $stored = $site_cache->local[$name] ?? site_cache_redis($group)?->get($name);
    $found = is_string($stored);
    if (!$found) {
        return false;
    }
    $site_cache->local[$name] = $stored;
    return unserialize($stored);
}

function wp_cache_set(int|string $key, mixed $value, string $group = '', int $seconds = 0): bool
{
    global $site_cache;
    $name = site_cache_key($key, $group);
    $site_cache->local[$name] = serialize($value);
    return site_cache_redis($group)?->set($name, $site_cache->local[$name], $seconds ? ['ex' => $seconds] : []) ?? true;
}

function wp_cache_add(int|string $key, mixed $value, string $group = '', int $seconds = 0): bool
{
    wp_cache_get($key, $group, false, $found);
    return !$found && wp_cache_set($key, $value, $group, $seconds);
}

function wp_cache_delete(int|string $key, string $group = ''): bool
{
    global $site_cache;
    $name = site_cache_key($key, $group);
    unset($site_cache->local[$name]);
    return site_cache_redis($group)?->del($name) !== 0;
}

function wp_cache_add_non_persistent_groups(array|string $groups): void
{
    global $site_cache;
    array_push($site_cache->localGroups, ...(array) $groups);
}

// On a single site, global groups have the same prefix as the others.
function wp_cache_add_global_groups(): void
{
}

function wp_cache_close(): bool
{
    return true;
}
