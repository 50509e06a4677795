//! A job with every step that has state. Its paths are relative, so its checkpoints can be moved.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tracing::{Event, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::support::{Desk, number, run, test_process};

pub const OUTPUTS: [&str; 5] =
    ["windows.txt", "sessions.txt", "joins.txt", "timers.txt", "running.txt"];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Seen {
    pub total: i64,
    pub trend: Option<Trend>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Trend {
    Up,
    Down { by: i64 },
}

/// Writes `a.txt` and `b.txt`: `time,key,value` lines, some of them late.
/// With `many_keys`, there is about one for every seven lines, and otherwise there are six.
pub fn write_inputs(folder: &Path, lines: usize, many_keys: bool) {
    for (name, mut state) in [("a.txt", 1u64), ("b.txt", 2)] {
        // Not a library's generator, whose numbers might change under the fixture.
        let mut below = |bound: u64| {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1_442_695_040_888_963_407);
            (state >> 33) % bound
        };
        let line = |index: usize| {
            let (time, key) =
                (10 * index as i64 - below(130) as i64, "k".repeat(1 + 4 * below(6) as usize));
            // Of the many, some are always new, and some come back after long. They do not
            // compress, so that their tables need files of their own.
            let number = many_keys
                .then(|| (index as u64 / 40).saturating_sub(below(3) * below(2) * below(30)));
            let words = number.iter().flat_map(|number| (1..7).map(move |nth| nth * 1000 + number));
            let scrambled =
                |word: u64| (word << 8 | key.len() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let number = String::from_iter(words.map(|word| format!("{:x}", scrambled(word))));
            format!("{time},{key}{number},{}\n", below(100))
        };
        std::fs::write(folder.join(name), (0..lines).map(line).collect::<String>()).unwrap();
    }
}

/// The job, after the given settings. It calls `on_record` for each line of `a.txt`.
macro_rules! job {
    ($on_record:ident, $($setting:tt)*) => {
        dataflow::dataflow! {
            $($setting)*
            #![checkpoint(
                std::env::var("PLACE").unwrap_or("checkpoints".into()),
                every = 1ms,
                memory = number("MEMORY").unwrap_or(usize::MAX)
            )]
            let a = file("a.txt") -> inspect(|_| $on_record()) -> fields::<(i64, &str, i64)>(b',')
                -> timestamps(|e| e.0, lag = 60ms) -> key_by(|e| e.1);
            let b = file("b.txt") -> fields::<(i64, &str, i64)>(b',') -> timestamps(|e| e.0, lag = 90ms) -> key_by(|e| e.1);

            let tumbling = a -> window(tumbling(100ms), late = drop) -> sum(|e| e.2);
            let sliding = a -> window(sliding(300ms, 70ms), late = drop) -> max(|e| e.2);
            let folded = a -> window(sliding(90ms, 40ms), late = drop) -> fold(0, |hash, e| (hash * 7 + e.2) % 1009);
            tumbling | sliding | folded -> in_time_order -> write("windows.txt");

            let sessions = a | b -> window(session(45ms), late = late) -> count;
            connect(sessions, late) -> map(|record| format!("{record:?}")) -> write("sessions.txt");

            let near = interval_join(a, b, -15ms..=25ms, late = drop) -> map(|(_, a, b)| (a.0, b.0));
            let paired = window_join(a, b, tumbling(40ms), late = drop) -> map(|(_, _, a, b)| (a.2, b.2));
            let latest = latest_join(a, b, late = drop) -> map(|(_, a, b)| (a.0, b.map_or(0, |b| b.2)));
            near | paired | latest -> write("joins.txt");

            a -> process(Seen::default(), |seen, e, ctx| {
                    seen.trend = Some(if e.2 > 50 { Trend::Up } else { Trend::Down { by: e.2 } });
                    seen.total += e.2;
                    ctx.set_timer(e.0 / 200 * 200 + 250);
                }, on_timer = |seen, ctx| ctx.emit(format!("{} {} {seen:?}", ctx.key(), ctx.time())))
                -> write("timers.txt");

            let running = a -> count -> map_async(3, |record| async move {
                tokio::task::yield_now().await;
                record
            });
            let groups = a -> window(count(5, every = 2)) -> sum(|e| e.2 as u64);
            running -> write("running.txt");
            groups -> window(all) -> sum(|(_, sum)| *sum) -> collect;
            a -> window(all) -> count -> key_by(|_| ()) -> window(all) -> sum(|(_, count)| *count) -> collect;
        }
    };
}

