package dev.unstale.spring;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * The miss of one {@code sync = true} method that returns a future. No thread is held while it
 * waits. The method runs on a thread of the starter's, and so outside its caller's transaction.
 *
 * @param nested says that the caller is a load that has a permit already
 */
record AsyncRead<T>(
    Unstale unstale,
    Leases leases,
    Entry entry,
    boolean nested,
    Consumer<Outcome> count,
    Supplier<CompletableFuture<T>> loader,
    Function<T, Fill> encode,
    Function<byte[], T> decode) {

  CompletableFuture<T> start() {
    CompletableFuture<T> result = new CompletableFuture<>();
    inBackground(result, () -> attempt(result, new Backoff()));
    return result;
  }

  private void attempt(CompletableFuture<T> result, Backoff backoff) {
    Claim claim = leases.claim(entry, true);
    boolean needsPermit = claim.uncached() && unstale.bounded() && !nested;
    if (claim.value() != null) {
      result.complete(decode.apply(claim.value()));
    } else if (claim.busy() && backoff.within(leases.patience())) {
      again(result, backoff);
    } else if (!needsPermit || unstale.permits().tryAcquire()) {
      load(result, claim, needsPermit);
    } else if (backoff.within(Unstale.PERMIT_PATIENCE)) {
      again(result, backoff);
    } else {
      throw Unstale.overloaded();
    }
  }

  private void again(CompletableFuture<T> result, Backoff backoff) {
    Runnable attempt = () -> inBackground(result, () -> attempt(result, backoff));
    unstale.timer().schedule(attempt, backoff.nextPauseMillis(), TimeUnit.MILLISECONDS);
  }

  private void load(CompletableFuture<T> result, Claim claim, boolean hasPermit) {
    CompletableFuture<T> loaded = callLoader(hasPermit || nested);
    // A future that never completes must not keep its permit, or its renewals.
    loaded
        .copy()
        .orTimeout(leases.patience().toNanos(), TimeUnit.NANOSECONDS)
        .whenComplete(
            (value, failure) -> {
              Leases.stopRenewing(claim);
              if (hasPermit) {
                unstale.permits().release();
              }
            });
    loaded.whenComplete(
        (value, failure) -> inBackground(result, () -> finish(result, claim, loaded)));
  }

  private CompletableFuture<T> callLoader(boolean hasPermit) {
    try (Call call = Call.begin()) {
      if (hasPermit) {
        call.holdPermit(() -> {});
      }
      // thenCompose turns what the loader throws into a failed future.
      return CompletableFuture.completedFuture(null).thenCompose(unused -> loader.get());
    }
  }

  private void finish(CompletableFuture<T> result, Claim claim, CompletableFuture<T> loaded) {
    Miss miss = new Miss(leases, claim, count);
    try {
      miss.store(encode.apply(loaded.join()));
    } finally {
      miss.abandon();
    }
    result.complete(loaded.join());
  }

  /** Redis is called with blocking, which must not happen on a driver's event loop. */
  private void inBackground(CompletableFuture<T> result, Runnable step) {
    CompletableFuture.completedFuture(null)
        .thenRunAsync(step, unstale.workers())
        .exceptionally(
            failure -> {
              result.completeExceptionally(failure);
              return null;
            });
  }
}
