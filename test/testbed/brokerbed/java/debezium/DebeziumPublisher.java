import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.format.Json;
import java.io.BufferedWriter;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.Reader;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Properties;

/** Runs Debezium's engine, and writes each event's topic and value to the test, a line each. */
public final class DebeziumPublisher {
  private DebeziumPublisher() {}

  /** Takes the path of a properties file. */
  public static void main(String[] arguments) throws Exception {
    Properties settings = new Properties();
    try (Reader file = Files.newBufferedReader(Path.of(arguments[0]))) {
      settings.load(file);
    }
    int port = Integer.parseInt(settings.getProperty("sinkPort"));
    try (Socket sink = new Socket("127.0.0.1", port)) {
      Writer socket = new OutputStreamWriter(sink.getOutputStream(), StandardCharsets.UTF_8);
      Writer out = new BufferedWriter(socket);
      DebeziumEngine.create(Json.class)
          .using(settings)
          .notifying((events, committer) -> write(events, out))
          .build()
          .run();
    }
  }

  private static void write(List<ChangeEvent<String, String>> events, Writer out) {
    try {
      for (ChangeEvent<String, String> event : events) {
        out.write(event.destination() + "\t" + Objects.toString(event.value(), "") + "\n");
      }
      out.flush();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
