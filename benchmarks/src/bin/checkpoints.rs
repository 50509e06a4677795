//! `checkpoints SCALE RUNS [ROW…]`: what checkpoints cost in throughput, in the pause while state is
//! encoded, and in the time to restore. They go in the current directory.

use std::fs;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use dataflow::{Metrics, dataflow};
use peers::figures::{self, Request, millions};
use peers::logic::sliding_event;
use peers::statistics::median;

const FOLDER: &str = "checkpoints";

fn main() -> Result<()> {
    let request = Request::from_command_line()?;
    if request.wants("windows") {
        throughput("windows", millions(40.0, request.scale), request.runs)?;
    }
    for (row, keys) in [("small", 0.1), ("large", 3.0)] {
        if request.wants(row) {
            large_state(row, millions(keys, request.scale), request.runs)?;
        }
    }
    Ok(())
}

fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

fn throughput(row: &str, events: u64, runs: usize) -> Result<()> {
    macro_rules! timed {
        ($($setting:tt)*) => {{
            let started = Instant::now();
            let total = dataflow! {
                $($setting)*
                iter(0..events) -> map(sliding_event) -> timestamps(|e| e.0, lag = 1s)
                    -> key_by(|e| e.1) -> window(tumbling(10s), late = drop) -> sum(|e| e.2)
                    -> window(all) -> sum(|(_, _, sum)| *sum) -> collect
            }.run()?;
            (total, millis(started.elapsed()))
        }};
    }
    let (mut without, mut with) = (Vec::new(), Vec::new());
    for _ in 0..runs {
        let (plain, saving) = (timed!(), timed!(#![checkpoint(FOLDER, every = 100ms)]));
        ensure!(plain.0 == saving.0, "checkpoints have changed the result");
        fs::remove_dir_all(FOLDER)?;
        without.push(plain.1);
        with.push(saving.1);
    }
    figures::print(row, "without", median(without));
    figures::print(row, "with", median(with));
    Ok(())
}

/// A running count for each of so many short strings, beside a tick each millisecond. Once every key
/// is in, the longest gap between ticks is the pause. On a restart, the first tick ends the restore.
fn large_state(row: &str, keys: u64, runs: usize) -> Result<()> {
    let (mut pauses, mut saves, mut restores, mut bytes) = (Vec::new(), Vec::new(), Vec::new(), 0);
    for run in 0..=runs {
        let ((sender, ticks), started) = (mpsc::channel(), Instant::now());
        let job = dataflow! {
            #![checkpoint(FOLDER, every = 500ms)]
            iter(0..keys) -> key_by(|n| format!("key-{n}")) -> count -> for_each(drop);
            interval(1ms) -> for_each(move |_| _ = sender.send(Instant::now()));
        }
        .spawn();
        // The first run only fills the state.
        let is_done = |metrics: Metrics| match run {
            _ if metrics.failure.is_some() => true,
            0 => metrics.steps[0].records_out == keys,
            _ => metrics.checkpoint.is_some(),
        };
        while !is_done(job.metrics()) {
            std::thread::sleep(Duration::from_millis(10));
        }
        let (ticks, saved): (Vec<Instant>, _) =
            (ticks.try_iter().collect(), job.metrics().checkpoint);
        job.stop();
        job.join()?;
        if let Some(saved) = saved.filter(|_| run > 0) {
            restores.push(millis(ticks[0] - started));
            pauses.extend(ticks.windows(2).map(|pair| pair[1] - pair[0]).max().map(millis));
            saves.push(millis(saved.duration));
            bytes = saved.bytes;
        }
    }
    figures::print(row, "keys", keys as f64);
    figures::print(row, "megabytes", bytes as f64 / 1e6);
    for (column, samples) in [("pause", pauses), ("save", saves), ("restore", restores)] {
        figures::print(row, column, median(samples));
    }
    Ok(fs::remove_dir_all(FOLDER)?)
}
