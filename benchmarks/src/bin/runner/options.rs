//! The runner's command line.

use anyhow::{Context, Result, bail, ensure};
use lexopt::prelude::*;

use crate::engine::{ENGINES, Engine, OURS};
use crate::probes::{PROBES, Probe};
use crate::workload::{WORKLOADS, Workload};

pub struct Options {
    pub workloads: Vec<&'static Workload>,
    pub probes: Vec<&'static Probe>,
    pub engines: Vec<&'static Engine>,
    pub scale: f64,
    pub runs: usize,
    pub seed: u64,
}

impl Options {
    pub fn from_command_line() -> Result<Self> {
        Self::parse(lexopt::Parser::from_env())
    }

    fn parse(mut parser: lexopt::Parser) -> Result<Self> {
        let mut options = Self {
            workloads: Vec::new(),
            probes: Vec::new(),
            engines: ENGINES.iter().filter(|engine| engine.by_default).collect(),
            scale: 1.0,
            runs: 5,
            seed: 1,
        };
        while let Some(argument) = parser.next()? {
            match argument {
                Long("scale") => options.scale = parser.value()?.parse().context("--scale")?,
                Long("runs") => options.runs = parser.value()?.parse().context("--runs")?,
                Long("seed") => options.seed = parser.value()?.parse().context("--seed")?,
                Long("engines") => options.engines = engines(&parser.value()?.string()?)?,
                Short('h') | Long("help") => {
                    println!("{}", usage());
                    std::process::exit(0);
                }
                Value(name) => options.select(&name.string()?)?,
                _ => bail!("{}\n\n{}", argument.unexpected(), usage()),
            }
        }
        ensure!(options.scale.is_finite() && options.scale > 0.0, "--scale must be above 0");
        ensure!(options.runs > 0, "--runs must be at least 1");
        if options.workloads.is_empty() && options.probes.is_empty() {
            options.select_all();
        }
        for workload in &options.workloads {
            let runnable = options.engines.iter().any(|engine| engine.runs(workload));
            ensure!(runnable, "none of the chosen engines runs `{}`", workload.name);
        }
        Ok(options)
    }

    fn select(&mut self, name: &str) -> Result<()> {
        if let Some(workload) = WORKLOADS.iter().find(|workload| workload.name == name) {
            self.workloads.push(workload);
        } else if let Some(probe) = PROBES.iter().find(|probe| probe.name == name) {
            self.probes.push(probe);
        } else {
            bail!("unknown workload `{name}`\n\n{}", usage());
        }
        Ok(())
    }

    /// Selects all that the chosen engines can run.
    fn select_all(&mut self) {
        let runnable = |workload: &&Workload| self.engines.iter().any(|it| it.runs(workload));
        self.workloads = WORKLOADS.iter().filter(runnable).collect();
        if self.engines.iter().any(|engine| engine.name == OURS.name) {
            self.probes = PROBES.iter().collect();
        }
    }
}

fn engines(list: &str) -> Result<Vec<&'static Engine>> {
    let names: Vec<&str> = list.split(',').collect();
    for name in &names {
        let known = ENGINES.iter().any(|engine| engine.name == *name);
        ensure!(known, "unknown engine `{name}`\n\n{}", usage());
    }
    Ok(ENGINES.iter().filter(|engine| names.contains(&engine.name)).collect())
}

fn usage() -> String {
    format!(
        "usage: runner [WORKLOAD…] [--scale X] [--runs N] [--seed S] [--engines a,b]\n\
         workloads: {}\n\
         probes:    {}\n\
         engines:   {}",
        Vec::from_iter(WORKLOADS.iter().map(|workload| workload.name)).join(" "),
        Vec::from_iter(PROBES.iter().map(|probe| probe.name)).join(" "),
        Vec::from_iter(ENGINES.iter().map(|engine| engine.name)).join(" "),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Options> {
        Options::parse(lexopt::Parser::from_args(line.split_whitespace()))
    }

    #[test]
    fn the_default_is_all_that_the_engines_can_run() {
        assert_eq!(parse("").unwrap().probes.len(), PROBES.len());
        let options = parse("--engines dfir").unwrap();
        assert!(options.probes.is_empty());
        assert_eq!(options.workloads.len(), WORKLOADS.len() - 1);
    }

    #[test]
    fn mistakes_are_refused() {
        for line in ["gerp", "--runs 0", "--scale nan", "--engines x", "print --engines dfir"] {
            assert!(parse(line).is_err(), "{line}");
        }
    }
}
