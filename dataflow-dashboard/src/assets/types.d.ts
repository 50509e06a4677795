// What `Metrics::to_json` writes. Durations are seconds, and event times milliseconds.

interface Metrics {
  id: string;
  name: string | null;
  state: "running" | "finished" | "cancelled" | "failed";
  failure: { step: number | null; message: string } | null;
  elapsed: number;
  steps: Step[];
  inputs: Input[];
  workers: WorkerTime[];
  checkpoint: { age: number; bytes: number; duration: number } | null;
}

interface Step {
  kind: string;
  text: string;
  role: "source" | "combiner" | "step" | "side_output" | "sink";
  element_type: string;
  location: string;
  flow: string | null;
  inputs: number[];
  records_in: number;
  records_out: number;
  records_by_worker: number[];
  late: number;
  bad: number;
  dropped: number;
  blocked: number;
  event_time: EventTime | null;
}

interface EventTime {
  watermark: number | null;
  due: number | null;
  held_by: string | null;
  behind: number | null;
}

interface Input {
  step: number;
  name: string;
  state: "connecting" | "reading" | "idle" | "ended";
  records: number;
  bytes: number | null;
  size: number | null;
  clients: number | null;
}

interface WorkerTime {
  activity: "waiting" | "computing" | "blocked";
  blocked_by: number | null;
  waiting: number;
  computing: number;
  blocked: number;
}

/** What the sources had yielded and the sinks had taken at one time. */
interface Sample {
  elapsed: number;
  read: number;
  written: number;
}
