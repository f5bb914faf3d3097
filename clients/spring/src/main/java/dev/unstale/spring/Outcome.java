package dev.unstale.spring;

/** What became of a write of a leased key. */
public enum Outcome {
  /** The lease held. */
  STORED,
  /** A change removed the lease, the lease expired, or another reader had it. */
  REFUSED,
  /** The value was read or written inside a transaction. */
  IN_TRANSACTION,
  /** No miss on the same thread came first, so nothing shows when the value was read. */
  NO_MISS,
  /** The bound on staleness did not trust the cache. */
  NOT_FRESH,
  /** Redis failed. */
  FAILED
}
