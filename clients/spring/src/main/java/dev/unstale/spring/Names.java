package dev.unstale.spring;

import java.nio.charset.StandardCharsets;
import org.springframework.data.redis.connection.ClusterSlotHashUtil;

/** The names of a key's lease and copies. A name is a String with one character for each byte. */
final class Names {
  static final String LEASE_PREFIX = "unstale:lease:";
  static final String COPY_PREFIX = "unstale:copy:";

  private static final int SLOTS = 16384;
  private static final int COPY_STRIDE = 10125;

  private Names() {}

  static String of(byte[] key) {
    return new String(key, StandardCharsets.ISO_8859_1);
  }

  static byte[] bytes(String name) {
    return name.getBytes(StandardCharsets.ISO_8859_1);
  }

  static int slot(String key) {
    return ClusterSlotHashUtil.calculateSlot(bytes(key));
  }

  static String lease(String key) {
    String tag = hashTag(key);
    if (tag.isEmpty()) {
      tag = key.isEmpty() || key.contains("}") ? Tags.BY_SLOT[slot(key)] : key;
    }
    return LEASE_PREFIX + "{" + tag + "}:" + key;
  }

  /** Copy 0 is the key itself. */
  static String copy(String key, int number) {
    if (number == 0) {
      return key;
    }
    String tag = Tags.BY_SLOT[(slot(key) + number * COPY_STRIDE) % SLOTS];
    return COPY_PREFIX + number + ":{" + tag + "}:" + key;
  }

  private static String hashTag(String key) {
    int open = key.indexOf('{');
    int close = key.indexOf('}', open);
    return open < 0 || close < 0 ? "" : key.substring(open + 1, close);
  }

  /** For each slot, the smallest decimal number that lies in it. Most applications never ask. */
  private static final class Tags {
    static final String[] BY_SLOT = new String[SLOTS];

    static {
      for (int number = 0, left = SLOTS; left > 0; number++) {
        String tag = Integer.toString(number);
        int slot = slot(tag);
        if (BY_SLOT[slot] == null) {
          BY_SLOT[slot] = tag;
          left--;
        }
      }
    }
  }
}
