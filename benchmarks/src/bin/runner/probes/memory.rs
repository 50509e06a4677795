//! Peak resident memory, on a workload's input and on a tenth of it.

use anyhow::{Context, Result};

use super::{Finding, median_of_runs};
use crate::Bench;
use crate::build::{self, Allocator};
use crate::engine::OURS;
use crate::workload::{Job, Prepared};

pub fn measure(bench: &Bench) -> Result<Vec<Finding>> {
    let program = build::binary(bench, OURS, Allocator::System)?;
    let scale = bench.options.scale;
    let mut findings = Vec::new();
    for (name, job) in [("print", Job::Print), ("windows", Job::Windows)] {
        for (length, scale) in [("1×", scale / 10.0), ("10×", scale)] {
            let prepared = Prepared::new(bench, job, scale)?;
            let megabytes = median_of_runs(bench, || {
                let outcome = prepared.run(bench.cores.on_engine_core(&program), 1)?;
                let kibibytes = outcome.peak_rss_kib.context("the job reported no peak memory")?;
                Ok(kibibytes as f64 * 1024.0 / 1e6)
            })?;
            let measure = format!("peak RSS of `{name}`, {length} input");
            findings.push(Finding::new(measure, format!("{megabytes:.1} MB")));
        }
    }
    Ok(findings)
}
