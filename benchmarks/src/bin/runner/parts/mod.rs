//! The parts of the benchmark. Each measures one table of the docs.

mod against_peers;
mod alone;
mod real_records;
mod scale;

use anyhow::Result;

pub use self::against_peers::speed_up;
pub use self::real_records::over_best_peer;
use crate::Bench;
use crate::build::Binary;
use crate::compare::Comparison;
use crate::probes;
use crate::report::Table;
use crate::results::Row;

pub struct Part {
    pub name: &'static str,
    pub method: Method,
    pub table: Table,
}

pub enum Method {
    Compare(Comparison),
    /// A program that prints a row for each of its cases.
    Cases(Binary),
    Probe(fn(&Bench) -> Result<Vec<Row>>),
}

pub static PARTS: &[Part] = &[
    real_records::ONE_CORE,
    real_records::TWO_CORES,
    real_records::NEXMARK,
    real_records::AWKWARD,
    against_peers::ONE_CORE,
    against_peers::TWO_WORKERS,
    scale::SPEED_UPS,
    scale::COSTS,
    scale::QUIET,
    against_peers::SHAPES,
    against_peers::NEXMARK,
    alone::STEPS,
    alone::TRICKLE,
    alone::MEMORY,
    alone::SLIDING,
    against_peers::FLOWS,
    alone::CHECKPOINTS,
    alone::LARGE_STATE,
    alone::SPILL,
    alone::KAFKA,
    against_peers::BUILDS,
];

impl Part {
    const fn new(name: &'static str, method: Method, table: Table) -> Self {
        Self { name, method, table }
    }

    /// Measures the rows that are named, or all if none is.
    pub fn measure(&self, bench: &Bench, rows: &[String]) -> Result<Vec<Row>> {
        match &self.method {
            Method::Compare(comparison) => comparison.measure(bench, rows),
            Method::Cases(binary) => probes::program::measure(bench, *binary, rows),
            Method::Probe(measure) => measure(bench),
        }
    }

    /// Whether `row` may be measured alone. Only a program knows its cases.
    pub fn may_have(&self, row: &str) -> bool {
        match &self.method {
            Method::Compare(comparison) => comparison.workloads.iter().any(|it| it.0 == row),
            Method::Cases(_) => true,
            Method::Probe(_) => false,
        }
    }

    pub fn has_engine(&self, name: &str) -> bool {
        matches!(&self.method, Method::Compare(it) if it.engines.iter().any(|it| it.name == name))
    }
}
