import com.alibaba.otter.canal.connector.core.spi.CanalMQProducer;
import com.alibaba.otter.canal.server.CanalMQStarter;
import java.io.Reader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;

/** Publishes a binlog through one of Canal's own producers. */
public final class CanalPublisher {
  private CanalPublisher() {}

  /** Takes the path of a properties file. */
  public static void main(String[] arguments) throws Exception {
    Properties settings = new Properties();
    try (Reader file = Files.newBufferedReader(Path.of(arguments[0]))) {
      settings.load(file);
    }
    CanalMQProducer producer =
        Class.forName(settings.getProperty("producer"))
            .asSubclass(CanalMQProducer.class)
            .getConstructor()
            .newInstance();
    producer.init(settings);
    EmbeddedCanal.start(settings);
    new CanalMQStarter(producer).start(EmbeddedCanal.DESTINATION);
    System.out.println("started");
  }
}
