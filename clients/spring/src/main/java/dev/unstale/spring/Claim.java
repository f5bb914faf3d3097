package dev.unstale.spring;

import java.util.concurrent.Future;

/**
 * What came of trying for a key's lease.
 *
 * @param value the key's value, if it has one after all
 * @param token set if the lease was won
 * @param renewal keeps a lease that was won from expiring, unless it is null
 * @param outcome what becomes of the fill, as things stand
 * @param busy says that another reader is loading the key
 */
record Claim(
    Entry entry, byte[] value, String token, Future<?> renewal, Outcome outcome, boolean busy) {

  static Claim lost(Entry entry, Outcome outcome) {
    return new Claim(entry, null, null, null, outcome, false);
  }

  /** Says that the load comes of Redis's not being trusted, or not answering. */
  boolean uncached() {
    return outcome == Outcome.NOT_FRESH || outcome == Outcome.FAILED;
  }
}
