//! Builds and runs the parts of the benchmark, prints their tables, and may put them in the docs.

mod build;
mod compare;
mod cores;
mod data;
mod engine;
mod line_checksum;
mod options;
mod parts;
mod probes;
mod process;
mod python;
mod report;
mod results;
mod row_checksum;
mod server;
mod workload;

use std::cell::RefCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};

use crate::cores::Cores;
use crate::options::Options;
use crate::parts::Part;

/// What every measurement needs to know.
pub struct Bench {
    pub options: Options,
    pub cores: Cores,
    pub target_dir: PathBuf,
    started: Instant,
    failures: RefCell<Vec<String>>,
}

fn main() -> Result<()> {
    let options = Options::from_command_line()?;
    if options.redraw {
        return report::redraw();
    }
    let bench = Bench {
        options,
        cores: Cores::available()?,
        target_dir: target_dir()?,
        started: Instant::now(),
        failures: RefCell::default(),
    };
    bench.cores.vacate_engine_core()?;
    for (part, rows) in &bench.options.parts {
        bench.attempt(part.name, || bench.run(part, rows));
    }
    eprintln!("[{:>4} s] done", bench.started.elapsed().as_secs());
    let failures = bench.failures.into_inner();
    ensure!(failures.is_empty(), "these have failed:\n{}", failures.join("\n"));
    Ok(())
}

impl Bench {
    /// A failure ends the run only after everything else has been measured.
    pub fn attempt<T>(&self, name: &str, measure: impl FnOnce() -> Result<T>) -> Option<T> {
        eprintln!("[{:>4} s] {name}", self.started.elapsed().as_secs());
        let note = |error| {
            eprintln!("{name} has failed: {error:#}");
            self.failures.borrow_mut().push(format!("{name}: {error:#}"));
        };
        measure().map_err(note).ok()
    }

    /// Gives `work` an empty folder, and removes it afterwards.
    pub fn in_scratch_folder<T>(&self, work: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        let folder = self.target_dir.join("scratch");
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir(&folder)?;
        let outcome = work(&folder);
        fs::remove_dir_all(&folder)?;
        outcome
    }

    fn run(&self, part: &Part, wanted: &[String]) -> Result<()> {
        let rows = part.measure(self, wanted)?;
        println!("\n## {}\n\n{}", part.name, part.table.render(&rows));
        let missing = wanted.iter().find(|name| rows.iter().all(|row| row.name != **name));
        if self.options.write && !rows.is_empty() {
            report::publish(part.name, rows, wanted.is_empty())?;
        }
        missing.map_or(Ok(()), |name| Err(anyhow!("no row `{name}` was measured")))
    }
}

/// Cargo puts this program at `TARGET/PROFILE/runner`.
fn target_dir() -> Result<PathBuf> {
    let runner = std::env::current_exe()?;
    Ok(runner.ancestors().nth(2).context("the runner is not in a target directory")?.into())
}
