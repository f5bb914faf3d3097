package dev.unstale.spring;

import com.google.gson.JsonParseException;
import dev.unstale.spring.Settings.Owner;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.springframework.data.redis.connection.RedisConnection;
import org.springframework.data.redis.connection.RedisConnectionFactory;

/** Keeps up with a policy's settings in the background, so that no hit waits for them. */
final class Policy {
  private static final int SECONDS_BETWEEN_ASKS = 5;
  private static final int SECONDS_WHILE_UNKNOWN = 1;

  /** No freshness record has this rule, so its keys are never trusted. Their puts are stored. */
  static final Owner UNKNOWN =
      new Owner(new Settings("", "{\"format\":1,\"rules\":{}}"), "", 0, true);

  private final UnstaleProperties properties;
  private final RedisConnectionFactory redis;
  private final ScheduledExecutorService timer;
  private final CompletableFuture<Void> asked = new CompletableFuture<>();
  private final AtomicBoolean following = new AtomicBoolean();
  private byte[] text;

  /** Settings that Redis loses stay here. */
  private volatile Settings known;

  Policy(
      UnstaleProperties properties, RedisConnectionFactory redis, ScheduledExecutorService timer) {
    this.properties = properties;
    this.redis = redis;
    this.timer = timer;
  }

  /** Returns null for a key of no rule with leases. */
  Owner ownerOf(String key) {
    Settings settings = settings();
    if (settings != null) {
      return settings.ownerOf(key);
    }
    // Any key may be the policy's, and a bound must hold for it.
    return properties.maxStaleness() == null ? null : UNKNOWN;
  }

  /** Returns how the names begin that stand beside the policy's keys. Leases come first. */
  List<String> prefixes() {
    Settings settings = settings();
    if (settings == null || !settings.hasLeases()) {
      return List.of();
    }
    return settings.hasCopies()
        ? List.of(Names.LEASE_PREFIX, Names.COPY_PREFIX)
        : List.of(Names.LEASE_PREFIX);
  }

  /** The first ask is left to the first use, by which time the connection factory has started. */
  private Settings settings() {
    if (!asked.isDone()) {
      if (following.compareAndSet(false, true)) {
        timer.execute(this::follow);
      }
      asked.join();
    }
    return known;
  }

  /** Asks now, and then again for as long as the timer runs. */
  private void follow() {
    String name = properties.policy();
    try (RedisConnection connection = redis.getConnection()) {
      byte[] key = ("unstale:{" + name + "}:settings").getBytes(StandardCharsets.UTF_8);
      byte[] stored = connection.stringCommands().get(key);
      if (stored != null && !Arrays.equals(stored, text)) {
        known = new Settings(name, new String(stored, StandardCharsets.UTF_8));
        text = stored;
      }
      if (known != null && !known.hasLeases()) {
        Warnings.log(
            "no rule of the policy '%s' has keys with leases, so no key takes a lease or is"
                + " bounded; set leases: true on its rules",
            name);
      } else if (known == null) {
        Warnings.log(
            "this Redis has no settings of the policy '%s', so no key takes a lease; check that"
                + " unstale.policy is <namespace>.<name>, and that the policy is Ready and targets"
                + " this Redis and its database",
            name);
      }
    } catch (JsonParseException e) {
      Warnings.log("the settings of the policy '%s' cannot be followed: %s", name, e.getMessage());
    } catch (RuntimeException e) {
      Warnings.failure("reading the policy's settings", e);
    } finally {
      asked.complete(null);
    }
    int pause = known == null ? SECONDS_WHILE_UNKNOWN : SECONDS_BETWEEN_ASKS;
    timer.schedule(this::follow, pause, TimeUnit.SECONDS);
  }
}
