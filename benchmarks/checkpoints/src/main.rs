//! What checkpoints cost: throughput, the pause while state is encoded, and the time to restore.
//!
//! The one argument scales every input. At 1, they take 1.5 GB of disk and 2 GB of memory.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use dataflow::{Metrics, Result, dataflow};

const RUNS: usize = 5;

fn main() -> Result<()> {
    let scale: f64 = std::env::args().nth(1).map_or(1.0, |scale| scale.parse().expect("a number"));
    let scaled = |count: f64| (count * scale) as u64;
    let folder = tempfile::tempdir()?;
    throughput(folder.path(), scaled(50e6))?;
    println!(
        "\n| Keys | Checkpoint, MB | Pause, ms | Until on disk, ms | Restore, ms |\n|--:|--:|--:|--:|--:|"
    );
    [1e6, 1e7].into_iter().try_for_each(|keys| large_state(folder.path(), scaled(keys)))
}

fn median(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1e3
}

/// The job of the `windows` workload, on enough events to take a few checkpoints.
fn throughput(folder: &Path, events: u64) -> Result<()> {
    let (input, state) = (folder.join("events"), folder.join("state"));
    let mut file = BufWriter::new(File::create(&input)?);
    for index in 0..events {
        let random = index.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
        let time = 1_700_000_000_000 + index / 10 - random % 900;
        writeln!(file, "{time},sensor-{},{}", random / 900 % 1000, random % 9973)?;
    }
    file.into_inner().map_err(|error| error.into_error())?.sync_all()?;

    macro_rules! timed {
        ($($setting:tt)*) => {{
            let started = Instant::now();
            let total = dataflow! {
                $($setting)*
                file(input) -> fields::<(i64, &str, i64)>(b',') -> timestamps(|e| e.0, lag = 1s)
                    -> key_by(|e| e.1) -> window(tumbling(10s), late = drop) -> sum(|e| e.2)
                    -> window(all) -> sum(|(_, _, sum)| *sum) -> collect
            }.run()?;
            (total, started.elapsed())
        }};
    }
    let (mut without, mut with) = (Vec::new(), Vec::new());
    for _ in 0..RUNS {
        let (plain, saving) = (timed!(), timed!(#![checkpoint(state, every = 1s)]));
        assert_eq!(plain.0, saving.0);
        fs::remove_dir_all(&state)?;
        without.push(plain.1);
        with.push(saving.1);
    }
    let (without, with) = (median(without), median(with));
    println!(
        "{events} events: {without:.0} ms without checkpoints, {with:.0} ms with, ratio {:.3}",
        with / without
    );
    Ok(())
}

/// A running count for each of so many short strings, beside a tick each millisecond. Once every key
/// is in, the longest gap between ticks is the pause. On a restart, the first tick ends the restore.
fn large_state(folder: &Path, keys: u64) -> Result<()> {
    let state = folder.join(format!("keys-{keys}"));
    let (mut pauses, mut saves, mut restores, mut bytes) = (Vec::new(), Vec::new(), Vec::new(), 0);
    for run in 0..=RUNS {
        let ((sender, ticks), started) = (mpsc::channel(), Instant::now());
        let job = dataflow! {
            #![checkpoint(state, every = 1s)]
            iter(0..keys) -> key_by(|n| format!("key-{n}")) -> count -> for_each(drop);
            interval(1ms) -> for_each(move |_| _ = sender.send(Instant::now()));
        }
        .spawn();
        // The first run only fills the state.
        let is_done = |metrics: Metrics| match run {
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
            restores.push(ticks[0] - started);
            pauses.extend(ticks.windows(2).map(|pair| pair[1] - pair[0]).max());
            saves.push(saved.duration);
            bytes = saved.bytes;
        }
    }
    let [pause, save, restore] = [pauses, saves, restores].map(median);
    println!("| {keys} | {:.0} | {pause:.0} | {save:.0} | {restore:.0} |", bytes as f64 / 1e6);
    Ok(())
}
