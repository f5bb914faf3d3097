package dev.unstale.spring;

import dev.unstale.spring.Settings.Owner;

/**
 * A key of a rule with leases, as one call uses it.
 *
 * @param cache the name of Spring's cache
 * @param key the key in Redis
 * @param name the key, or the copy of it that this call reads
 * @param idleMillis the life that a hit gives the key, or 0 to leave its life as it is
 */
record Entry(String cache, String key, String name, Owner owner, long idleMillis) {}
