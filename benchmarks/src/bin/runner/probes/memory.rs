//! Peak resident memory, on a workload's input and on a tenth of it.

use anyhow::{Context, Result};

use crate::Bench;
use crate::build::{self, Allocator};
use crate::data::Dataset;
use crate::engine::OURS;
use crate::results::Row;
use crate::workload::{Job, Prepared};

pub fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let program = build::binary(bench, OURS, Allocator::System)?;
    let megabytes = |job, share: f64| -> Result<f64> {
        let prepared = Prepared::new(bench, job, bench.options.scale * share)?;
        let outcome = prepared.run(bench.cores.on_engine_core(&program), 1)?;
        let kibibytes = outcome.peak_rss_kib.context("the job reported no peak memory")?;
        Ok(kibibytes as f64 * 1024.0 / 1e6)
    };
    let row = |(name, job)| {
        Ok(Row::new(name, [("tenth", megabytes(job, 0.1)?), ("all", megabytes(job, 1.0)?)]))
    };
    [("print", Job::Print), ("windows", Job::Windows(Dataset::Events))]
        .into_iter()
        .map(row)
        .collect()
}
