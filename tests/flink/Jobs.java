import static java.time.Duration.ofMillis;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.Collectors;
import org.apache.flink.api.common.eventtime.BoundedOutOfOrdernessWatermarks;
import org.apache.flink.api.common.eventtime.WatermarkOutput;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.KeyedStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.datastream.WindowedStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.streaming.api.functions.co.ProcessJoinFunction;
import org.apache.flink.streaming.api.windowing.assigners.EventTimeSessionWindows;
import org.apache.flink.streaming.api.windowing.assigners.SlidingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.WindowAssigner;
import org.apache.flink.streaming.api.windowing.windows.GlobalWindow;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;
import org.apache.flink.util.OutputTag;

/** The job of each case, for Flink. jobs.rs has ours. */
record Jobs(StreamExecutionEnvironment flink, Path folder) {
  /** A line of most inputs. */
  public record Event(long time, String key, long value) {
    static Event parse(String line) {
      String[] fields = line.split(",");
      return new Event(Long.parseLong(fields[0]), fields[1], Long.parseLong(fields[2]));
    }

    Event plus(Event other) {
      return new Event(time, key, value + other.value);
    }

    String line() {
      return row(time, key, value);
    }
  }

  DataStream<String> job() throws IOException {
    return switch (folder.getFileName().toString()) {
      case "count-sliding" -> groups(keyed(events("a")).countWindow(5, 2));
      case "count-window" -> groups(keyed(events("a")).countWindow(3));
      case "diamond" -> diamond(events("a"));
      case "interval-join" -> intervalJoin(timed("a", 400), timed("b", 400));
      case "keyed-reduce" ->
          keyed(events("a")).reduce((a, b) -> b.value > a.value ? b : a).map(Event::line);
      case "late-session" -> sums(timed("a", 100), session(300));
      case "late-sliding" -> sums(timed("a", 200), sliding(1000, 500));
      case "late-sliding-gaps" -> sums(timed("a", 200), sliding(400, 1000));
      case "late-tumbling" -> sums(timed("a", 200), tumbling(1000, 0));
      case "nested-union" -> {
        DataStream<String> a = lines("a");
        yield a.union(lines("b")).union(a);
      }
      case "running-sum" -> runningSums(events("a"));
      case "running-word-count" -> runningSums(words(lines("a").union(lines("b"))));
      case "self-union" -> {
        DataStream<String> a = lines("a");
        yield a.union(a);
      }
      case "session" -> sums(timed("a", 2000), session(500));
      case "silence-timer" -> keyed(timed("a", 0)).process(new Silence());
      case "sliding-gaps" -> sums(timed("a", 500), sliding(400, 1000));
      case "sliding-uneven" -> sums(timed("a", 500), sliding(1000, 300));
      case "three-way-union" -> lines("a").union(lines("b"), lines("c"));
      case "tumbling-offset" -> sums(timed("a", 500), tumbling(1000, 300));
      case "tumbling-union" -> sums(timed("a", 500).union(timed("b", 500)), tumbling(1000, 0));
      case "window-join" -> windowJoin(timed("a", 500), timed("b", 500));
      default -> throw new IllegalArgumentException("no job for " + folder);
    };
  }

  private DataStream<String> lines(String input) throws IOException {
    return flink.fromData(Files.readAllLines(folder.resolve(input + ".txt")));
  }

  private DataStream<Event> events(String input) throws IOException {
    return lines(input).map(Event::parse);
  }

  private DataStream<Event> timed(String input, long lag) throws IOException {
    WatermarkStrategy<Event> watermarks = context -> new AfterEveryRecord(lag);
    return events(input)
        .assignTimestampsAndWatermarks(watermarks.withTimestampAssigner((e, before) -> e.time));
  }

  /** Flink's own generator emits by the wall clock, so what is late would vary from run to run. */
  private static final class AfterEveryRecord extends BoundedOutOfOrdernessWatermarks<Event> {
    AfterEveryRecord(long lag) {
      super(ofMillis(lag));
    }

    @Override
    public void onEvent(Event event, long time, WatermarkOutput output) {
      super.onEvent(event, time, output);
      onPeriodicEmit(output);
    }
  }

  private static KeyedStream<Event, String> keyed(DataStream<Event> events) {
    return events.keyBy(Event::key);
  }

