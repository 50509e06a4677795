//! Times several engines on one workload, and checks that they agree.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::Bench;
use crate::build::{self, Allocator, PACKAGE_DIR};
use crate::engine::{Engine, Program};
use crate::statistics::median;
use crate::workload::{Prepared, Workload};

/// One way to run an engine. An engine's time is that of its fastest contender.
pub struct Contender {
    engine: &'static Engine,
    variant: &'static str,
    program: PathBuf,
    environment: (&'static str, &'static str),
}

pub struct Comparison {
    pub workload: &'static str,
    pub timings: Vec<Timing>,
}

pub struct Timing {
    pub engine: &'static Engine,
    pub millis: f64,
}

pub fn build_contenders(bench: &Bench) -> Result<Vec<Contender>> {
    let is_needed = |engine: &Engine| bench.options.workloads.iter().any(|it| engine.runs(it));
    let mut contenders = Vec::new();
    for &engine in bench.options.engines.iter().filter(|engine| is_needed(engine)) {
        match engine.program {
            Program::Rust { binary, environment } => {
                for allocator in [Allocator::System, Allocator::Mimalloc] {
                    contenders.push(Contender {
                        engine,
                        variant: allocator.name(),
                        program: build::binary(bench, binary, allocator)?,
                        environment,
                    });
                }
            }
            Program::Flink => {
                for (variant, push) in [("union first", "0"), ("union last", "1")] {
                    let program = Path::new(PACKAGE_DIR).join("flink/run.sh");
                    let environment = ("PUSH", push);
                    contenders.push(Contender { engine, variant, program, environment });
                }
            }
        }
    }
    Ok(contenders)
}

impl Contender {
    fn label(&self) -> String {
        format!("{} ({})", self.engine.name, self.variant)
    }

    fn command(&self, bench: &Bench) -> Command {
        let mut command = match self.engine.program {
            Program::Rust { .. } => bench.cores.on_last(self.engine.workers, &self.program),
            // The JVM compiles and collects garbage beside the job.
            Program::Flink => bench.cores.on_all(&self.program),
        };
        command.envs([self.environment]);
        command
    }
}

pub fn run(bench: &Bench, workload: &Workload, contenders: &[Contender]) -> Result<Comparison> {
    let contenders: Vec<_> = contenders.iter().filter(|it| it.engine.runs(workload)).collect();
    let samples = sample(bench, workload, &contenders)
        .with_context(|| format!("workload {}", workload.name))?;
    let mut timings: Vec<Timing> = Vec::new();
    for (contender, samples) in contenders.iter().zip(samples) {
        eprintln!("  {:<26} {samples:.0?} ms", contender.label());
        let millis = median(samples);
        match timings.iter_mut().find(|timing| timing.engine.name == contender.engine.name) {
            Some(timing) => timing.millis = timing.millis.min(millis),
            None => timings.push(Timing { engine: contender.engine, millis }),
        }
    }
    Ok(Comparison { workload: workload.name, timings })
}

/// Each contender's times. They take turns, so that a noisy spell does not fall on one alone.
fn sample(bench: &Bench, workload: &Workload, contenders: &[&Contender]) -> Result<Vec<Vec<f64>>> {
    let prepared = Prepared::new(bench, workload.job, bench.options.scale)?;
    eprintln!("running {}", workload.name);
    let mut samples = vec![Vec::new(); contenders.len()];
    let mut agreement = Agreement::default();
    for _ in 0..bench.options.runs {
        for (contender, samples) in contenders.iter().zip(&mut samples) {
            let outcome = prepared
                .run(contender.command(bench), contender.engine.workers)
                .context(contender.label())?;
            agreement.check(&contender.label(), &outcome.checksum)?;
            samples.push(outcome.millis);
        }
    }
    Ok(samples)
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
