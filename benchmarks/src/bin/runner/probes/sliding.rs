//! Whether a sliding sum costs more per record when a record is in more windows.

use anyhow::{Result, ensure};
use peers::figures::millions;
use peers::logic::sliding_event;
use peers::statistics::median;

use crate::Bench;
use crate::build::{self, Allocator, Binary};
use crate::process::Running;
use crate::results::Row;

pub fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let program = build::binary(bench, Binary::ours("ours-sliding"), Allocator::System)?;
    // Ten hours at scale 1, so that the longer window yields only a tenth more results.
    let events = millions(36.0, bench.options.scale);
    let sum_of_values: i64 = (0..events).map(|i| sliding_event(i).2).sum();
    let nanos_per_record = |window_seconds: i64| -> Result<f64> {
        let mut command = bench.cores.on_engine_core(&program);
        command.args([window_seconds.to_string(), events.to_string()]);
        let outcome = Running::start(&mut command)?.finish()?;
        // A window starts every second, so each event counts once per second of the size.
        let (found, expected) = (outcome.checksum, (sum_of_values * window_seconds).to_string());
        ensure!(found == expected, "{window_seconds} s windows sum to {found}, not {expected}");
        Ok(outcome.millis * 1e6 / events as f64)
    };
    let (mut short, mut long) = (Vec::new(), Vec::new());
    for _ in 0..bench.options.runs {
        short.push(nanos_per_record(10)?);
        long.push(nanos_per_record(3600)?);
    }
    Ok(vec![Row::new("sum", [("short", median(short)), ("long", median(long))])])
}
