import com.alibaba.otter.canal.protocol.CanalEntry;
import com.alibaba.otter.canal.protocol.ClientIdentity;
import com.alibaba.otter.canal.protocol.Message;
import com.alibaba.otter.canal.server.embedded.CanalServerWithEmbedded;
import com.google.protobuf.InvalidProtocolBufferException;
import java.io.Reader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.locks.LockSupport;

/** Deletes the key of each changed row, with Canal in the same process and no broker between. */
public final class CanalPeer {
  private static final int BATCH = 4096;
  private static final long IDLE_NANOS = 200_000;

  private CanalPeer() {}

  /** Takes the path of a properties file. */
  public static void main(String[] arguments) throws Exception {
    Properties settings = new Properties();
    try (Reader file = Files.newBufferedReader(Path.of(arguments[0]))) {
      settings.load(file);
    }
    Unlinker unlinker = new Unlinker(settings);
    CanalServerWithEmbedded server = EmbeddedCanal.start(settings);
    ClientIdentity client = new ClientIdentity(EmbeddedCanal.DESTINATION, (short) 1001, "");
    server.subscribe(client);
    System.out.println("started");
    while (true) {
      // A get with a timeout would wait for a full batch.
      Message message = server.getWithoutAck(client, BATCH);
      if (message.getId() == -1) {
        LockSupport.parkNanos(IDLE_NANOS);
        continue;
      }
      for (CanalEntry.Entry entry : message.getEntries()) {
        if (entry.getEntryType() == CanalEntry.EntryType.ROWDATA) {
          addKeys(entry, unlinker);
        }
      }
      unlinker.flush();
      server.ack(client, message.getId());
    }
  }

  private static void addKeys(CanalEntry.Entry entry, Unlinker unlinker)
      throws InvalidProtocolBufferException {
    CanalEntry.RowChange change = CanalEntry.RowChange.parseFrom(entry.getStoreValue());
    for (CanalEntry.RowData row : change.getRowDatasList()) {
      unlinker.add(idOf(row.getBeforeColumnsList()), idOf(row.getAfterColumnsList()));
    }
  }

  private static String idOf(List<CanalEntry.Column> columns) {
    return columns.isEmpty() ? null : columns.get(0).getValue();
  }
}
