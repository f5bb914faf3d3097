import io.debezium.embedded.Connect;
import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.RecordChangeEvent;
import io.debezium.engine.format.ChangeEventFormat;
import java.io.Reader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Properties;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;

/** Deletes the key of each changed row, with Debezium in the same process and no JSON between. */
public final class DebeziumPeer {
  private DebeziumPeer() {}

  /** Takes the path of a properties file. */
  public static void main(String[] arguments) throws Exception {
    Properties settings = new Properties();
    try (Reader file = Files.newBufferedReader(Path.of(arguments[0]))) {
      settings.load(file);
    }
    Unlinker unlinker = new Unlinker(settings);
    DebeziumEngine.create(ChangeEventFormat.of(Connect.class))
        .using(settings)
        .notifying((events, committer) -> handle(events, committer, unlinker))
        .build()
        .run();
  }

  private static void handle(
      List<RecordChangeEvent<SourceRecord>> events,
      DebeziumEngine.RecordCommitter<RecordChangeEvent<SourceRecord>> committer,
      Unlinker unlinker)
      throws InterruptedException {
    for (RecordChangeEvent<SourceRecord> event : events) {
      if (event.record().value() instanceof Struct value && value.schema().field("op") != null) {
        unlinker.add(idOf(value.getStruct("before")), idOf(value.getStruct("after")));
      }
    }
    unlinker.flush();
    if (!events.isEmpty()) {
      committer.markProcessed(events.get(events.size() - 1));
    }
    committer.markBatchFinished();
  }

  private static String idOf(Struct row) {
    return row == null ? null : row.get("id").toString();
  }
}
