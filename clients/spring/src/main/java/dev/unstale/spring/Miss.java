package dev.unstale.spring;

import java.time.Duration;
import java.util.function.Consumer;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * A miss outside a transaction, until the put that fills it.
 *
 * <p>Under REPEATABLE READ a transaction can read an old row after taking a lease. At any level it
 * can read its own write and roll back, which no binlog shows. So no transaction stores.
 */
class Miss {
  private final Leases leases;
  private final Claim claim;
  private final Consumer<Outcome> count;
  private boolean ended;

  Miss(Leases leases, Claim claim, Consumer<Outcome> count) {
    this.leases = leases;
    this.claim = claim;
    this.count = count;
  }

  /** Returns whether the value was stored. */
  boolean fill(byte[] value, Duration ttl) {
    if (TransactionSynchronizationManager.isActualTransactionActive()) {
      skip();
      return false;
    }
    return store(value, ttl);
  }

  final boolean store(byte[] value, Duration ttl) {
    if (ended) {
      return false;
    }
    ended = true;
    Outcome outcome = leases.store(claim, value, ttl);
    count.accept(outcome);
    return outcome == Outcome.STORED;
  }

  final void skip() {
    abandon();
    count.accept(claim.uncached() ? claim.outcome() : Outcome.IN_TRANSACTION);
  }

  final void abandon() {
    if (!ended) {
      ended = true;
      leases.release(claim);
    }
  }
}
