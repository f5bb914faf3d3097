package dev.unstale.spring;

import java.time.Duration;

/** The pauses of a reader that waits for another. */
final class Backoff {
  private static final long LONGEST_PAUSE_MILLIS = 50;

  private final long began = System.nanoTime();
  private long pauseMillis = 1;

  boolean within(Duration patience) {
    return System.nanoTime() - began < patience.toNanos();
  }

  long nextPauseMillis() {
    pauseMillis = Math.min(2 * pauseMillis, LONGEST_PAUSE_MILLIS);
    return pauseMillis;
  }
}
