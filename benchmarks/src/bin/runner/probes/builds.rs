//! How long `cargo build` takes on a user's crate, with `dataflow!` and with DFIR. Builds take
//! long, so each is timed once.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::Bench;
use crate::build::{cargo_build, package_dir, run_to_success};
use crate::results::Row;

struct Library {
    name: &'static str,
    /// A line of the manifest, in which `BENCHMARKS` stands for this package's folder.
    dependency: &'static str,
    /// A program that prints the union of two ranges, after the steps that replace `STEPS`.
    program: &'static str,
}

const OURS: Library = Library {
    name: "ours",
    dependency: "dataflow-dsl = { path = 'BENCHMARKS/..' }",
    program: r#"fn main() -> dataflow::Result<()> {
        dataflow::dataflow! {
            iter(0..5u64) | iter(5..10u64) STEPS -> for_each(|n| println!("{n}"))
        }
        .run()
    }"#,
};

const DFIR: Library = Library {
    name: "dfir",
    dependency: "dfir_rs = '0.16'",
    // It needs the higher limit for 100 steps.
    program: r#"#![recursion_limit = "1024"]
    fn main() {
        let mut flow = dfir_rs::dfir_syntax! {
            source_iter(0..5u64) -> all;
            source_iter(5..10u64) -> all;
            all = union() STEPS -> for_each(|n| println!("{n}"));
        };
        flow.run_available_sync();
    }"#,
};

pub fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let time = |library: &Library| {
        bench.in_scratch_folder(|folder| library.time(bench, folder)).context(library.name)
    };
    let (ours, dfir) = (time(&OURS)?, time(&DFIR)?);
    ensure!(ours.printed == dfir.printed, "the programs print different numbers");
    Ok(vec![
        Row::new("clean", [(OURS.name, ours.clean), (DFIR.name, dfir.clean)]),
        Row::new("edit", [(OURS.name, ours.edit), (DFIR.name, dfir.edit)]),
    ])
}

struct Seconds {
    clean: f64,
    edit: f64,
    /// The lines that the last program prints, sorted.
    printed: Vec<String>,
}

impl Library {
    fn time(&self, bench: &Bench, folder: &Path) -> Result<Seconds> {
        self.create_package(folder)?;
        let build = |steps: usize, edit: usize| -> Result<f64> {
            let program = self.program.replace("STEPS", &chain(steps, edit));
            fs::write(folder.join("src/main.rs"), program)?;
            let start = Instant::now();
            run_to_success(&mut cargo_build(bench, folder, &folder.join("target")))?;
            Ok(start.elapsed().as_secs_f64())
        };
        let clean = build(2, 0)?;
        build(100, 0)?;
        let edit = build(100, 1)?;
        let output = Command::new(folder.join("target/debug/job")).output()?;
        ensure!(output.status.success(), "the program ended with {}", output.status);
        let mut printed = Vec::from_iter(str::from_utf8(&output.stdout)?.lines().map(String::from));
        printed.sort();
        Ok(Seconds { clean, edit, printed })
    }

    /// With this package's versions of the dependencies, downloaded.
    fn create_package(&self, folder: &Path) -> Result<()> {
        let package = "[package]\nname = 'job'\nedition = '2024'\n[workspace]\n[dependencies]\n";
        fs::create_dir_all(folder.join("src"))?;
        fs::write(folder.join("src/main.rs"), "")?;
        let dependency = self.dependency.replace("BENCHMARKS", &package_dir().to_string_lossy());
        fs::write(folder.join("Cargo.toml"), [package, &dependency].concat())?;
        fs::copy(package_dir().join("Cargo.lock"), folder.join("Cargo.lock"))?;
        let fetch = ["fetch", "--quiet", "--target", "host-tuple"];
        run_to_success(Command::new(env!("CARGO")).args(fetch).current_dir(folder))
    }
}

/// Maps and filters. `edit` is added to a number in the middle one.
fn chain(steps: usize, edit: usize) -> String {
    let step = |i: usize| match i % 2 {
        0 => format!("\n-> map(|n: u64| n + {})", if i == steps / 2 { i + edit } else { i }),
        _ => format!("\n-> filter(|n: &u64| *n != {i})"),
    };
    (0..steps).map(step).collect()
}
