//! Large state: what a checkpoint writes, what stays in memory, and what a full disk does.

use std::process::{Command, Stdio};

use dataflow::dataflow;

use crate::support::number;
use crate::{Desk, Fuse};

fn folder_size(desk: &Desk) -> u64 {
    let files = std::fs::read_dir(desk.path("state")).unwrap();
    files.map(|file| file.unwrap().metadata().unwrap().len()).sum()
}

/// A value that does not compress.
fn scrambled(n: u64) -> u64 {
    (n ^ n >> 7).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
}

#[test]
fn a_checkpoint_writes_what_has_changed_and_the_folder_stays_small() {
    const KEYS: u64 = 4000;
    let desk = Desk::new();
    let run = |records| {
        let (place, fuse) = (desk.path("state"), std::sync::Arc::new(Fuse::after(records)));
        let own = fuse.clone();
        let job = dataflow! {
            #![checkpoint(place, every = 1h)]
            iter(0..)
                -> inspect(move |_| own.burn())
                -> key_by(|n: &u64| n % KEYS)
                -> max(|n| scrambled(*n))
                -> for_each(drop)
        };
        let handle =
            job.batch_limit(40).stop_on(async move { fuse.blown.notified().await }).spawn();
        loop {
            match handle.metrics().checkpoint {
                Some(saved) => break handle.join().map(|()| saved).unwrap(),
                None => std::thread::sleep(std::time::Duration::from_millis(1)),
            }
        }
    };
    let live = run(KEYS as usize).bytes;
    let mut written = Vec::from_iter((0..30).map(|_| {
        let saved = run(120);
        assert!(folder_size(&desk) < 3 * live, "{} for {live}", folder_size(&desk));
        saved.written
    }));
    written.sort();
    assert!(written[15] < live / 2 && written[29] >= live, "{written:?} of {live}");
}

/// Runs steps on a stream whose time a silent input holds back, and returns their results and the
/// most memory that the worker has had.
macro_rules! held_back {
    ($memory:expr, $events:ident, $($steps:tt)*) => {{
        let (sender, silent) = tokio::sync::mpsc::unbounded_channel::<i64>();
        let times = (0..RECORDS).chain(std::iter::once(sender).filter_map(|_| None));
        let job = dataflow! {
            #![checkpoint(None, memory = $memory)]
            let $events = iter(times, replay = false) | channel(silent, replay = false)
                -> timestamps(|time| *time) -> key_by(|time| time % 3);
            $($steps)* -> window(all) -> fold(0, |hash: u64, it| scrambled(hash ^ it as u64)) -> collect
        };
        let mut results = Vec::new();
        let bytes = allocation_counter::measure(|| results = job.run().unwrap()).bytes_max;
        (results, bytes)
    }};
}

const RECORDS: i64 = 60_000;

macro_rules! assert_bounded {
    ($($name:ident: $events:ident, {$($steps:tt)*})*) => {$(
        #[test]
        fn $name() {
            let run = |memory: usize| held_back!(memory, $events, $($steps)*);
            let ((expected, unbounded), (found, bounded)) = (run(usize::MAX), run(256 << 10));
            assert_eq!(found, expected);
            assert!(bounded < (3 << 20).min(unbounded * 2 / 3), "{bounded} of {unbounded}");
        }
    )*};
}

assert_bounded! {
    windows_behind_a_silent_input_are_bounded: events, {
        events -> window(tumbling(6ms), late = drop) -> sum(|time| *time) -> map(|it| it.2)
    }
    sessions_behind_a_silent_input_are_bounded: events, {
        events -> window(session(1ms), late = drop) -> max(|time| *time) -> map(|it| it.2)
    }
    timers_behind_a_silent_input_are_bounded: events, {
        events -> process((), |_, time, ctx| ctx.set_timer(time + 5), on_timer = |_, ctx| ctx.emit(ctx.time()))
    }
    a_join_behind_a_silent_input_is_bounded: events, {
        let wide = events -> map(|time| [time; 8]);
        interval_join(wide, events, 0ms..=3ms, late = drop) -> map(|it| it.1[0] + it.2)
    }
}

/// Counts 6,000 keys four times over, and stops after `RECORDS`.
#[test]
#[ignore = "the test below runs it, as its process"]
fn process() {
    let Some(records) = number("RECORDS") else { return };
    let fuse = Fuse::after(records);
    let job = dataflow! {
        #![checkpoint("state", every = 1h, memory = number("MEMORY").unwrap_or(usize::MAX))]
        iter(0..24_000)
            -> inspect(|_| fuse.burn())
            -> key_by(|n: &u64| scrambled(n % 6000))
            -> count
            -> window(all)
            -> sum(|(_, count)| *count)
            -> collect
    };
    match job.batch_limit(100).stop_on(fuse.blown.notified()).run() {
        Ok(sum) => eprintln!("{sum:?}"),
        Err(error) => eprintln!("failed: {error}"),
    }
}

#[cfg(unix)]
#[test]
fn a_disk_that_fills_while_rows_are_written_compacted_or_spilled_loses_nothing() {
    let desk = Desk::new();
    // No file may grow beyond so many blocks of 512 bytes.
    let run = |blocks: &str, records: usize, memory: usize| {
        let script =
            r#"trap '' XFSZ; ulimit -f "$1"; exec "$0" growth::process --ignored --nocapture"#;
        let mut shell = Command::new("sh");
        shell.args(["-c", script]).arg(std::env::current_exe().unwrap()).arg(blocks);
        shell.env("RECORDS", records.to_string()).env("MEMORY", memory.to_string());
        shell.env("TMPDIR", desk.0.path()).current_dir(desk.0.path()).stdout(Stdio::null());
        String::from_utf8(shell.output().unwrap().stderr).unwrap()
    };
    let fails =
        |said: String, what| assert!(said.contains(what) && said.contains("too large"), "{said}");

    fails(run("80", 6000, usize::MAX), "cannot save a checkpoint");
    assert_eq!(run("unlimited", 6000, usize::MAX), "[]\n");
    // Each of these changes fits, and the table that compaction writes does not.
    let mut said = std::iter::repeat_with(|| run("80", 1500, usize::MAX)).take(6);
    assert_eq!(said.next().unwrap(), "[]\n");
    fails(said.find(|said| said != "[]\n").unwrap(), "cannot save a checkpoint");
    fails(run("80", 1500, 100_000), "cannot keep state in");

    assert_eq!(run("unlimited", usize::MAX, 100_000), "[60000]\n");
    let names =
        std::fs::read_dir(desk.path("state")).unwrap().map(|file| file.unwrap().file_name());
    assert!(names.into_iter().all(|name| !name.to_str().unwrap().contains("partial")));
}
