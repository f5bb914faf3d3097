package shop;

import java.nio.charset.StandardCharsets;
import java.time.Duration;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.cache.CacheManager;
import org.springframework.cache.annotation.CachingConfigurer;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.cache.support.CompositeCacheManager;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Scope;
import org.springframework.context.annotation.ScopedProxyMode;
import org.springframework.data.redis.cache.RedisCacheConfiguration;
import org.springframework.data.redis.cache.RedisCacheManager;
import org.springframework.data.redis.cache.RedisCacheWriter;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.serializer.GenericToStringSerializer;
import org.springframework.data.redis.serializer.RedisSerializationContext.SerializationPair;

/** An application that knows nothing of unstale. shop.cache picks how its cache is built. */
@SpringBootApplication(proxyBeanMethods = false)
@EnableCaching
class Shop {
  /** Stores a number as its digits, which other languages can read. */
  @Bean
  @ConditionalOnProperty(name = "shop.cache", havingValue = "digits")
  RedisCacheConfiguration digits() {
    return prefixed()
        .serializeValuesWith(
            SerializationPair.fromSerializer(
                new GenericToStringSerializer<>(Long.class, StandardCharsets.UTF_8)));
  }

  @Bean
  @ConditionalOnProperty(name = "shop.cache", havingValue = "own")
  RedisCacheManager own(RedisConnectionFactory redis) {
    return RedisCacheManager.builder(redis)
        .cacheDefaults(prefixed().entryTtl(Duration.ofDays(1)).enableTimeToIdle())
        .transactionAware()
        .enableStatistics()
        .build();
  }

  @Bean
  @ConditionalOnProperty(name = "shop.cache", havingValue = "subclass")
  RedisCacheManager subclass(RedisConnectionFactory redis) {
    return new RedisCacheManager(RedisCacheWriter.nonLockingRedisCacheWriter(redis), prefixed()) {};
  }

  @Bean
  @ConditionalOnProperty(name = "shop.cache", havingValue = "proxied")
  @Scope(proxyMode = ScopedProxyMode.TARGET_CLASS)
  RedisCacheManager proxied(RedisConnectionFactory redis) {
    return RedisCacheManager.builder(redis).cacheDefaults(prefixed()).build();
  }

  /** Neither the composite nor its part is a bean. */
  @Bean
  @ConditionalOnProperty(name = "shop.cache", havingValue = "composite")
  CachingConfigurer composite(RedisConnectionFactory redis) {
    return new CachingConfigurer() {
      @Override
      public CacheManager cacheManager() {
        return new CompositeCacheManager(
            RedisCacheManager.builder(redis).cacheDefaults(prefixed()).build());
      }
    };
  }

  private static RedisCacheConfiguration prefixed() {
    return RedisCacheConfiguration.defaultCacheConfig().prefixCacheNameWith(":1:");
  }
}
