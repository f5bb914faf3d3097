package dev.unstale.spring;

import dev.unstale.spring.Settings.Owner;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.springframework.data.redis.cache.CacheStatistics;
import org.springframework.data.redis.cache.CacheStatisticsCollector;
import org.springframework.data.redis.cache.RedisCacheWriter;
import org.springframework.data.redis.connection.RedisConnection;

/** Reads and writes the keys of rules with leases, and hands all others to the stock writer. */
final class LeasedCacheWriter implements RedisCacheWriter {
  private final Unstale unstale;
  private final Policy policy;
  private final Leases leases;
  private final RedisCacheWriter stock;
  private final BlockingReads reads;
  private final CacheStatisticsCollector statistics;

  LeasedCacheWriter(Unstale unstale, Policy policy, Leases leases, RedisCacheWriter stock) {
    this.unstale = unstale;
    this.policy = policy;
    this.leases = leases;
    this.stock = stock;
    this.reads = new BlockingReads(unstale, leases);
    this.statistics =
        StockWriter.field(stock, CacheStatisticsCollector.class)
            .orElseGet(CacheStatisticsCollector::none);
  }

  @Override
  public byte[] get(String cache, byte[] key) {
    Entry entry = entry(cache, key, null);
    return entry == null ? stock.get(cache, key) : read(entry, false);
  }

  @Override
  public byte[] get(String cache, byte[] key, Duration idle) {
    Entry entry = entry(cache, key, idle);
    return entry == null ? stock.get(cache, key, idle) : read(entry, false);
  }

  @Override
  @SuppressWarnings("try")
  public byte[] get(String cache, byte[] key, Supplier<byte[]> load, Duration ttl, boolean idle) {
    Entry entry = entry(cache, key, idle ? ttl : null);
    if (entry == null) {
      return stock.get(cache, key, load, ttl, idle);
    }
    try (Call call = Call.begin()) {
      byte[] value = read(entry, true);
      if (value == null) {
        value = load.get();
        put(cache, key, value, ttl);
      }
      return value;
    }
  }

  @Override
  public CompletableFuture<byte[]> retrieve(String cache, byte[] key, Duration idle) {
    Entry entry = entry(cache, key, idle);
    if (entry == null) {
      return stock.retrieve(cache, key, idle);
    }
    if (unstale.bounded()) {
      return CompletableFuture.supplyAsync(() -> look(entry), unstale.workers());
    }
    return stock.retrieve(cache, Names.bytes(entry.name()), idleOf(entry));
  }

  @Override
  public void put(String cache, byte[] key, byte[] value, Duration ttl) {
    Entry entry = entry(cache, key, null);
    Miss miss = entry == null ? null : reads.take(entry);
    if (passesThrough(entry, miss)) {
      stock.put(cache, key, value, ttl);
    } else if (miss != null && !miss.unsure()) {
      miss.fill(new Fill(value, ttl, true));
    } else {
      unstale.count(Outcome.NO_MISS);
      unstale.offEventLoop(() -> leases.invalidate(entry));
    }
  }

  @Override
  public byte[] putIfAbsent(String cache, byte[] key, byte[] value, Duration ttl) {
    Entry entry = entry(cache, key, null);
    Miss miss = entry == null ? null : reads.take(entry);
    if (passesThrough(entry, miss)) {
      return stock.putIfAbsent(cache, key, value, ttl);
    }
    if (miss == null) {
      unstale.count(Outcome.NO_MISS);
    } else if (miss.fill(new Fill(value, ttl, false))) {
      return null;
    }
    return leases.look(entry).value();
  }

  private static boolean passesThrough(Entry entry, Miss miss) {
    return entry == null
        || entry.owner() == Policy.UNKNOWN
        || miss == null && entry.owner().ambiguous();
  }

  /** Nothing links this to its miss, and by key alone a slow reader could use a later lease. */
  @Override
  public CompletableFuture<Void> store(String cache, byte[] key, byte[] value, Duration ttl) {
    if (entry(cache, key, null) == null) {
      return stock.store(cache, key, value, ttl);
    }
    unstale.count(Outcome.NO_MISS);
    return CompletableFuture.completedFuture(null);
  }

