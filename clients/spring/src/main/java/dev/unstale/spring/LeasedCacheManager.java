package dev.unstale.spring;

import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.data.redis.cache.RedisCache;
import org.springframework.data.redis.cache.RedisCacheConfiguration;
import org.springframework.data.redis.cache.RedisCacheManager;
import org.springframework.data.redis.cache.RedisCacheWriter;
import org.springframework.util.ReflectionUtils;

/**
 * Stands in for a manager that Boot or the application has built. A manager shows neither its
 * writer nor its configuration, so both are read from its fields.
 */
final class LeasedCacheManager extends RedisCacheManager {
  private final LeasedCacheWriter writer;

  @SuppressWarnings("unchecked")
  private LeasedCacheManager(LeasedCacheWriter writer, DirectFieldAccessor original) {
    super(
        writer,
        (RedisCacheConfiguration) original.getPropertyValue("defaultCacheConfiguration"),
        (Boolean) original.getPropertyValue("allowRuntimeCacheCreation"),
        (Map<String, RedisCacheConfiguration>)
            original.getPropertyValue("initialCacheConfiguration"));
    this.writer = writer;
  }

  static RedisCacheManager replace(
      RedisCacheManager manager, Function<RedisCacheWriter, LeasedCacheWriter> wrap) {
    DirectFieldAccessor original = new DirectFieldAccessor(manager);
    RedisCacheWriter stock = (RedisCacheWriter) original.getPropertyValue("cacheWriter");
    // A proxy has no writer of its own. Its target is a bean, and is replaced as one.
    if (stock == null || stock instanceof LeasedCacheWriter) {
      return manager;
    }
    LeasedCacheWriter writer = wrap.apply(stock);
    if (manager.getClass() != RedisCacheManager.class) {
      swapWriter(manager, writer);
      return manager;
    }
    LeasedCacheManager copy = new LeasedCacheManager(writer, original);
    copy.setTransactionAware(manager.isTransactionAware());
    // Spring Data 4 has this field too.
    if (original.isReadableProperty("resetStrategy")) {
      new DirectFieldAccessor(copy)
          .setPropertyValue("resetStrategy", original.getPropertyValue("resetStrategy"));
    }
    return copy;
  }

  /** An application's subclass must stay what it is. It often keeps the writer a second time. */
  private static void swapWriter(RedisCacheManager manager, LeasedCacheWriter writer) {
    ReflectionUtils.doWithFields(
        manager.getClass(),
        field -> {
          ReflectionUtils.makeAccessible(field);
          field.set(manager, writer);
        },
        field -> field.getType() == RedisCacheWriter.class);
  }

  @Override
  protected RedisCache createRedisCache(String name, RedisCacheConfiguration configuration) {
    return new LeasedCache(
        name, writer, Objects.requireNonNullElse(configuration, getDefaultCacheConfiguration()));
  }
}