/// A process that runs the job in its working directory, as the environment says.
#[test]
#[ignore = "the tests of `crashes` run it, as their process"]
fn process() {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    static RECORDS: AtomicUsize = AtomicUsize::new(0);
    /// Asks to be killed.
    fn call_for_death() {
        eprintln!("now");
    }

    /// Counts the stages of saving checkpoints, and stays in the one that is to be the last.
    struct Stages(AtomicUsize);
    impl<S: Subscriber> Layer<S> for Stages {
        fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
            let is_stage = event.fields().any(|field| field.name() == "stage");
            if is_stage && Some(self.0.fetch_add(1, SeqCst)) == number("DIE_AT_STEP") {
                call_for_death();
                loop {
                    std::thread::park();
                }
            }
        }
    }

    if number("WORKERS").is_none() {
        return;
    }
    let (last, is_slow) = (number("DIE_AT_RECORD"), number("SLOW").is_some());
    let on_record = || {
        if Some(RECORDS.fetch_add(1, SeqCst)) == last {
            call_for_death();
        }
        if is_slow {
            std::thread::sleep(Duration::from_micros(300));
        }
    };
    let job = match number("WORKERS") {
        #[cfg(feature = "parallel")]
        Some(workers @ 1..) => {
            let job = job!(on_record, #![parallel(workers)]);
            match dataflow::Cluster::from_env() {
                Ok(cluster) => job.cluster(cluster),
                Err(_) => job,
            }
        }
        _ => job!(on_record,),
    };
    let stages = tracing_subscriber::registry().with(Stages(AtomicUsize::new(0)));
    let _observing = number("DIE_AT_STEP").map(|_| tracing::subscriber::set_default(stages));
    match job.batch_limit(8).run() {
        Ok(collected) => eprintln!("collected {collected:?}"),
        Err(error) => eprintln!("failed: {error}"),
    }
}

/// Stands for a job without `#![parallel]`.
pub const EMBEDDED: usize = 0;

pub fn command(desk: &Desk, workers: usize) -> Command {
    let mut command = test_process("every_step::process", desk);
    command.env("WORKERS", workers.to_string());
    command
}

/// What an undisturbed run collects and writes.
pub struct Calm {
    lines: usize,
    many_keys: bool,
    collected: String,
    pub desk: Desk,
}

impl Calm {
    pub fn new(lines: usize, many_keys: bool) -> Self {
        let calm = Self { lines, many_keys, collected: String::new(), desk: Desk::new() };
        let desk = calm.prepared();
        Self { collected: run(&mut command(&desk, EMBEDDED)).unwrap(), desk, ..calm }
    }

    /// A folder with the same inputs.
    pub fn prepared(&self) -> Desk {
        let desk = Desk::new();
        write_inputs(desk.0.path(), self.lines, self.many_keys);
        desk
    }

    #[track_caller]
    pub fn assert_same(&self, desk: &Desk, collected: &str, is_embedded: bool) {
        assert_eq!(collected, self.collected);
        for name in OUTPUTS {
            let is_ordered = name == "running.txt"
                || is_embedded && matches!(name, "windows.txt" | "timers.txt");
            let [found, expected] = [desk, &self.desk].map(|desk| {
                let mut lines: Vec<String> = desk.read(name).lines().map(str::to_owned).collect();
                if !is_ordered {
                    lines.sort();
                }
                lines
            });
            let difference =
                found.iter().zip(&expected).find(|(found, expected)| found != expected);
            assert_eq!((difference, found.len()), (None, expected.len()), "{name}");
            assert!(found.len() > 100, "{name}");
        }
    }
}
