//! Measurements of `dataflow!` alone, with the system allocator.

mod compile;
mod memory;
mod quiet;
mod sliding;

use anyhow::Result;

use crate::Bench;
use crate::statistics::median;

pub struct Probe {
    pub name: &'static str,
    pub measure: fn(&Bench) -> Result<Vec<Finding>>,
}

pub static PROBES: &[Probe] = &[
    Probe { name: "latency", measure: quiet::latency },
    Probe { name: "idle", measure: quiet::idle },
    Probe { name: "memory", measure: memory::measure },
    Probe { name: "sliding", measure: sliding::measure },
    Probe { name: "compile", measure: compile::measure },
];

pub struct Finding {
    pub measure: String,
    pub value: String,
}

impl Finding {
    fn new(measure: impl Into<String>, value: String) -> Self {
        Self { measure: measure.into(), value }
    }
}

fn median_of_runs(bench: &Bench, mut run: impl FnMut() -> Result<f64>) -> Result<f64> {
    (0..bench.options.runs).map(|_| run()).collect::<Result<_>>().map(median)
}
