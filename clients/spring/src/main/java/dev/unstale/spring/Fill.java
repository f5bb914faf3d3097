package dev.unstale.spring;

import java.time.Duration;

/**
 * A value to store.
 *
 * @param ttl the life that the cache gives it
 * @param replaces false if a value that is there already must stay
 */
record Fill(byte[] value, Duration ttl, boolean replaces) {}
