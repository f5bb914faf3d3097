package shop;

import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.springframework.cache.annotation.CacheConfig;
import org.springframework.cache.annotation.CacheEvict;
import org.springframework.cache.annotation.CachePut;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;
import reactor.core.publisher.Mono;

/** Each way to cache a row's version. */
@Service
@CacheConfig(cacheNames = "shop")
class Items {
  @Cacheable(key = "#p0")
  Long get(String key, Supplier<Long> load) {
    return load.get();
  }

  @Cacheable(key = "#p0", sync = true)
  Long sync(String key, Supplier<Long> load) {
    return load.get();
  }

  @Cacheable(key = "#p0")
  @Transactional
  Long transactional(String key, Supplier<Long> load) {
    return load.get();
  }

  @Cacheable(key = "#p0", sync = true)
  CompletableFuture<Long> future(String key, Supplier<Long> load) {
    return CompletableFuture.supplyAsync(load, step -> new Thread(step).start());
  }

  @Cacheable(key = "#p0", sync = true)
  Mono<Long> mono(String key, Supplier<Long> load) {
    return Mono.fromFuture(future(key, load));
  }

  @Cacheable(key = "#p0")
  CompletableFuture<Long> unlinked(String key, Supplier<Long> load) {
    return future(key, load);
  }

  @CachePut(key = "#p0")
  Long put(String key, Long value) {
    return value;
  }

  @CacheEvict(key = "#p0")
  void evict(String key) {}

  @CacheEvict(key = "#p0", beforeInvocation = true)
  void evictFirst(String key) {}

  @CacheEvict(key = "#p0")
  CompletableFuture<String> evictWhenDone(String key, Supplier<CompletableFuture<String>> write) {
    return write.get();
  }

  @CacheEvict(allEntries = true)
  void clear() {}

  @CacheEvict(allEntries = true, beforeInvocation = true)
  void clearFirst() {}
}
