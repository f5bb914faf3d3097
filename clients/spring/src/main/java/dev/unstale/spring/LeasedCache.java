package dev.unstale.spring;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.springframework.data.redis.cache.RedisCache;
import org.springframework.data.redis.cache.RedisCacheConfiguration;

/** Keeps an asynchronous miss and its fill together. A writer sees them as unrelated calls. */
final class LeasedCache extends RedisCache {
  private final LeasedCacheWriter writer;

  LeasedCache(String name, LeasedCacheWriter writer, RedisCacheConfiguration configuration) {
    super(name, writer, configuration);
    this.writer = writer;
  }

  @Override
  @SuppressWarnings("unchecked")
  public <T> CompletableFuture<T> retrieve(Object key, Supplier<CompletableFuture<T>> loader) {
    Entry entry = writer.entry(getName(), serializeCacheKey(createCacheKey(key)), null);
    if (entry == null) {
      return super.retrieve(key, loader);
    }
    boolean nested = Call.current().hasPermit();
    return retrieve(key)
        .thenCompose(
            hit ->
                hit != null
                    ? CompletableFuture.completedFuture((T) hit.get())
                    : writer.load(
                        entry,
                        nested,
                        loader,
                        value -> encode(key, value),
                        bytes -> (T) fromStoreValue(deserializeCacheValue(bytes))));
  }

  private Fill encode(Object key, Object value) {
    Object stored = toStoreValue(value);
    Duration ttl = getCacheConfiguration().getTtlFunction().getTimeToLive(key, stored);
    return new Fill(serializeCacheValue(stored), ttl, true);
  }
}
