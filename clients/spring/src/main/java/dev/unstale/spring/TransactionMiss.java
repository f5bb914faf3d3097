package dev.unstale.spring;

import java.sql.Connection;
import java.util.Objects;
import java.util.function.Consumer;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * A miss inside a transaction. It lasts until the transaction ends, since a transaction-aware cache
 * puts only then, and it stores only after a commit.
 */
final class TransactionMiss extends Miss implements TransactionSynchronization {
  private final Consumer<Miss> forget;
  private boolean mayStore;
  private Fill fill;

  TransactionMiss(Leases leases, Claim claim, Consumer<Outcome> count, Consumer<Miss> forget) {
    super(leases, claim, count);
    this.forget = forget;
    this.mayStore = claim.outcome() != Outcome.IN_TRANSACTION;
  }

  /** An unset level is the database's default, which for MySQL is REPEATABLE READ. */
  static boolean readsCommitted() {
    return TransactionSynchronizationManager.isSynchronizationActive()
        && Objects.equals(
            TransactionSynchronizationManager.getCurrentTransactionIsolationLevel(),
            Connection.TRANSACTION_READ_COMMITTED);
  }

  @Override
  boolean fill(Fill fill) {
    // While this transaction is suspended, the value is another's.
    mayStore &=
        TransactionSynchronizationManager.isSynchronizationActive()
            && TransactionSynchronizationManager.getSynchronizations().contains(this);
    if (mayStore) {
      this.fill = fill;
    } else {
      skip();
    }
    return false;
  }

  @Override
  public void savepointRollback(Object savepoint) {
    mayStore = false;
  }

  @Override
  public void afterCompletion(int status) {
    forget.accept(this);
    if (fill == null) {
      abandon();
    } else if (mayStore && status == STATUS_COMMITTED) {
      store(fill);
    } else {
      skip();
    }
  }
}
