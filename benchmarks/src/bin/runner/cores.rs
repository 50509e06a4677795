//! Keeps an engine on one core, and the runner's servers and pipe readers off it.

use std::ffi::OsStr;
use std::process::Command;

use anyhow::{Context, Result};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

pub struct Cores {
    all: Vec<usize>,
    engine: usize,
}

impl Cores {
    pub fn available() -> Result<Self> {
        let allowed = sched_getaffinity(None)?;
        let all: Vec<usize> = (0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core)).collect();
        let engine = *all.last().context("no core is available")?;
        if all.len() == 1 {
            eprintln!("warning: there is one core, so the engines share it with their servers");
        }
        Ok(Self { all, engine })
    }

    /// Moves this thread, and the threads that it starts from now on, off the engine's core.
    pub fn vacate_engine_core(&self) -> Result<()> {
        let mut others = CpuSet::new();
        let shared = self.all.len() == 1;
        self.all
            .iter()
            .filter(|&&core| shared || core != self.engine)
            .for_each(|&core| others.set(core));
        Ok(sched_setaffinity(None, &others)?)
    }

    pub fn on_engine_core(&self, program: impl AsRef<OsStr>) -> Command {
        self.on_last(1, program)
    }

    /// On the engine's core and those before it, so many in all.
    pub fn on_last(&self, cores: usize, program: impl AsRef<OsStr>) -> Command {
        taskset(&self.all[self.all.len().saturating_sub(cores)..], program)
    }

    pub fn on_all(&self, program: impl AsRef<OsStr>) -> Command {
        taskset(&self.all, program)
    }
}

fn taskset(cores: &[usize], program: impl AsRef<OsStr>) -> Command {
    let list = Vec::from_iter(cores.iter().map(usize::to_string)).join(",");
    let mut command = Command::new("taskset");
    command.args(["--cpu-list", &list]).arg(program);
    command
}
