//! One run, in its own process: it paces the job, and tells the parent when to kill it.

use std::fmt::Debug;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{env, process, thread};

use dataflow::Job;
use serde::{Deserialize, Serialize};
use tracing::field::Field;
use tracing::level_filters::STATIC_MAX_LEVEL;
use tracing::{Level, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::plan::{End, Moment, Run};

/// The environment variable that holds a child's [`Assignment`].
pub const ASSIGNMENT: &str = "DATAFLOW_TESTKIT_RUN";
/// What stands before an [`Event`] on the child's standard output.
pub const EVENT: &str = "dataflow-testkit: ";
/// How often the job saves a checkpoint.
pub const EVERY: Duration = Duration::from_millis(5);

/// About how long a run's share of records takes, so that several checkpoints fall among them.
const PACE: Duration = Duration::from_millis(20);
/// About how long a run waits for the moment of its kill, before it settles for any.
const WAIT_FOR_MOMENT: Duration = Duration::from_secs(2);
/// A source that never ends is taken to have no more after this silence.
const SILENCE: Duration = Duration::from_secs(20);
/// The same, once every record has arrived.
const SHORT_SILENCE: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
pub struct Assignment {
    pub run: Run,
    pub records: u64,
    /// The connector's own folder.
    pub data: PathBuf,
    pub checkpoints: PathBuf,
    /// Where a source's records go.
    pub output: PathBuf,
}

/// What a child tells its parent.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    Checkpointed,
    /// It is to be killed now.
    Reached(Moment),
    Stopped,
    /// The job has ended, after so many records in this run.
    Finished(u64),
}

static CHILD: OnceLock<Assignment> = OnceLock::new();
static RECORDS: AtomicU64 = AtomicU64::new(0);
static AWAITS_KILL: AtomicBool = AtomicBool::new(false);

/// What this process is to do, if the kit has started it.
pub fn assignment() -> Option<&'static Assignment> {
    let text = env::var(ASSIGNMENT).ok()?;
    Some(CHILD.get_or_init(|| serde_json::from_str(&text).expect("the kit has written it")))
}

fn this_run() -> Run {
    CHILD.get().expect("only a child runs a job").run
}

fn tell(event: Event) {
    let event = serde_json::to_string(&event).expect("an event is plain data");
    // Without a parent to read it, this process is about to exit.
    let _ = writeln!(io::stdout(), "{EVENT}{event}");
}

fn ask_for_kill(moment: Moment) {
    if !AWAITS_KILL.swap(true, SeqCst) {
        tell(Event::Reached(moment));
    }
}

/// Says that the job has come to `moment`. If a kill is on its way, the thread stays here.
pub fn reach(moment: Moment) {
    let run = this_run();
    // No record comes before recovery.
    let is_due = moment == Moment::Recovering || RECORDS.load(SeqCst) >= run.due_after;
    if is_due && run.end == End::Kill(moment) {
        ask_for_kill(moment);
        if moment.starts_call() {
            return;
        }
    }
    while AWAITS_KILL.load(SeqCst) {
        thread::park();
    }
}

/// Counts a record, and holds it up so that the run ends within its share however slow the disk is.
pub fn pace() {
    let (run, count) = (this_run(), RECORDS.fetch_add(1, SeqCst) + 1);
    let overdue = match run.end {
        End::Finish => return,
        End::Stop => 0,
        End::Kill(_) if count >= run.share => {
            ask_for_kill(Moment::Read);
            0
        }
        End::Kill(_) => count.saturating_sub(run.due_after),
    };
    reach(Moment::Read);
    // The pauses grow evenly, and add up to `WAIT_FOR_MOMENT` at the end of the share.
    let rest = (run.share - run.due_after) as f64;
    let pause = WAIT_FOR_MOMENT.mul_f64(2.0 * overdue as f64 / (rest * rest));
    thread::sleep(PACE.div_f64(run.share as f64) + pause);
}

/// Follows the saving of checkpoints by the job's `tracing` events, and passes its warnings on.
struct Observer;

impl<S: Subscriber> Layer<S> for Observer {
    fn on_event(&self, event: &tracing::Event<'_>, _: Context<'_, S>) {
        if event.metadata().target() != "dataflow" {
            return;
        }
        event.record(&mut |field: &Field, value: &dyn Debug| match (
            field.name(),
            format!("{value:?}").trim_matches('"'),
        ) {
            ("stage", "manifest half written") => reach(Moment::Saving),
            ("stage", "manifest in place") => {
                tell(Event::Checkpointed);
                reach(Moment::Saved);
                reach(Moment::Acknowledging);
            }
            ("message", _) if *event.metadata().level() == Level::WARN => {
                eprintln!("dataflow: {value:?}");
            }
            _ => {}
        });
    }
}

/// Runs `job` and exits. `is_complete` tells whether every record has arrived.
pub fn run(job: Job<'static>, is_complete: impl Fn() -> bool) -> ! {
    // The parent holds standard input open, so this process does not outlive it.
    thread::spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        process::exit(1)
    });
    let run = this_run();
    assert!(STATIC_MAX_LEVEL >= Level::DEBUG, "the kit needs the debug events of `tracing`");
    let _observing =
        tracing::subscriber::set_default(tracing_subscriber::registry().with(Observer));
    let job = job.batch_limit(run.batch_limit).spawn();
    let (mut seen, mut seen_at, mut is_stopped) = (0, Instant::now(), false);
    while !job.is_finished() {
        let count = RECORDS.load(SeqCst);
        if count > seen {
            (seen, seen_at) = (count, Instant::now());
        }
        if run.end == End::Stop && count >= run.due_after {
            is_stopped = true;
            break;
        }
        let silence = seen_at.elapsed();
        if silence > SILENCE || silence > SHORT_SILENCE && is_complete() {
            break;
        }
        thread::sleep(Duration::from_millis(if silence > SHORT_SILENCE { 100 } else { 1 }));
    }
    job.stop();
    if let Err(error) = job.join() {
        eprintln!("{error}");
        process::exit(1);
    }
    tell(if is_stopped { Event::Stopped } else { Event::Finished(RECORDS.load(SeqCst)) });
    process::exit(0)
}
