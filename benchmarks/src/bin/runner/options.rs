//! The runner's command line.

use anyhow::{Context, Result, bail, ensure};
use lexopt::prelude::*;

use crate::engine::Engine;
use crate::parts::{PARTS, Part};

const USAGE: &str = "usage: runner [PART[/ROW]…] [--flink] [--kafka] [--write] [--runs N] \
                     [--seed S] [--scale X] [--engines a,b]\n       runner --redraw";

#[derive(Default)]
pub struct Options {
    /// Each with the rows to measure, or none for all.
    pub parts: Vec<(&'static Part, Vec<String>)>,
    /// None for all.
    engines: Vec<String>,
    flink: bool,
    pub write: bool,
    pub redraw: bool,
    pub scale: f64,
    pub runs: usize,
    pub seed: u64,
}

impl Options {
    pub fn from_command_line() -> Result<Self> {
        Self::parse(lexopt::Parser::from_env())
    }

    pub fn includes(&self, engine: &Engine) -> bool {
        let by_default = self.engines.is_empty() && !engine.is_flink();
        by_default
            || self.flink && engine.is_flink()
            || self.engines.iter().any(|name| name == engine.name)
    }

    fn parse(mut parser: lexopt::Parser) -> Result<Self> {
        let mut options = Self { scale: 1.0, runs: 3, seed: 1, ..Self::default() };
        let mut kafka = false;
        while let Some(argument) = parser.next()? {
            match argument {
                Long("flink") => options.flink = true,
                Long("kafka") => kafka = true,
                Long("write") => options.write = true,
                Long("redraw") => options.redraw = true,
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
        ensure!(
            !options.write || options.scale == 1.0 && options.engines.is_empty(),
            "the docs describe every engine at scale 1, so --write takes no --scale or --engines"
        );
        if options.parts.is_empty() {
            let parts = PARTS.iter().filter(|part| part.name != "kafka");
            options.parts = parts.map(|part| (part, Vec::new())).collect();
        }
        if kafka {
            options.select("kafka")?;
        }
        Ok(options)
    }

    fn select(&mut self, name: &str) -> Result<()> {
        let (name, row) =
            name.split_once('/').map_or((name, None), |(part, row)| (part, Some(row)));
        let part = PARTS.iter().find(|part| part.name == name);
        let part = part.with_context(|| format!("unknown part `{name}`\n\n{}", usage()))?;
        if let Some(row) = row {
            ensure!(part.may_have(row), "`{name}` has no row `{row}` that can be measured alone");
        }
        match (self.parts.iter_mut().find(|(chosen, _)| chosen.name == name), row) {
            (None, row) => self.parts.push((part, Vec::from_iter(row.map(String::from)))),
            (Some((_, rows)), Some(row)) if !rows.is_empty() => rows.push(row.into()),
            (Some((_, rows)), _) => rows.clear(),
        }
        Ok(())
    }
}

fn engines(list: &str) -> Result<Vec<String>> {
    let known = |name: &str| {
        ensure!(PARTS.iter().any(|part| part.has_engine(name)), "unknown engine `{name}`");
        Ok(name.to_owned())
    };
    list.split(',').map(known).collect()
}

fn usage() -> String {
    format!("{USAGE}\nparts: {}", Vec::from_iter(PARTS.iter().map(|part| part.name)).join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Options> {
        Options::parse(lexopt::Parser::from_args(line.split_whitespace()))
    }

    #[test]
    fn flink_and_kafka_run_only_on_request() {
        let (usual, all) = (parse("").unwrap(), parse("--flink --kafka").unwrap());
        assert_eq!((usual.parts.len(), all.parts.len()), (PARTS.len() - 1, PARTS.len()));
        assert!(!usual.includes(&Engine::FLINK) && all.includes(&Engine::FLINK));
    }

    #[test]
    fn rows_gather_under_their_part() {
        let options = parse("nexmark/q1 shapes nexmark/q5 shapes/chinese").unwrap();
        let chosen = options.parts.iter().map(|(part, rows)| (part.name, rows.join(",")));
        assert_eq!(Vec::from_iter(chosen), [("nexmark", "q1,q5".into()), ("shapes", "".into())]);
    }

    #[test]
    fn mistakes_are_refused() {
        for line in ["shaeps", "nexmark/q4", "--runs 0", "--scale nan", "--engines x"] {
            assert!(parse(line).is_err(), "{line}");
        }
    }

    #[test]
    fn partial_measurements_are_not_published() {
        assert!(parse("--write --scale 0.1").is_err() && parse("--write --engines ours").is_err());
    }
}
