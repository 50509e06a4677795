import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Stream;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Runs the job of each case on Flink, and writes what it yields to the case's expected.txt. */
final class Recorder {
  private static final Comparator<String> BYTEWISE =
      Comparator.comparing(line -> line.getBytes(StandardCharsets.UTF_8), Arrays::compareUnsigned);

  /** Flink copies a sink, but runs it in this process. */
  private static final BlockingQueue<String> OUTPUT = new LinkedBlockingQueue<>();

  private static final class Gatherer implements SinkWriter<String> {
    @Override
    public void write(String line, Context context) {
      OUTPUT.add(line);
    }

    @Override
    public void flush(boolean hasEnded) {}

    @Override
    public void close() {}
  }

  private Recorder() {}

  /** Each argument is the folder of a case. */
  public static void main(String[] folders) throws Exception {
    for (String folder : folders) {
      record(Path.of(folder));
    }
  }

  private static void record(Path folder) throws Exception {
    StreamExecutionEnvironment flink =
        StreamExecutionEnvironment.createLocalEnvironment(1, onLoopback());
    new Jobs(flink, folder).job().sinkTo(context -> new Gatherer());
    flink.execute();
    List<String> lines = new ArrayList<>();
    OUTPUT.drainTo(lines);
    if (!Files.readString(folder.resolve("case.md")).contains("Not sorted")) {
      lines.sort(BYTEWISE);
    }
    Files.writeString(folder.resolve("expected.txt"), String.join("\n", lines) + "\n");
    System.out.println(folder.getFileName() + ": " + lines.size() + " lines");
  }

  private static Configuration onLoopback() {
    Configuration settings = new Configuration();
    Stream.of(
            "rest.address",
            "rest.bind-address",
            "jobmanager.rpc.address",
            "jobmanager.bind-host",
            "taskmanager.host",
            "taskmanager.bind-host")
        .forEach(key -> settings.setString(key, "127.0.0.1"));
    settings.setString("rest.bind-port", "0");
    return settings;
  }
}
