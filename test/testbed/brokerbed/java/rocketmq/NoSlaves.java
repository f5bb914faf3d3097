import org.apache.rocketmq.store.ha.DefaultHAService;

/** Stands in for the service that feeds a broker's slaves, which listens on every interface. */
public final class NoSlaves extends DefaultHAService {
  @Override
  public void start() {
    // No port is opened.
  }
}
