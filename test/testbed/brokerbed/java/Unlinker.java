import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.Pipeline;

/** Sends a peer's deletes to Redis, many keys to an UNLINK and many of those to a round trip. */
final class Unlinker {
  private static final int KEYS_PER_COMMAND = 1000;

  private final Pipeline pipeline;
  private final String prefix;
  private final List<String> keys = new ArrayList<>();

  Unlinker(Properties settings) {
    int port = Integer.parseInt(settings.getProperty("redisPort"));
    pipeline = new Jedis("127.0.0.1", port, 0).pipelined();
    prefix = settings.getProperty("keyPrefix");
  }

  /** Takes the IDs of a row's old and new image, of which one may be null. */
  void add(String before, String after) {
    if (before != null) {
      keys.add(prefix + before);
    }
    if (after != null && !after.equals(before)) {
      keys.add(prefix + after);
    }
    if (keys.size() >= KEYS_PER_COMMAND) {
      send();
    }
  }

  /** Returns once Redis has deleted all. */
  void flush() {
    send();
    pipeline.sync();
  }

  private void send() {
    if (!keys.isEmpty()) {
      pipeline.unlink(keys.toArray(new String[0]));
      keys.clear();
    }
  }
}
