//! Builds the engines, runs the workloads and probes, and prints the results as Markdown.

mod build;
mod compare;
mod cores;
mod data;
mod engine;
mod line_checksum;
mod options;
mod probes;
mod process;
mod report;
mod server;
mod statistics;
mod workload;

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::cores::Cores;
use crate::options::Options;

/// What every measurement needs to know.
pub struct Bench {
    pub options: Options,
    pub cores: Cores,
    pub target_dir: PathBuf,
}

fn main() -> Result<()> {
    let bench = Bench {
        options: Options::from_command_line()?,
        cores: Cores::available()?,
        target_dir: target_dir()?,
    };
    bench.cores.vacate_engine_core()?;
    let Options { workloads, probes, scale, seed, runs, .. } = &bench.options;
    let contenders = compare::build_contenders(&bench)?;
    println!("Scale {scale}, seed {seed}, median of {runs}.");

    let comparisons = workloads
        .iter()
        .map(|workload| compare::run(&bench, workload, &contenders))
        .collect::<Result<Vec<_>>>()?;
    print!("{}", report::comparisons(&comparisons));

    let mut findings = Vec::new();
    for probe in probes {
        eprintln!("probing {}", probe.name);
        let found = (probe.measure)(&bench).with_context(|| format!("probe {}", probe.name))?;
        findings.extend(found.into_iter().map(|finding| (probe.name, finding)));
    }
    print!("{}", report::findings(&findings));
    Ok(())
}

/// Cargo puts this program at `TARGET/PROFILE/runner`.
fn target_dir() -> Result<PathBuf> {
    let runner = std::env::current_exe()?;
    Ok(runner.ancestors().nth(2).context("the runner is not in a target directory")?.into())
}