  private static String row(Object... fields) {
    return Arrays.stream(fields).map(String::valueOf).collect(Collectors.joining(","));
  }

  private static TumblingEventTimeWindows tumbling(long size, long offset) {
    return TumblingEventTimeWindows.of(ofMillis(size), ofMillis(offset));
  }

  private static SlidingEventTimeWindows sliding(long size, long slide) {
    return SlidingEventTimeWindows.of(ofMillis(size), ofMillis(slide));
  }

  private static EventTimeSessionWindows session(long gap) {
    return EventTimeSessionWindows.withGap(ofMillis(gap));
  }

  /** The sum of each key and window, and the late records. */
  private static DataStream<String> sums(
      DataStream<Event> events, WindowAssigner<Object, TimeWindow> windows) {
    OutputTag<Event> late = new OutputTag<>("late", events.getType());
    SingleOutputStreamOperator<String> sums =
        keyed(events)
            .window(windows)
            .sideOutputLateData(late)
            .reduce(
                Event::plus,
                (String key, TimeWindow window, Iterable<Event> sum, Collector<String> out) ->
                    out.collect(
                        row(key, window.getStart(), window.getEnd(), sum.iterator().next().value)),
                Types.STRING);
    return sums.union(sums.getSideOutput(late).map(event -> "late:" + event.line()));
  }

  private static DataStream<String> groups(WindowedStream<Event, String, GlobalWindow> windows) {
    return windows.apply(
        (key, window, events, out) -> {
          long last = 0;
          long sum = 0;
          for (Event event : events) {
            last = event.time;
            sum += event.value;
          }
          out.collect(row(key, events.iterator().next().time, last, sum));
        },
        Types.STRING);
  }

  private static DataStream<String> diamond(DataStream<Event> events) {
    DataStream<String> left =
        events.filter(e -> e.value % 2 == 0).map(e -> row("L", e.time, e.key, e.value * 10));
    return left.union(
        events.filter(e -> e.value >= 100).map(e -> row("R", e.time, e.key, e.value + 1)));
  }

  private static DataStream<Event> words(DataStream<String> lines) {
    return lines
        .flatMap(
            (String line, Collector<Event> out) ->
                Arrays.stream(line.split("[ \t]+"))
                    .filter(word -> !word.isEmpty())
                    .forEach(word -> out.collect(new Event(0, word, 1))))
        .returns(Event.class);
  }

  private static DataStream<String> runningSums(DataStream<Event> events) {
    return keyed(events).reduce(Event::plus).map(sum -> row(sum.key, sum.value));
  }

  private static String pair(Event left, Event right) {
    return row(left.key, left.time, right.time, left.value, right.value);
  }

  private static DataStream<String> windowJoin(DataStream<Event> left, DataStream<Event> right) {
    return left.join(right)
        .where(Event::key)
        .equalTo(Event::key)
        .window(tumbling(1000, 0))
        .apply(Jobs::pair, Types.STRING);
  }

  private static DataStream<String> intervalJoin(DataStream<Event> left, DataStream<Event> right) {
    return keyed(left)
        .intervalJoin(keyed(right))
        .between(ofMillis(-200), ofMillis(300))
        .process(new Pairs());
  }

  private static final class Pairs extends ProcessJoinFunction<Event, Event, String> {
    private static final long serialVersionUID = 1;

    @Override
    public void processElement(Event left, Event right, Context context, Collector<String> out) {
      out.collect(pair(left, right));
    }
  }

  /** Reports a key that has had no record for 500 ms. */
  private static final class Silence extends KeyedProcessFunction<String, Event, String> {
    private static final long serialVersionUID = 1;

    private ValueState<Long> deadline() {
      return getRuntimeContext().getState(new ValueStateDescriptor<>("deadline", Types.LONG));
    }

    @Override
    public void processElement(Event event, Context context, Collector<String> out)
        throws IOException {
      long next = event.time + 500;
      Long old = deadline().value();
      if (old != null) {
        context.timerService().deleteEventTimeTimer(old);
        next = Math.max(next, old);
      }
      deadline().update(next);
      context.timerService().registerEventTimeTimer(next);
    }

    @Override
    public void onTimer(long time, OnTimerContext context, Collector<String> out) {
      out.collect(row(context.getCurrentKey(), time));
      deadline().clear();
    }
  }
}
