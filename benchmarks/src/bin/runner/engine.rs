//! The engines that can be compared.

use crate::workload::{Job, Workload};

pub struct Engine {
    pub name: &'static str,
    pub role: Role,
    pub program: Program,
    pub workers: usize,
    pub by_default: bool,
    has_print: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Ours,
    /// Written as the engine's own users would write it.
    Ordinary,
    HandTuned,
    HandWritten,
}

pub enum Program {
    /// The variable selects one form of the binary's jobs.
    Rust {
        binary: Binary,
        environment: (&'static str, &'static str),
    },
    Flink,
}

/// A binary of this package, and the feature that it needs.
#[derive(Clone, Copy)]
pub struct Binary {
    pub name: &'static str,
    pub feature: Option<&'static str>,
}

pub const OURS: Binary = Binary { name: "ours", feature: Some("ours") };
pub const OURS_SLIDING: Binary = Binary { name: "ours-sliding", feature: Some("ours") };
const OURS_PARALLEL: Binary = Binary { name: "ours-parallel", feature: Some("parallel") };
const BY_HAND: Binary = Binary { name: "by-hand", feature: None };
const DFIR: Binary = Binary { name: "peer-dfir", feature: Some("dfir") };
const FUTURES: Binary = Binary { name: "peer-futures", feature: None };
const RENOIR: Binary = Binary { name: "peer-renoir", feature: Some("renoir") };
const TIMELY: Binary = Binary { name: "peer-timely", feature: Some("timely") };

pub static ENGINES: &[Engine] = &[
    Engine::new("ours", Role::Ours, default_form(OURS)).with_print(),
    Engine::new("ours-plain", Role::Ours, plain_form(OURS)),
    Engine::new("by-hand", Role::HandWritten, default_form(BY_HAND)).with_print(),
    Engine::new("timely-tuned", Role::HandTuned, default_form(TIMELY)),
    Engine::new("timely", Role::Ordinary, plain_form(TIMELY)),
    Engine::new("dfir", Role::Ordinary, default_form(DFIR)),
    Engine::new("futures", Role::Ordinary, default_form(FUTURES)).with_print(),
    Engine::new("renoir", Role::Ordinary, default_form(RENOIR)),
    Engine::new("renoir-plain", Role::Ordinary, plain_form(RENOIR)).only_on_request(),
    Engine::new("flink", Role::Ordinary, Program::Flink).only_on_request(),
    Engine::new("ours-2", Role::Ours, as_processes("0")).on_two_workers(),
    Engine::new("ours-2-processes", Role::Ours, as_processes("1")).on_two_workers(),
    Engine::new("by-hand-2", Role::HandWritten, default_form(BY_HAND)).on_two_workers(),
    Engine::new("timely-2", Role::Ordinary, plain_form(TIMELY)).on_two_workers(),
    Engine::new("renoir-2", Role::Ordinary, default_form(RENOIR)).on_two_workers(),
];

const fn default_form(binary: Binary) -> Program {
    Program::Rust { binary, environment: ("PEER_PLAIN", "0") }
}

const fn plain_form(binary: Binary) -> Program {
    Program::Rust { binary, environment: ("PEER_PLAIN", "1") }
}

const fn as_processes(switch: &'static str) -> Program {
    Program::Rust { binary: OURS_PARALLEL, environment: ("AS_PROCESSES", switch) }
}

impl Engine {
    const fn new(name: &'static str, role: Role, program: Program) -> Self {
        Self { name, role, program, workers: 1, by_default: true, has_print: false }
    }

    const fn with_print(self) -> Self {
        Self { has_print: true, ..self }
    }

    const fn on_two_workers(self) -> Self {
        Self { workers: 2, ..self }
    }

    const fn only_on_request(self) -> Self {
        Self { by_default: false, ..self }
    }

    pub fn runs(&self, workload: &Workload) -> bool {
        match workload.job {
            Job::Print => self.has_print,
            // Its servers need the second core.
            Job::Grep => self.workers == 1,
            _ => true,
        }
    }
}
