package shop;

import com.sun.net.httpserver.HttpServer;
import io.lettuce.core.api.async.RedisAsyncCommands;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.cache.Cache;
import org.springframework.cache.CacheManager;
import org.springframework.data.redis.connection.RedisConnection;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.stereotype.Component;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.TransactionTemplate;

/** The actions that test/clients/app_test.go describes. */
@Component
final class Routes implements AutoCloseable {
  private final Items items;
  private final Users users;
  private final Cache cache;
  private final RedisConnectionFactory redis;
  private final JdbcTemplate database;
  private final PlatformTransactionManager transactions;
  private final MeterRegistry meters = new SimpleMeterRegistry();
  private final HttpServer server;

  Routes(
      Items items,
      Users users,
      CacheManager caches,
      RedisConnectionFactory redis,
      JdbcTemplate database,
      PlatformTransactionManager transactions,
      List<MeterBinder> binders,
      @Value("${shop.port}") int port)
      throws IOException {
    this.items = items;
    this.users = users;
    this.cache = caches.getCache("shop");
    this.redis = redis;
    this.database = database;
    this.transactions = transactions;
    binders.forEach(binder -> binder.bindTo(meters));
    server = Http.serve(port, this::inTransactionIfAsked);
  }

  @Override
  public void close() {
    server.stop(0);
  }

  private Object inTransactionIfAsked(String action, Map<String, String> query) {
    String kind = query.get("transaction");
    if (kind == null) {
      return act(action, query);
    }
    TransactionTemplate transaction = new TransactionTemplate(transactions);
    if (!kind.equals("repeatable")) {
      transaction.setIsolationLevel(TransactionDefinition.ISOLATION_READ_COMMITTED);
    }
    return transaction.execute(
        status -> {
          final Object savepoint = status.createSavepoint();
          if (kind.equals("rollback") || kind.equals("savepoint")) {
            database.update("UPDATE item SET version = 999 WHERE id = ?", id(query));
          }
          Object answer = act(action, query);
          if (kind.equals("rollback")) {
            status.setRollbackOnly();
          } else if (kind.equals("savepoint")) {
            status.rollbackToSavepoint(savepoint);
          }
          return answer;
        });
  }

  private Object act(String action, Map<String, String> query) {
    String key = query.get("key");
    Supplier<Long> load = () -> load(query);
    return switch (action) {
      case "get" -> items.get(key, load);
      case "sync" -> items.sync(key, load);
      case "transactional" -> items.transactional(key, load);
      case "nested" -> items.get(key, () -> items.sync(key, load));
      case "future" -> items.future(key, load).join();
      case "mono" -> items.mono(key, load).block();
      case "unlinked" -> items.unlinked(key, load).join();
      case "twice" -> twice(key, load);
      case "by_hand" -> done(() -> cache.put(key, cache.get(key) == null ? load.get() : 0L));
      case "heedless" -> heedless(key, load);
      case "added" -> cache.get(key) == null && cache.putIfAbsent(key, load.get()) == null;
      case "future_nested" -> items.sync(key + "0", () -> items.future(key, load).join());
      case "evict_on_event_loop" -> items.evictWhenDone(key, this::onEventLoop).join();
      case "put" -> items.put(key, 777L);
      case "evict" -> done(() -> items.evict(key));
      case "evict_first" -> done(() -> items.evictFirst(key));
      case "clear" -> done(items::clear);
      case "clear_first" -> done(items::clearFirst);
      case "fills" ->
          (long) meters.get("unstale.fills").tag("outcome", key).functionCounter().count();
      case "users" ->
          List.of(users.find(1), users.find(7, "ann"), users.findAll(), users.findByHand(1));
      case "bench" -> bench(key, load);
      default -> throw new IllegalArgumentException(action);
    };
  }

  private Long twice(String key, Supplier<Long> load) {
    Long value = cache.get(key, Long.class);
    if (value == null) {
      value = load.get();
      if (cache.get(key) == null) {
        cache.put(key, value);
      }
    }
    return value;
  }

  /** Puts what it loaded, although another reader has filled the key since. */
  private Long heedless(String key, Supplier<Long> load) {
    cache.get(key);
    Long value = load.get();
    cache.get(key);
    cache.put(key, value);
    return value;
  }

  /** Completes on the thread that reads the replies to the cache's own blocking commands. */
  private CompletableFuture<String> onEventLoop() {
    try (RedisConnection connection = redis.getConnection()) {
      var commands = (RedisAsyncCommands<?, ?>) connection.getNativeConnection();
      return commands.waitForReplication(1, 50).thenApply(String::valueOf).toCompletableFuture();
    }
  }

  private long bench(String key, Supplier<Long> load) {
    long began = System.nanoTime();
    for (int i = 0; i < 1000; i++) {
      items.get(key, load);
    }
    return (System.nanoTime() - began) / 1000;
  }

  private Long load(Map<String, String> query) {
    Long version =
        database.queryForObject("SELECT version FROM item WHERE id = ?", Long.class, id(query));
    if (query.containsKey("hook")) {
      try {
        URI.create(query.get("hook")).toURL().openStream().close();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    return version;
  }

  private static String id(Map<String, String> query) {
    return query.get("key").replaceAll(".*:", "");
  }

  private static String done(Runnable step) {
    step.run();
    return "";
  }
}
