//! Jobs on web events of twelve fields. `python/` has the same jobs for other engines.
//!
//! `records JOB WORKERS FOLDER OUTPUT` reads one of the files `events.*` in the folder, and writes
//! JSON lines. One worker is the job without `#![parallel]`.

mod jobs;

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, bail};

fn main() -> Result<()> {
    let args = Vec::from_iter(std::env::args().skip(1));
    let [job, workers, folder, output] = &args[..] else {
        bail!("usage: JOB WORKERS FOLDER OUTPUT");
    };
    let (workers, output) = (workers.parse()?, Path::new(output));
    let input = |name| Path::new(folder).join(name);
    let start = Instant::now();
    match job.as_str() {
        "json" => jobs::json_traffic(workers, &input("events.json"), output)?,
        "csv" => jobs::csv_traffic(workers, &input("events.csv"), output)?,
        "users" => jobs::users(workers, &input("events.json"), output)?,
        "rewrite" => jobs::rewrite(workers, &input("events.json"), output)?,
        "gzip" => jobs::json_traffic(workers, &input("events.json.gz"), output)?,
        #[cfg(feature = "parquet")]
        "parquet" => jobs::parquet_traffic(workers, &input("events.parquet"), output)?,
        _ => bail!("no job is called {job}, or it needs a feature"),
    }
    let elapsed = start.elapsed();
    peers::report(&checksum(&std::fs::read_to_string(output)?), elapsed);
    Ok(())
}

/// The number of lines and the sum of their CRCs, which no order changes.
fn checksum(text: &str) -> String {
    let crcs = text.lines().map(|line| u64::from(crc32fast::hash(line.as_bytes())));
    format!("{}:{}", text.lines().count(), crcs.sum::<u64>())
}
