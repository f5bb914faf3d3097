package dev.unstale.spring;

import java.time.Duration;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.function.Supplier;
import org.springframework.dao.QueryTimeoutException;
import org.springframework.data.redis.cache.RedisCacheManager;
import org.springframework.data.redis.cache.RedisCacheWriter;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;

/** The starter's bean. It gives cache managers their leases, and counts their fills. */
public final class Unstale implements AutoCloseable {
  /** How long a reader waits for its turn to load while the cache is not trusted. */
  static final Duration PERMIT_PATIENCE = Duration.ofSeconds(30);

  private static final int WORKERS = 8;
  private static final int MOST_WAITING_STEPS = 10_000;

  private final UnstaleProperties properties;
  private final Supplier<RedisConnectionFactory> usualRedis;
  private final Semaphore permits;
  private final AtomicLongArray fills = new AtomicLongArray(Outcome.values().length);
  private final ScheduledThreadPoolExecutor timer =
      new ScheduledThreadPoolExecutor(2, threads("unstale-timer-"));
  private final ThreadPoolExecutor workers =
      new ThreadPoolExecutor(
          WORKERS,
          WORKERS,
          0,
          TimeUnit.SECONDS,
          new ArrayBlockingQueue<>(MOST_WAITING_STEPS),
          threads("unstale-async-"));

  Unstale(UnstaleProperties properties, Supplier<RedisConnectionFactory> usualRedis) {
    this.properties = properties;
    this.usualRedis = usualRedis;
    this.permits = new Semaphore(properties.maxUncachedLoads(), true);
    timer.setRemoveOnCancelPolicy(true);
  }

  /**
   * Returns a manager to use in place of the given one. The starter does this for every bean, so
   * call it only for a manager that is none, such as a part of a CompositeCacheManager.
   */
  public RedisCacheManager withLeases(RedisCacheManager manager) {
    RedisCacheManager leased = replace(manager);
    leased.initializeCaches();
    return leased;
  }

  /** Returns how many writes of leased keys have had the outcome. */
  public long fills(Outcome outcome) {
    return fills.get(outcome.ordinal());
  }

  /** Ends the starter's threads. */
  @Override
  public void close() {
    timer.shutdownNow();
    workers.shutdown();
  }

  RedisCacheManager replace(RedisCacheManager manager) {
    return LeasedCacheManager.replace(manager, this::wrap);
  }

  private LeasedCacheWriter wrap(RedisCacheWriter stock) {
    RedisConnectionFactory redis =
        StockWriter.field(stock, RedisConnectionFactory.class).orElseGet(usualRedis);
    Policy policy = new Policy(properties, redis, timer);
    return new LeasedCacheWriter(this, policy, new Leases(properties, redis, timer), stock);
  }

  void count(Outcome outcome) {
    fills.incrementAndGet(outcome.ordinal());
    if (outcome == Outcome.IN_TRANSACTION) {
      Warnings.log(
          "a value was not cached, because it was read inside a transaction; read it outside, or"
              + " set unstale.fill-after-commit");
    }
  }

  static QueryTimeoutException overloaded() {
    return new QueryTimeoutException(
        "the cache is not trusted, and no turn to load came within 30 s; run unstale status"
            + " --fresh, or raise unstale.max-uncached-loads");
  }

  UnstaleProperties properties() {
    return properties;
  }

  boolean bounded() {
    return properties.maxStaleness() != null;
  }

  Semaphore permits() {
    return permits;
  }

  ScheduledExecutorService timer() {
    return timer;
  }

  Executor workers() {
    return workers;
  }

  private static ThreadFactory threads(String prefix) {
    CustomizableThreadFactory factory = new CustomizableThreadFactory(prefix);
    factory.setDaemon(true);
    return factory;
  }
}
