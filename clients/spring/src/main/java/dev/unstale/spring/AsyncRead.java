package dev.unstale.spring;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * The miss of one {@code sync = true} method that returns a future. No thread is held while it
 * waits. The method runs on a thread of the starter's, and so outside its caller's transaction.
 *
 * @param encode gives the bytes and the life of a value that was loaded
 */
record AsyncRead<T>(
    Unstale unstale,
    Leases leases,
    Entry entry,
    Consumer<Outcome> count,
    Supplier<CompletableFuture<T>> loader,
    Function<T, Encoded> encode,
    Function<byte[], T> decode) {

  record Encoded(byte[] value, Duration ttl) {}

  CompletableFuture<T> start() {
    CompletableFuture<T> result = new CompletableFuture<>();
    inBackground(result, () -> attempt(result, new Backoff()));
    return result;
  }

  private void attempt(CompletableFuture<T> result, Backoff backoff) {
    Claim claim = leases.claim(entry, true);
    boolean needsPermit = claim.uncached() && unstale.bounded();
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
    Miss miss = new Miss(leases, claim, count);
    BiConsumer<T, Throwable> finish =
        (value, failure) -> {
          try {
            if (failure == null) {
              Encoded encoded = encode.apply(value);
              miss.store(encoded.value, encoded.ttl);
            }
          } finally {
            miss.abandon();
          }
          if (failure == null) {
            result.complete(value);
          } else {
            result.completeExceptionally(failure);
          }
        };
    // thenCompose turns what the loader throws into a failed future.
    CompletableFuture.completedFuture(null)
        .thenCompose(unused -> loader.get())
        .whenComplete(
            (value, failure) -> {
              if (hasPermit) {
                unstale.permits().release();
              }
              if (!inBackground(result, () -> finish.accept(value, failure))) {
                Leases.stopRenewing(claim);
              }
            });
  }

  /** Redis is called with blocking, which must not happen on a driver's event loop. */
  private boolean inBackground(CompletableFuture<T> result, Runnable step) {
    try {
      CompletableFuture.runAsync(step, unstale.workers())
          .exceptionally(
              failure -> {
                result.completeExceptionally(failure);
                return null;
              });
      return true;
    } catch (RejectedExecutionException e) {
      result.completeExceptionally(e);
      return false;
    }
  }
}
