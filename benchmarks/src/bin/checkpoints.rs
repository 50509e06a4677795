//! `checkpoints SCALE RUNS [ROW…]`: what checkpoints cost in throughput, pauses and bytes, and the
//! time to restore. They go in the current directory.

use std::fs;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use dataflow::dataflow;
use peers::figures::{self, Request, millions};
use peers::logic::sliding_event;
use peers::statistics::median;

const FOLDER: &str = "checkpoints";

/// How long each run of a job with large state is watched.
const WATCHED: Duration = Duration::from_secs(10);

fn main() -> Result<()> {
    let request = Request::from_command_line()?;
    if request.wants("windows") {
        throughput("windows", millions(40.0, request.scale), request.runs)?;
    }
    for (row, keys, share) in [("1% a second", 10.0, 100), ("all keys", 2.0, 1)] {
        if request.wants(row) {
            let keys = millions(keys, request.scale);
            let state = LargeState {
                keys,
                hot: keys / share,
                time: WATCHED.mul_f64(request.scale.min(1.0)),
            };
            state.measure(row, request.runs)?;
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

/// A running maximum for each of so many short strings. Once all are in, the records come as fast as
/// the job takes them, and each second they are for another `hot` keys.
#[derive(Clone, Copy)]
struct LargeState {
    keys: u64,
    hot: u64,
    time: Duration,
}

/// What the source has seen since every key was in.
#[derive(Default)]
struct Watch {
    /// When it was first and last asked for a group of records.
    span: Option<(Instant, Instant)>,
    records: u64,
    longest_pause: Duration,
}

#[derive(Default)]
struct Outcome {
    records_a_second: f64,
    pause: Duration,
    /// Until the first record.
    start: Duration,
    written: Vec<f64>,
    largest_folder: u64,
}

impl LargeState {
    const GROUP: u64 = 1024;

    fn run(self, place: Option<&'static str>, is_resumed: bool) -> Result<Outcome> {
        let (Self { keys, hot, .. }, watch) = (self, Arc::new(Mutex::new(Watch::default())));
        let (own, started) = (Arc::clone(&watch), Instant::now());
        let changes = (0u64..).flat_map(move |group| {
            let (mut watch, now) = (own.lock().unwrap(), Instant::now());
            let (first, last) = watch.span.unwrap_or((now, now));
            (watch.span, watch.records) = (Some((first, now)), watch.records + Self::GROUP);
            watch.longest_pause = watch.longest_pause.max(now - last);
            let first_hot = (now - first).as_secs() * hot;
            let records = group * Self::GROUP..(group + 1) * Self::GROUP;
            records.map(move |n| {
                (first_hot + (n.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) % hot) % keys
            })
        });
        let job = dataflow! {
            #![checkpoint(place)]
            iter((0..if is_resumed { 0 } else { keys }).chain(changes), replay = false)
                -> map(name_of)
                -> key_by(|name| str::from_utf8(name).unwrap())
                -> max(|name| name[11])
                -> for_each(drop)
        }
        .spawn();

        let (mut outcome, mut last_saved) = (Outcome::default(), None);
        while job.metrics().failure.is_none()
            && watch.lock().unwrap().span.is_none_or(|(first, last)| last - first < self.time)
        {
            std::thread::sleep(Duration::from_millis(50));
            let Some(saved) = job.metrics().checkpoint else { continue };
            if last_saved.replace(saved.duration) != Some(saved.duration) {
                outcome.written.push(saved.written as f64);
            }
            let sizes =
                fs::read_dir(FOLDER)?.filter_map(|file| Some(file.ok()?.metadata().ok()?.len()));
            outcome.largest_folder = outcome.largest_folder.max(sizes.sum());
        }
        let Watch { span, records, longest_pause } = std::mem::take(&mut *watch.lock().unwrap());
        job.stop();
        job.join()?;
        let (first, last) = span.unwrap_or((started, started));
        let records_a_second = records as f64 / (last - first).as_secs_f64();
        Ok(Outcome { records_a_second, pause: longest_pause, start: first - started, ..outcome })
    }

    /// The size of a checkpoint that has each key once.
    fn live_bytes(self) -> Result<u64> {
        dataflow! {
            #![checkpoint(FOLDER, every = 1h)]
            iter(0..self.keys)
                -> map(name_of)
                -> key_by(|name| str::from_utf8(name).unwrap())
                -> max(|name| name[11])
                -> for_each(drop)
        }
        .run()?;
        let sizes = fs::read_dir(FOLDER)?.map(|file| Ok(file?.metadata()?.len()));
        let bytes = sizes.sum::<Result<u64>>()?;
        Ok(fs::remove_dir_all(FOLDER).map(|()| bytes)?)
    }

    fn measure(self, row: &str, runs: usize) -> Result<()> {
        let (live, mut samples) = (self.live_bytes()? as f64, Vec::new());
        for _ in 0..runs {
            let (without, with) = (self.run(None, false)?, self.run(Some(FOLDER), false)?);
            let resumed = Self { time: Duration::ZERO, ..self }.run(Some(FOLDER), true)?;
            fs::remove_dir_all(FOLDER)?;
            samples.push([
                ("throughput", with.records_a_second / without.records_a_second),
                ("pause", millis(with.pause)),
                ("pause-without", millis(without.pause)),
                ("written", median(with.written.into_iter().chain([0.0]).collect()) / 1e6),
                ("folder", with.largest_folder as f64 / live),
                ("restore", millis(resumed.start)),
            ]);
        }
        figures::print(row, "keys", self.keys as f64);
        figures::print(row, "megabytes", live / 1e6);
        for (nth, (column, _)) in samples[0].iter().enumerate() {
            figures::print(row, column, median(samples.iter().map(|run| run[nth].1).collect()));
        }
        Ok(())
    }
}

/// Such as `key-00001234`.
fn name_of(mut n: u64) -> [u8; 12] {
    let mut name = *b"key-00000000";
    for digit in name[4..].iter_mut().rev() {
        (*digit, n) = (b'0' + (n % 10) as u8, n / 10);
    }
    name
}
