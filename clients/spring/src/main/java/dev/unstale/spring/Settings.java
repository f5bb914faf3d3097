package dev.unstale.spring;

import com.google.gson.Gson;
import com.google.gson.JsonParseException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import java.util.regex.Pattern;

/** The settings that a policy's syncer publishes for clients. */
final class Settings {
  private static final int FORMAT = 1;
  private static final int LONGEST_KEY = 4096;

  /**
   * The rule with leases that a key belongs to. An ambiguous key may be somebody else's too, so it
   * keeps its cache's TTL, and a put with no miss is stored.
   */
  record Owner(Settings settings, String rule, int copies, boolean ambiguous) {
    /** The policy's TTL with its jitter, or else the cache's. 0 is no expiry. */
    long drawTtlMillis(Duration caches) {
      Ttl ttl = settings.ttl;
      if (ttl == null || ambiguous) {
        return caches == null || caches.isNegative() ? 0 : caches.toMillis();
      }
      long spread = ttl.baseMillis * ttl.jitterPercent / 100;
      long jitter = ThreadLocalRandom.current().nextLong(-spread, spread + 1);
      return Math.max(ttl.baseMillis + jitter, 1);
    }
  }

  private record Stored(
      int format, Ttl ttl, Map<String, Rule> rules, List<Keys> keys, List<Master> masters) {}

  private record Ttl(long baseMillis, int jitterPercent) {}

  private record Rule(boolean leases, int copies) {}

  private record Keys(String regexp, String rule, boolean ambiguous) {}

  private record Master(List<int[]> slots, String freshness) {}

  private record Matcher(Pattern pattern, Owner owner) {}

  private final String stateId;
  private final Ttl ttl;
  private final List<Master> masters;
  private final List<Matcher> matchers;

  /** Throws JsonParseException for settings that this client cannot follow. */
  Settings(String stateId, String text) {
    Stored stored = new Gson().fromJson(text, Stored.class);
    if (stored == null || stored.format != FORMAT) {
      throw new JsonParseException("their format is not 1; use the client of the syncer's release");
    }
    if (stored.keys == null && stored.rules.values().stream().anyMatch(Rule::leases)) {
      throw new JsonParseException("they do not say which keys have leases; upgrade unstale");
    }
    this.stateId = stateId;
    ttl = stored.ttl;
    masters = Objects.requireNonNullElse(stored.masters, List.of());
    matchers =
        Objects.requireNonNullElse(stored.keys, List.<Keys>of()).stream()
            .map(keys -> matcher(keys, stored.rules))
            .toList();
  }

  private Matcher matcher(Keys keys, Map<String, Rule> rules) {
    Owner owner =
        keys.rule == null
            ? null
            : new Owner(this, keys.rule, rules.get(keys.rule).copies, keys.ambiguous);
    return new Matcher(Pattern.compile(keys.regexp, Pattern.DOTALL), owner);
  }

  boolean hasLeases() {
    return matchers.stream().anyMatch(matcher -> matcher.owner != null);
  }

  boolean hasCopies() {
    return matchers.stream().anyMatch(matcher -> matcher.owner != null && matcher.owner.copies > 0);
  }

  /** Returns null for a key of no rule with leases. */
  Owner ownerOf(String key) {
    if (key.length() <= LONGEST_KEY) {
      for (Matcher matcher : matchers) {
        if (matcher.pattern.matcher(key).matches()) {
          return matcher.owner;
        }
      }
    }
    return null;
  }

  String freshnessKey(int slot) {
    for (Master master : masters) {
      for (int[] span : master.slots) {
        if (span[0] <= slot && slot <= span[1]) {
          return master.freshness;
        }
      }
    }
    return "unstale:{" + stateId + "}:freshness";
  }
}
