//! How long large jobs take to build, in a generated crate whose dependencies are already built.

use std::fs;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};

use super::{Finding, median_of_runs};
use crate::Bench;
use crate::build::{PACKAGE_DIR, cargo_build, run_to_success};

const NAME: &str = "compile-probe";

pub fn measure(bench: &Bench) -> Result<Vec<Finding>> {
    let dir = bench.target_dir.join(NAME);
    create_package(&dir)?;
    let jobs = [("1 step", chain(1)), ("300 steps", chain(300)), ("100 sources", union(100))];
    let mut findings = Vec::new();
    for profile in ["dev", "release"] {
        let seconds_to_build = |job: &str| -> Result<f64> {
            // Writing the file makes cargo build it again.
            fs::write(dir.join("src/main.rs"), program(job))?;
            let start = Instant::now();
            run_to_success(cargo_build(bench, &dir, NAME, profile).env("CARGO_INCREMENTAL", "0"))?;
            Ok(start.elapsed().as_secs_f64())
        };
        seconds_to_build(&chain(1)).context("build the dependencies")?;
        for (name, job) in &jobs {
            let seconds = median_of_runs(bench, || seconds_to_build(job)).context(*name)?;
            let measure = format!("{name}, {profile} profile");
            findings.push(Finding::new(measure, format!("{seconds:.1} s")));
        }
    }
    Ok(findings)
}

fn create_package(dir: &Path) -> Result<()> {
    let benchmarks = Path::new(PACKAGE_DIR);
    let library = benchmarks.parent().context("the benchmarks have no parent directory")?;
    let manifest = format!(
        "[package]\nname = {NAME:?}\nedition = \"2024\"\n\n[workspace]\n\n\
         [dependencies]\ndataflow-dsl = {{ path = {library:?} }}\n"
    );
    fs::create_dir_all(dir.join("src"))?;
    fs::write(dir.join("Cargo.toml"), manifest)?;
    fs::copy(benchmarks.join("Cargo.lock"), dir.join("Cargo.lock"))?;
    Ok(())
}

fn program(job: &str) -> String {
    format!("fn main() -> dataflow::Result<()> {{\ndataflow::dataflow! {{\n{job}\n}}\n.run()\n}}\n")
}

fn chain(steps: usize) -> String {
    let step = |i: usize| match i % 3 {
        0 => format!("-> map(|n| n ^ {})\n", i + 1),
        1 => format!("-> filter(|n| *n != {i})\n"),
        _ => format!("-> map(|n| n + {i})\n"),
    };
    format!("iter(0..1000u64)\n{}-> print", String::from_iter((0..steps).map(step)))
}

fn union(sources: usize) -> String {
    let source = |i| format!("socket(\"127.0.0.1\", {})", 9000 + i);
    Vec::from_iter((0..sources).map(source)).join("\n| ") + "\n-> print"
}
