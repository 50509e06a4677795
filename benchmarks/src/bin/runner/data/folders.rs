//! Inputs that are a folder of files, with a small `sample` of the same files inside it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use peers::figures::millions;

use super::{cache_dir, web_events};
use crate::build::{self, Allocator, run_to_success};
use crate::engine::NEXMARK_QUERIES;
use crate::{Bench, python};

const SAMPLE_EVENTS: u64 = 5_000;

/// `events.json`, `events.csv`, `events.json.gz` and `events.parquet`.
pub fn records(bench: &Bench, scale: f64) -> Result<PathBuf> {
    cached(bench, "records", scale, millions(2.0, scale), |folder, events| {
        web_events::write(folder, bench.options.seed, events)?;
        let mut gzip = bench.cores.on_all("gzip");
        run_to_success(gzip.args(["--keep", "events.json"]).current_dir(folder))?;
        let mut convert = bench.cores.on_all(python::interpreter(bench)?);
        convert.arg(python::file("to_parquet.py")).args(["events.json", "events.parquet"]);
        run_to_success(convert.current_dir(folder))
    })
}

/// `bids.json`, `auctions.json`, `people.json` and `labels.csv`. They do not depend on the seed.
pub fn nexmark(bench: &Bench, scale: f64) -> Result<PathBuf> {
    cached(bench, "nexmark", scale, millions(1.0, scale), |folder, events| {
        let program = build::binary(bench, NEXMARK_QUERIES, Allocator::System)?;
        let mut generate = bench.cores.on_all(program);
        run_to_success(generate.args(["generate", &events.to_string()]).current_dir(folder))
    })
}

/// The folder, with its files in the page cache.
fn cached(
    bench: &Bench,
    name: &str,
    scale: f64,
    events: u64,
    generate: impl Fn(&Path, u64) -> Result<()>,
) -> Result<PathBuf> {
    let folder = cache_dir(&bench.target_dir, bench.options.seed, scale).join(name);
    if !folder.exists() {
        eprintln!("generating {name} at scale {scale}");
        // An interrupted run must not leave half a folder in the cache.
        let partial = folder.with_extension("partial");
        if partial.exists() {
            fs::remove_dir_all(&partial)?;
        }
        fs::create_dir_all(partial.join("sample"))?;
        generate(&partial.join("sample"), SAMPLE_EVENTS)
            .and_then(|()| generate(&partial, events))
            .with_context(|| format!("generate {}", folder.display()))?;
        fs::rename(partial, &folder)?;
    }
    for entry in fs::read_dir(&folder)? {
        let mut file = File::open(entry?.path())?;
        if file.metadata()?.is_file() {
            // Otherwise the kernel writes it back during the timed runs.
            file.sync_all()?;
            io::copy(&mut file, &mut io::sink())?;
        }
    }
    Ok(folder)
}
