// What `Metrics::to_json` writes. Durations are seconds, and event times milliseconds.

interface Metrics {
  id: string;
  name: string | null;
  state: "running" | "finished" | "cancelled" | "failed";
  is_resumed: boolean;
  is_suspended: boolean;
  failure: { step: number | null; message: string } | null;
  elapsed: number;
  steps: Step[];
  flows: { name: string; file: string; line: number; caller: number | null }[];
  inputs: Input[];
  workers: WorkerTime[];
  processes: Process[];
  checkpoint: Checkpoint | null;
  checkpoints: Checkpoint[];
}

interface Step {
  kind: string;
  text: string;
  role: "source" | "combiner" | "step" | "side_output" | "sink";
  element_type: string;
  location: string;
  flow: string | null;
  flow_call: number | null;
  inputs: number[];
  records_in: number;
  records_out: number;
  records_by_worker: number[];
  late: number;
  bad: number;
  dropped: number;
  blocked: number;
  event_time: EventTime | null;
  state: { entries: number; bytes: number } | null;
}

interface EventTime {
  watermark: number | null;
  due: number | null;
  held_by: string | null;
  held_by_input: number | null;
  behind: number | null;
  follows_clock: boolean;
  is_idle: boolean;
}

interface Input {
  step: number;
  name: string;
  state: "connecting" | "reading" | "idle" | "ended";
  records: number;
  earlier_records: number;
  bytes: number | null;
  size: number | null;
  clients: number | null;
  event_time: { watermark: number | null; lag: number | null; is_idle: boolean } | null;
  open_splits: number | null;
  splits: Input[];
}

interface WorkerTime {
  number: number;
  process: number;
  activity: "waiting" | "computing" | "blocked";
  blocked_by: number | null;
  waiting: number;
  computing: number;
  blocked: number;
}

interface Process {
  address: string;
  age: number | null;
}

interface Checkpoint {
  number: number;
  age: number;
  bytes: number;
  written: number;
  duration: number;
}

/** What a tab is told: figures, with the history on a new connection; or `null`, if that is lost. */
type News = { metrics: Metrics; samples: Sample[] | null } | null;

/** What the sources had yielded and the sinks had taken at one time. */
interface Sample {
  elapsed: number;
  read: number;
  written: number;
}
