package dev.unstale.spring;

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
  private final boolean byHand = !Call.current().ends();
  private final long began = System.nanoTime();
  private boolean ended;
  private boolean overtaken;

  Miss(Leases leases, Claim claim, Consumer<Outcome> count) {
    this.leases = leases;
    this.claim = claim;
    this.count = count;
  }

  /** Notes that the caller has seen a value after all. */
  final void overtake() {
    abandon();
    overtaken = true;
  }

  /** Says that a put need not be this miss's fill, and may be the application's own write. */
  final boolean unsure() {
    return overtaken || byHand && System.nanoTime() - began > leases.life().toNanos();
  }

  /** Returns whether the value was stored. */
  boolean fill(Fill fill) {
    if (TransactionSynchronizationManager.isActualTransactionActive()) {
      skip();
      return false;
    }
    return store(fill);
  }

  final boolean store(Fill fill) {
    if (ended) {
      return false;
    }
    ended = true;
    Outcome outcome = leases.store(claim, fill);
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
