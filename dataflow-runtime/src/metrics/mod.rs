//! A job's figures. Workers write them in a [`Registry`], once a batch or round and never once a
//! record; any thread reads that into [`Metrics`].

mod cluster;
mod counters;
mod event_time;
mod inputs;
mod json;
mod prometheus;
mod read;
mod reading;
mod registry;
mod stopwatch;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub(crate) use counters::{Counters, Tally};
pub(crate) use registry::{InputReport, OriginTime, Recorder, Registry, StepTime};

use crate::graph::{FlowCall, Role};

/// Whose workers the figures cover.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// This process's.
    Process,
    /// In process 0, those of every process.
    Cluster,
}

/// A job's figures at one moment, from [`JobHandle::metrics`](crate::JobHandle::metrics).
///
/// They hold nothing from any record but its event time. Counts and times are those of this run,
/// but for an input's records and bytes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Metrics {
    /// 32 hexadecimal digits that tell this run of the job from others.
    pub id: String,
    /// The name given by [`Job::name`](crate::Job::name).
    pub name: Option<String>,
    /// Whether it runs, or how it ended.
    pub state: JobState,
    /// Whether it has gone on from the checkpoint of an earlier run.
    pub is_resumed: bool,
    /// Whether it was stopped, and has left its open windows and unread input to its next run.
    pub is_suspended: bool,
    /// Why it failed.
    pub failure: Option<Failure>,
    /// How long it has run.
    pub elapsed: Duration,
    /// One entry for each node of the job's [`Graph`](crate::Graph), in the same order.
    pub steps: Vec<StepMetrics>,
    /// Every call of a flow, as in [`Graph::flows`](crate::Graph::flows).
    pub flows: Vec<FlowCall>,
    /// One entry for each file, connection, listener or other input of the sources.
    pub inputs: Vec<InputMetrics>,
    /// One entry for each worker that these figures cover.
    pub workers: Vec<WorkerMetrics>,
    /// One entry for each process of the cluster. It is empty without one.
    pub processes: Vec<ProcessMetrics>,
    /// The last checkpoint, if there has been one.
    pub checkpoint: Option<CheckpointMetrics>,
    /// The last ten checkpoints, newest first.
    pub checkpoints: Vec<CheckpointMetrics>,
}

/// Whether a job runs, or how it ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum JobState {
    /// It has not ended.
    Running,
    /// Its inputs ended, or it was stopped.
    Finished,
    /// It was cancelled.
    Cancelled,
    /// It returned an error.
    Failed,
}

/// As much of a job's [`Error`](crate::Error) as cannot quote a record.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Failure {
    /// The index of the step that failed, if one is to blame.
    pub step: Option<usize>,
    /// The whole cause, if it lies in an input or output; else where the record came from.
    pub message: String,
}

/// The figures of one node of the [`Graph`](crate::Graph), summed over the workers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StepMetrics {
    /// The node's name in the language, such as `filter`.
    pub kind: &'static str,
    /// The node's source text.
    pub text: String,
    /// Its place in the graph.
    pub role: Role,
    /// The type of the records it yields; for a sink, of those it takes.
    pub element_type: String,
    /// The file and line on which it is written.
    pub location: String,
    /// The path of the innermost flow that it is in.
    pub flow: Option<&'static str>,
    /// The index of that flow's call in [`Metrics::flows`].
    pub flow_call: Option<usize>,
    /// The indices of the steps before it, one for each edge.
    pub inputs: Vec<usize>,
    /// Records that its inputs have yielded.
    pub records_in: u64,
    /// Records that it has yielded.
    pub records_out: u64,
    /// Each worker's part of `records_in`; for a source, of `records_out`.
    pub records_by_worker: Vec<u64>,
    /// Late records, whether dropped or sent to a named stream.
    pub late: u64,
    /// Bad records, whether dropped or sent to a named stream.
    pub bad: u64,
    /// The late and bad records that went nowhere.
    pub dropped: u64,
    /// How long workers have waited for it to take records.
    pub blocked: Duration,
    /// How far event time has come, for a step that keeps track of it, until its input ends.
    pub event_time: Option<EventTime>,
    /// The size of its state, if it has any and the job has a checkpoint.
    pub state: Option<StateSize>,
}