  @Override
  public void remove(String cache, byte[] key) {
    Entry entry = entry(cache, key, null);
    if (entry == null) {
      stock.remove(cache, key);
    } else {
      unstale.offEventLoop(() -> delete(entry));
    }
  }

  @Override
  public void clean(String cache, byte[] glob) {
    unstale.offEventLoop(
        () -> {
          cleanLeasesAndCopies(cache, glob);
          stock.clean(cache, glob);
        });
  }

  // The next five override methods of Spring Data 4.

  public void evict(String cache, byte[] key) {
    remove(cache, key);
  }

  public boolean evictIfPresent(String cache, byte[] key) {
    Entry entry = entry(cache, key, null);
    return entry == null
        ? (Boolean) StockWriter.call(stock, "evictIfPresent", cache, key)
        : delete(entry);
  }

  public void clear(String cache, byte[] glob) {
    clean(cache, glob);
  }

  public boolean invalidate(String cache, byte[] glob) {
    cleanLeasesAndCopies(cache, glob);
    return (Boolean) StockWriter.call(stock, "invalidate", cache, glob);
  }

  public Object execute(Function<RedisConnection, ?> callback) {
    return StockWriter.call(stock, "execute", callback);
  }

  @Override
  public boolean supportsAsyncRetrieve() {
    return stock.supportsAsyncRetrieve();
  }

  @Override
  public CacheStatistics getCacheStatistics(String cache) {
    return stock.getCacheStatistics(cache);
  }

  @Override
  public void clearStatistics(String cache) {
    stock.clearStatistics(cache);
  }

  @Override
  public RedisCacheWriter withStatisticsCollector(CacheStatisticsCollector collector) {
    return new LeasedCacheWriter(unstale, policy, leases, stock.withStatisticsCollector(collector));
  }

  /** Returns null for a key of no rule with leases. idle is null unless a hit renews the key. */
  Entry entry(String cache, byte[] bytes, Duration idle) {
    String key = Names.of(bytes);
    Owner owner = policy.ownerOf(key);
    if (owner == null) {
      return null;
    }
    // A put of an ambiguous key does not reach its copies.
    int copy = owner.ambiguous() ? 0 : ThreadLocalRandom.current().nextInt(owner.copies() + 1);
    long idleMillis = idle == null ? 0 : owner.drawTtlMillis(idle);
    return new Entry(cache, key, Names.copy(key, copy), owner, idleMillis);
  }

  <T> CompletableFuture<T> load(
      Entry entry,
      boolean nested,
      Supplier<CompletableFuture<T>> loader,
      Function<T, Fill> encode,
      Function<byte[], T> decode) {
    Consumer<Outcome> count = counter(entry);
    return new AsyncRead<>(unstale, leases, entry, nested, count, loader, encode, decode).start();
  }

  private byte[] read(Entry entry, boolean patient) {
    byte[] value = look(entry);
    if (value == null) {
      value = reads.miss(entry, patient, counter(entry));
    }
    if (value != null) {
      reads.hit(entry);
    }
    return value;
  }

  /** The one round trip of a hit. */
  private byte[] look(Entry entry) {
    if (!unstale.bounded()) {
      return stock.get(entry.cache(), Names.bytes(entry.name()), idleOf(entry));
    }
    byte[] value = leases.look(entry).value();
    statistics.incGets(entry.cache());
    if (value == null) {
      statistics.incMisses(entry.cache());
    } else {
      statistics.incHits(entry.cache());
    }
    return value;
  }

  private Consumer<Outcome> counter(Entry entry) {
    return outcome -> {
      unstale.count(outcome);
      if (outcome == Outcome.STORED) {
        statistics.incPuts(entry.cache());
      }
    };
  }

  private boolean delete(Entry entry) {
    statistics.incDeletes(entry.cache());
    return leases.invalidate(entry);
  }

  /** Leases go first, or a reader could store between the scans. */
  private void cleanLeasesAndCopies(String cache, byte[] glob) {
    for (String prefix : policy.prefixes()) {
      StockWriter.cleanNow(stock, cache, Names.bytes(prefix + "*}:" + Names.of(glob)));
    }
  }

  private static Duration idleOf(Entry entry) {
    return entry.idleMillis() == 0 ? null : Duration.ofMillis(entry.idleMillis());
  }
}
