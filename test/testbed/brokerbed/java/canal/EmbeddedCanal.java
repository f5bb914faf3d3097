import com.alibaba.otter.canal.instance.core.CanalMQConfig;
import com.alibaba.otter.canal.instance.manager.CanalInstanceWithManager;
import com.alibaba.otter.canal.instance.manager.model.Canal;
import com.alibaba.otter.canal.instance.manager.model.CanalParameter;
import com.alibaba.otter.canal.server.embedded.CanalServerWithEmbedded;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Properties;

/** Runs one instance of Canal in this process. */
final class EmbeddedCanal {
  static final String DESTINATION = "test";

  private EmbeddedCanal() {}

  /** Returns once the instance has begun to read the binlog from the position in the settings. */
  static CanalServerWithEmbedded start(Properties settings) {
    CanalParameter parameter = new CanalParameter();
    parameter.setMetaMode(CanalParameter.MetaMode.MEMORY);
    parameter.setHaMode(CanalParameter.HAMode.HEARTBEAT);
    parameter.setIndexMode(CanalParameter.IndexMode.MEMORY);
    parameter.setSourcingType(CanalParameter.SourcingType.MYSQL);
    parameter.setStorageMode(CanalParameter.StorageMode.MEMORY);
    parameter.setMemoryStorageBufferSize(16384);
    parameter.setMemoryStorageRawEntry(false);
    parameter.setReceiveBufferSize(256 * 1024);
    parameter.setParallel(Boolean.parseBoolean(settings.getProperty("parallel")));
    parameter.setDetectingEnable(settings.containsKey("detectingSQL"));
    parameter.setDetectingSQL(settings.getProperty("detectingSQL"));
    parameter.setDetectingIntervalInSeconds(1);
    parameter.setConnectionCharset("UTF-8");
    int port = Integer.parseInt(settings.getProperty("port"));
    parameter.setDbAddresses(List.of(new InetSocketAddress("127.0.0.1", port)));
    parameter.setDbUsername(settings.getProperty("user"));
    parameter.setDbPassword(settings.getProperty("password"));
    parameter.setSlaveId(Long.parseLong(settings.getProperty("serverId")));
    parameter.setGtidEnable(Boolean.parseBoolean(settings.getProperty("gtids")));
    parameter.setPositions(List.of(settings.getProperty("position")));

    Canal canal = new Canal();
    canal.setId(1L);
    canal.setName(DESTINATION);
    canal.setCanalParameter(parameter);

    CanalServerWithEmbedded server = CanalServerWithEmbedded.instance();
    server.setCanalInstanceGenerator(destination -> new Instance(canal, settings));
    server.start();
    server.start(DESTINATION);
    return server;
  }

  private static final class Instance extends CanalInstanceWithManager {
    Instance(Canal canal, Properties settings) {
      super(canal, settings.getProperty("filter"));
      mqConfig = new CanalMQConfig();
      mqConfig.setTopic(settings.getProperty("canal.mq.topic"));
      mqConfig.setPartition(0);
      String partitions = settings.getProperty("canal.mq.partitionsNum", "1");
      mqConfig.setPartitionsNum(Integer.valueOf(partitions));
      mqConfig.setPartitionHash(settings.getProperty("canal.mq.partitionHash"));
    }
  }
}
