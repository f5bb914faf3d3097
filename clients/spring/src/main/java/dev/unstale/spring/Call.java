package dev.unstale.spring;

import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * One call of a cached method, with the misses that it has yet to fill. Calls nest on a thread.
 *
 * <p>A miss need not be followed by a put: the method may throw, or {@code unless} may hold. The
 * end of the call gives up what is left. A thread's outermost Call stands for its use of a Cache by
 * hand, and never ends.
 */
final class Call implements AutoCloseable {
  private static final int MOST_MISSES = 4096;
  private static final ThreadLocal<Call> CURRENT = ThreadLocal.withInitial(() -> new Call(null));

  private record Key(Leases leases, String key) {}

  private final Call caller;
  private final Map<Key, Miss> misses = new LinkedHashMap<>();

  /** Set if this call has a permit to load. */
  private Runnable returnPermit;

  private Call(Call caller) {
    this.caller = caller;
  }

  static Call current() {
    return CURRENT.get();
  }

  static Call begin() {
    Call call = new Call(CURRENT.get());
    CURRENT.set(call);
    return call;
  }

  @Override
  public void close() {
    CURRENT.set(caller);
    if (returnPermit != null) {
      returnPermit.run();
    }
    misses.values().forEach(Miss::abandon);
  }

  boolean ends() {
    return caller != null;
  }

  Call outermost() {
    return ends() ? caller.outermost() : this;
  }

  /** Loads that nest share one permit, or they could all wait for each other. */
  boolean hasPermit() {
    return returnPermit != null || ends() && caller.hasPermit();
  }

  void holdPermit(Runnable returnPermit) {
    this.returnPermit = returnPermit;
  }

  void remember(Leases leases, String key, Miss miss) {
    misses.put(new Key(leases, key), miss);
    if (misses.size() > MOST_MISSES) {
      Iterator<Miss> oldest = misses.values().iterator();
      oldest.next().abandon();
      oldest.remove();
    }
  }

  boolean hasMissed(Leases leases, String key) {
    return holderOf(new Key(leases, key)) != null;
  }

  /** Returns the key's miss, if any. A caller keeps its own, since its put is yet to come. */
  Miss take(Leases leases, String key) {
    Key wanted = new Key(leases, key);
    Call holder = holderOf(wanted);
    if (holder == null) {
      return null;
    }
    boolean kept = holder != this && holder.ends();
    return kept ? holder.misses.get(wanted) : holder.misses.remove(wanted);
  }

  void forget(Leases leases, String key, Miss miss) {
    misses.remove(new Key(leases, key), miss);
  }

  private Call holderOf(Key key) {
    Call call = this;
    while (call != null && !call.misses.containsKey(key)) {
      call = call.caller;
    }
    return call;
  }
}
