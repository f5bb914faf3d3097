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
import org.springframework.util.ClassUtils;

/** The starter's bean. It gives cache managers their leases, and counts their fills. */
public final class Unstale implements AutoCloseable {
  /** How long a reader waits for its turn to load while the cache is not trusted. */
  static final Duration PERMIT_PATIENCE = Duration.ofSeconds(30);

  private static final String NETTY = "io.netty.util.concurrent.FastThreadLocalThread";
  private static final Class<?> NETTY_THREAD =
      ClassUtils.isPresent(NETTY, null) ? ClassUtils.resolveClassName(NETTY, null) : null;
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
   * Returns a manager to use in place of the given one. Call this only for a manager that the
   * starter cannot find, as within a CacheManager or a CacheResolver of your own.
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

  /**
   * Runs a step that blocks. On one of Netty's threads it could wait for a reply that this very
   * thread must read, so there it goes to the background, as Spring Data 4's own writes do.
   */
  void offEventLoop(Runnable step) {
    if (NETTY_THREAD == null || !NETTY_THREAD.isInstance(Thread.currentThread())) {
      step.run();
      return;
    }
    workers.execute(
        () -> {
          try {
            step.run();
          } catch (RuntimeException e) {
            Warnings.failure("removing a key", e);
          }
        });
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
