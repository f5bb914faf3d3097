package dev.unstale.spring;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.core.NestedExceptionUtils;

/** Logs each kind of warning at most once a minute. */
final class Warnings {
  private static final Log LOG = LogFactory.getLog(Unstale.class);
  private static final long INTERVAL = TimeUnit.MINUTES.toNanos(1);
  private static final Map<String, Long> LAST = new ConcurrentHashMap<>();

  private Warnings() {}

  static void log(String template, Object... details) {
    long now = System.nanoTime();
    Long last = LAST.get(template);
    if (last == null || now - last >= INTERVAL) {
      LAST.put(template, now);
      LOG.warn(template.formatted(details));
    }
  }

  /** The text of an error can quote a key, so only the error's kind is logged. */
  static void failure(String doing, RuntimeException error) {
    Throwable cause = NestedExceptionUtils.getMostSpecificCause(error);
    log(doing + " failed with %s", cause.getClass().getName());
  }
}
