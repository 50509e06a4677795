//! A running count for more keys than memory holds, beside Flink with its RocksDB backend.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::Bench;
use crate::build::{self, Allocator, Binary, package_dir};
use crate::engine::Engine;
use crate::process::{Outcome, Running};
use crate::results::Row;

const TIME_LIMIT: Duration = Duration::from_secs(1800);

pub fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let program = build::binary(bench, Binary::ours("spill"), Allocator::System)?;
    let scaled = |amount: f64| ((amount * bench.options.scale).ceil() as u64).to_string();
    let sizes = [scaled(20e6), scaled(40e6), scaled(f64::from(64 << 20))];
    let row = |skew: &str| {
        let run = |mut command: Command| -> Result<Outcome> {
            command.arg(skew).args(&sizes);
            bench.in_scratch_folder(|folder| {
                Running::start_with_limit(command.current_dir(folder), TIME_LIMIT)?.finish()
            })
        };
        let ours = run(bench.cores.on_all(&program))?;
        let kibibytes = ours.peak_rss_kib.context("the job reported no peak memory")?;
        let mut figures =
            vec![("ours", ours.millis / 1e3), ("peak", kibibytes as f64 * 1024.0 / 1e6)];
        if bench.options.includes(&Engine::FLINK) {
            let mut command = bench.cores.on_all(package_dir().join("flink/run.sh"));
            command.args(["spill", "1"]);
            let flink = run(command)?;
            ensure!(flink.checksum == ours.checksum, "Flink has another result");
            figures.push(("flink", flink.millis / 1e3));
        }
        Ok(Row::new(skew, figures))
    };
    ["uniform", "skewed"].into_iter().map(row).collect()
}
