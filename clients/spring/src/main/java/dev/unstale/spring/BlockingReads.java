package dev.unstale.spring;

import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.springframework.dao.CannotAcquireLockException;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** Pairs a miss with the put that follows it on the same thread. */
final class BlockingReads {
  private final Unstale unstale;
  private final Leases leases;

  BlockingReads(Unstale unstale, Leases leases) {
    this.unstale = unstale;
    this.leases = leases;
  }

  /**
   * Claims and remembers a key that was not found, or returns the value that has arrived since.
   *
   * @param patient whether to wait while another reader loads
   * @param count hears what became of the fill
   */
  byte[] miss(Entry entry, boolean patient, Consumer<Outcome> count) {
    Call call = Call.current();
    // A repeated miss claims nothing: its caller may yet store what it loaded after the first.
    boolean repeated = call.hasMissed(leases, entry.key());
    boolean inTransaction = TransactionSynchronizationManager.isActualTransactionActive();
    boolean barred =
        inTransaction
            && !(unstale.properties().fillAfterCommit() && TransactionMiss.readsCommitted());
    Claim claim;
    try {
      // A transaction does not wait, since another may hold its leases until it commits.
      claim = repeated || barred ? leases.look(entry) : claim(entry, patient && !inTransaction);
      if (claim.value() != null) {
        return claim.value();
      }
      // Nor does it wait for a permit, whose holders may be waiting for its connection.
      boolean capped = unstale.bounded() && call.ends() && !inTransaction;
      if (capped && claim.uncached() && !call.hasPermit()) {
        takePermit(call);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CannotAcquireLockException("interrupted while waiting to load a cached value", e);
    }
    if (barred && !claim.uncached()) {
      claim = Claim.lost(entry, Outcome.IN_TRANSACTION);
    }
    if (!repeated) {
      remember(call, claim, inTransaction, count);
    }
    return null;
  }

  /** Returns the miss that a put of the key fills, or null. */
  Miss take(Entry entry) {
    return Call.current().take(leases, entry.key());
  }

  /** Ends an earlier miss, so that a put that follows is no fill. */
  void hit(Entry entry) {
    Miss earlier = take(entry);
    if (earlier != null) {
      earlier.overtake();
      if (entry.owner().ambiguous()) {
        // With no miss to its name, that put would be stored.
        Call.current().remember(leases, entry.key(), earlier);
      }
    }
  }

  private Claim claim(Entry entry, boolean patient) throws InterruptedException {
    Backoff backoff = new Backoff();
    while (true) {
      Claim claim = leases.claim(entry, Call.current().ends());
      if (!patient || !claim.busy() || !backoff.within(leases.patience())) {
        return claim;
      }
      Thread.sleep(backoff.nextPauseMillis());
    }
  }

  private void takePermit(Call call) throws InterruptedException {
    if (!unstale.permits().tryAcquire(Unstale.PERMIT_PATIENCE.toNanos(), TimeUnit.NANOSECONDS)) {
      throw Unstale.overloaded();
    }
    call.holdPermit(unstale.permits()::release);
  }

  private void remember(Call call, Claim claim, boolean inTransaction, Consumer<Outcome> count) {
    String key = claim.entry().key();
    if (inTransaction && TransactionSynchronizationManager.isSynchronizationActive()) {
      Call thread = call.outermost();
      TransactionMiss miss =
          new TransactionMiss(leases, claim, count, ended -> thread.forget(leases, key, ended));
      TransactionSynchronizationManager.registerSynchronization(miss);
      thread.remember(leases, key, miss);
    } else {
      call.remember(leases, key, new Miss(leases, claim, count));
    }
  }
}
