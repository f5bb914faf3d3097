package dev.unstale.spring;

import dev.unstale.spring.Settings.Owner;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.springframework.data.redis.connection.RedisConnection;
import org.springframework.data.redis.connection.RedisConnectionFactory;

/**
 * The steps of the lease protocol in one Redis. Only a failed delete is thrown. Any other failure
 * is logged: the caller then loads, and nothing is stored.
 */
final class Leases {
  /** For how many lives of a lease its holder renews it, and other readers wait for it. */
  private static final int PATIENCE_IN_LIVES = 5;

  private final UnstaleProperties properties;
  private final RedisConnectionFactory redis;
  private final ScheduledExecutorService timer;

  Leases(
      UnstaleProperties properties, RedisConnectionFactory redis, ScheduledExecutorService timer) {
    this.properties = properties;
    this.redis = redis;
    this.timer = timer;
  }

  Duration life() {
    return properties.leaseTtl();
  }

  Duration patience() {
    return properties.leaseTtl().multipliedBy(PATIENCE_IN_LIVES);
  }

  /** Reads the key if the bound trusts it, and takes no lease. */
  Claim look(Entry entry) {
    return ask(entry, "", false);
  }

  /** Reads the key again, or else tries for its lease. Renew only a lease that will be ended. */
  Claim claim(Entry entry, boolean renew) {
    return ask(entry, UUID.randomUUID().toString(), renew);
  }

  private Claim ask(Entry entry, String token, boolean renew) {
    List<byte[]> reply;
    try {
      reply = Script.CLAIM.run(redis, entry.name(), claimArguments(entry, token));
    } catch (RuntimeException e) {
      Warnings.failure("reading a leased key", e);
      return Claim.lost(entry, Outcome.FAILED);
    }
    String found = Names.of(reply.get(0));
    if (found.equals("value")) {
      return new Claim(entry, reply.get(1), null, null, null, false);
    }
    String text = new String(reply.get(1), StandardCharsets.UTF_8);
    if (found.equals("untrusted")) {
      Warnings.log("reads go to the database, because %s; run unstale status --fresh", text);
      return Claim.lost(entry, Outcome.NOT_FRESH);
    }
    if (found.equals("lease") && text.equals(token)) {
      Future<?> renewal = renew ? keepRenewing(entry, token) : null;
      return new Claim(entry, null, token, renewal, Outcome.STORED, false);
    }
    boolean busy = found.equals("lease") && !text.equals("absent");
    return new Claim(entry, null, null, null, Outcome.REFUSED, busy);
  }

  private Object[] claimArguments(Entry entry, String token) {
    List<Object> arguments = new ArrayList<>();
    Collections.addAll(arguments, token, properties.leaseTtl().toMillis(), 0, entry.idleMillis());
    if (properties.maxStaleness() != null) {
      Owner owner = entry.owner();
      int slot = Names.slot(entry.name());
      long bound = properties.maxStaleness().toMillis();
      Collections.addAll(arguments, owner.settings().freshnessKey(slot), owner.rule(), slot, bound);
    }
    return arguments.toArray();
  }

  /** A loader that hangs must not keep the key uncached for ever, so the renewals end. */
  private Future<?> keepRenewing(Entry entry, String token) {
    long life = properties.leaseTtl().toMillis();
    long until = System.nanoTime() + patience().toNanos();
    Runnable renew =
        () -> {
          if (System.nanoTime() - until < 0) {
            quietly("renewing a lease", Script.RENEW, entry, token, life);
          }
        };
    return timer.scheduleWithFixedDelay(renew, life / 3, life / 3, TimeUnit.MILLISECONDS);
  }

  /** Stores the value if the claim's lease still holds. */
  Outcome store(Claim claim, Fill fill) {
    if (claim.token() == null) {
      return claim.outcome();
    }
    stopRenewing(claim);
    long millis = claim.entry().owner().drawTtlMillis(fill.ttl());
    Object[] arguments = {claim.token(), fill.value(), millis, fill.replaces() ? "" : "NX"};
    Long stored = quietly("storing a value", Script.STORE, claim.entry(), arguments);
    return stored == null ? Outcome.FAILED : stored == 1 ? Outcome.STORED : Outcome.REFUSED;
  }

  /** Spares other readers the wait for a lease to expire. */
  void release(Claim claim) {
    if (claim.token() != null) {
      stopRenewing(claim);
      quietly("giving up a lease", Script.RELEASE, claim.entry(), claim.token());
    }
  }

  /** Removes the key and its copies, and says whether any was there. */
  boolean invalidate(Entry entry) {
    long removed = 0;
    try (RedisConnection connection = redis.getConnection()) {
      for (int number = 0; number <= entry.owner().copies(); number++) {
        // A Cluster refuses one command for both while their slot moves. The lease goes first, or
        // a reader could store between the two.
        String name = Names.copy(entry.key(), number);
        connection.keyCommands().unlink(Names.bytes(Names.lease(name)));
        removed += connection.keyCommands().unlink(Names.bytes(name));
      }
    }
    return removed > 0;
  }

  static void stopRenewing(Claim claim) {
    if (claim.renewal() != null) {
      claim.renewal().cancel(false);
    }
  }

  private Long quietly(String doing, Script script, Entry entry, Object... arguments) {
    try {
      return script.run(redis, entry.name(), arguments);
    } catch (RuntimeException e) {
      Warnings.failure(doing, e);
      return null;
    }
  }
}