/// What the last checkpoint holds of one step, for all workers of all processes.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct StateSize {
    /// One for each key, or for each key and window or record. State without a key may have none.
    pub entries: u64,
    /// Their size as they are saved, with earlier versions that have yet to be compacted.
    pub bytes: u64,
}

/// How far event time has come at a step, and what keeps it from going further.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EventTime {
    /// `None` until every input has given a time.
    pub watermark: Option<i64>,
    /// The watermark at which the step next fires a window or timer, or releases a record.
    pub due: Option<i64>,
    /// The address or path of the input with the lowest watermark. Idle inputs hold nothing back.
    pub held_by: Option<String>,
    /// The index of that input in [`Metrics::inputs`]; for a split, that of its source.
    pub held_by_input: Option<usize>,
    /// How far that input trails the one that is furthest ahead; `None` if it has given no time.
    pub behind: Option<Duration>,
    /// Whether the wall clock moves the watermark.
    pub follows_clock: bool,
    /// Whether every input has been silent for longer than the `idle` of its `timestamps`.
    pub is_idle: bool,
}

/// How far event time has come on an input.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct InputTime {
    /// `None` until it has given a time.
    pub watermark: Option<i64>,
    /// How far that trails the furthest of the inputs that it meets at some step.
    pub lag: Option<Duration>,
    /// Whether it has been silent for longer than the `idle` of its `timestamps`, and so holds
    /// nothing back.
    pub is_idle: bool,
}

/// The figures of one input. A source with splits, such as files or clients, has their sums.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InputMetrics {
    /// The index of its source among the steps.
    pub step: usize,
    /// Its address or path; failing those, its source text.
    pub name: String,
    /// What it is doing.
    pub state: InputState,
    /// Records that it has yielded, in this run and in those that this one goes on from.
    pub records: u64,
    /// How many of them are from earlier runs. A split counts only this run's, and has 0 here.
    pub earlier_records: u64,
    /// Bytes read, if it is text. Those of a file include earlier runs', and those of a log count
    /// until their file is deleted.
    pub bytes: Option<u64>,
    /// Its length in bytes, if it is a file.
    pub size: Option<u64>,
    /// How many clients are connected, if it listens.
    pub clients: Option<usize>,
    /// Its event time, or that of its slowest split, from a `timestamps` step until it ends.
    pub event_time: Option<InputTime>,
    /// How many of its splits have not ended, if it has splits.
    pub open_splits: Option<usize>,
    /// The first hundred of those, slowest first.
    pub splits: Vec<InputMetrics>,
}

/// What an input is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum InputState {
    /// It has records, or had within the last second.
    Reading,
    /// It is not open yet, or has lost its connection and tries again.
    Connecting,
    /// It is open, and has had nothing for a second.
    Idle,
    /// It is closed for good.
    Ended,
}

/// How one worker has spent its time.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WorkerMetrics {
    /// Its number among the workers of all processes.
    pub number: usize,
    /// The index of its process in the cluster, or else 0.
    pub process: usize,
    /// What it is doing now, or did last.
    pub activity: Activity,
    /// Time in which no source had records.
    pub waiting: Duration,
    /// Time spent on reading records and running steps, with their closures.
    pub computing: Duration,
    /// Time spent waiting for steps to take records.
    pub blocked: Duration,
}

/// What a worker is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activity {
    /// No source has records.
    Waiting,
    /// It reads records and runs steps.
    Computing,
    /// It waits for the sink or `map_async` with this index to take records.
    Blocked(usize),
}

/// One process of a cluster.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ProcessMetrics {
    /// Its entry in the cluster's list of hosts.
    pub address: String,
    /// How old its workers' figures are. `None` if they are not included.
    pub age: Option<Duration>,
}

/// The figures of a checkpoint.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct CheckpointMetrics {
    /// Its number, which counts on from run to run.
    pub number: u64,
    /// How long ago it was completed.
    pub age: Duration,
    /// Its size.
    pub bytes: u64,
    /// How many of those bytes were written for it. It shares the rest with earlier ones.
    pub written: u64,
    /// How long it took.
    pub duration: Duration,
}

impl JobState {
    fn word(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Finished => "finished",
            Self::Cancelled => "cancelled",
            Self::Failed => "failed",
        }
    }
}

impl InputState {
    fn word(self) -> &'static str {
        match self {
            Self::Reading => "reading",
            Self::Connecting => "connecting",
            Self::Idle => "idle",
            Self::Ended => "ended",
        }
    }
}
