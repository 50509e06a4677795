//! Times several engines on one workload, and checks that they agree.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use peers::statistics::median;

use crate::build::{self, Allocator, package_dir};
use crate::engine::{Engine, Program};
use crate::results::Row;
use crate::workload::{Job, Prepared};
use crate::{Bench, python};

/// A few huge pages that the host has yet to back can double a time under this. So such a workload
/// gets more rounds, and every variant runs in each.
const SHORT_MILLIS: f64 = 15.0;
const SHORT_ROUNDS: usize = 7;

/// Engines, and the workloads that they are compared on.
pub struct Comparison {
    pub workloads: &'static [(&'static str, Job)],
    pub engines: &'static [Engine],
    /// The share of each job's full input that it is run on.
    pub size: f64,
}

/// One way to run an engine.
struct Variant {
    engine: &'static Engine,
    name: &'static str,
    program: PathBuf,
    form: &'static str,
}

impl Comparison {
    /// A row of milliseconds for each workload that is wanted and does not fail.
    pub fn measure(&self, bench: &Bench, wanted: &[String]) -> Result<Vec<Row>> {
        let is_wanted = |name: &str| wanted.is_empty() || wanted.iter().any(|it| it == name);
        let workloads = Vec::from_iter(self.workloads.iter().filter(|(name, _)| is_wanted(name)));
        let mut engines = Vec::new();
        for engine in self.engines.iter().filter(|engine| bench.options.includes(engine)) {
            if workloads.iter().any(|(name, _)| engine.runs(name)) {
                engines.push((engine, variants(bench, engine)?));
            }
        }
        let rows = workloads.into_iter().filter_map(|&(name, job)| {
            let entrants = engines.iter().filter(|(engine, _)| engine.runs(name));
            bench.attempt(name, || {
                let prepared = Prepared::new(bench, job, bench.options.scale * self.size)?;
                race(bench, name, &prepared, entrants.map(|(_, variants)| variants.as_slice()))
            })
        });
        Ok(rows.collect())
    }
}

fn variants(bench: &Bench, engine: &'static Engine) -> Result<Vec<Variant>> {
    match engine.program {
        Program::Rust { binary, form, allocators } => {
            let with = |allocator: Allocator| {
                let program = build::binary(bench, binary, allocator)?;
                Ok(Variant { engine, name: allocator.name(), program, form })
            };
            allocators.iter().copied().map(with).collect()
        }
        Program::Python => {
            let program = python::interpreter(bench)?;
            Ok(vec![Variant { engine, name: "Python", program, form: engine.name }])
        }
        Program::Flink => {
            let program = package_dir().join("flink/run.sh");
            Ok(vec![Variant { engine, name: "JVM", program, form: "" }])
        }
    }
}

impl Variant {
    fn label(&self) -> String {
        format!("{} ({})", self.engine.name, self.name)
    }

    fn command(&self, bench: &Bench) -> Command {
        let mut command = match self.engine.program {
            Program::Rust { .. } => bench.cores.on_last(self.engine.workers, &self.program),
            Program::Python => {
                let mut command = bench.cores.on_last(self.engine.workers, &self.program);
                command.arg(python::file("run.py"));
                command
            }
            // The JVM compiles and collects garbage beside the job.
            Program::Flink => bench.cores.on_all(&self.program),
        };
        command.env("FORM", self.form);
        command
    }
}

/// The first round runs every variant, and the later ones mostly each engine's fastest. The engines take
/// turns, so that a noisy spell does not fall on one alone.
fn race<'v>(
    bench: &Bench,
    workload: &str,
    prepared: &Prepared,
    engines: impl Iterator<Item = &'v [Variant]>,
) -> Result<Row> {
    let mut agreement = Agreement::default();
    let mut time = |variant: &Variant| -> Result<f64> {
        let (label, engine) = (variant.label(), variant.engine);
        let outcome =
            prepared.run(variant.command(bench), engine.workers).context(label.clone())?;
        match engine.only_reads() {
            true => {
                ensure!(outcome.checksum == prepared.served_bytes.to_string(), "{label} lost bytes")
            }
            false => agreement.check(&label, &outcome.checksum)?,
        }
        Ok(outcome.millis)
    };
    let mut entrants = Vec::new();
    for variants in engines {
        let timed = variants.iter().map(|variant| Ok((variant, vec![time(variant)?])));
        entrants.push(timed.collect::<Result<Vec<_>>>()?);
    }
    let is_short = entrants.iter().flatten().any(|(_, samples)| samples[0] < SHORT_MILLIS);
    if !is_short {
        entrants.iter_mut().for_each(keep_fastest);
    }
    for _ in 0..(bench.options.runs - 1) * if is_short { SHORT_ROUNDS } else { 1 } {
        for (variant, samples) in
            entrants.iter_mut().flatten().filter(|(it, _)| !it.engine.is_flink())
        {
            samples.push(time(variant)?);
        }
    }
    entrants.iter_mut().for_each(keep_fastest);
    let figures = entrants.into_iter().flatten().map(|(variant, samples)| {
        eprintln!("  {:<26} {samples:.1?} ms", variant.label());
        (variant.engine.name, median(samples))
    });
    Ok(Row::new(workload, figures))
}

fn keep_fastest(variants: &mut Vec<(&Variant, Vec<f64>)>) {
    variants.sort_by(|a, b| median(a.1.clone()).total_cmp(&median(b.1.clone())));
    variants.truncate(1);
}

/// The first checksum seen and who gave it.
#[derive(Default)]
struct Agreement(Option<(String, String)>);

impl Agreement {
    fn check(&mut self, label: &str, checksum: &str) -> Result<()> {
        let (first, expected) = self.0.get_or_insert_with(|| (label.into(), checksum.into()));
        ensure!(checksum == expected, "checksums differ: {first} {expected}, {label} {checksum}");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_different_checksum_is_an_error() {
        let mut agreement = Agreement::default();
        agreement.check("a", "1:2").unwrap();
        agreement.check("b", "1:2").unwrap();
        let error = agreement.check("c", "1:3").unwrap_err();
        assert_eq!(error.to_string(), "checksums differ: a 1:2, c 1:3");
    }
}
