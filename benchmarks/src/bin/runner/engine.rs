//! The engines that can be compared.

use crate::workload::{Job, Workload};

pub struct Engine {
    pub name: &'static str,
    pub role: Role,
    pub program: Program,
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
    Rust { binary: Binary, plain: bool },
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
];

const fn default_form(binary: Binary) -> Program {
    Program::Rust { binary, plain: false }
}

const fn plain_form(binary: Binary) -> Program {
    Program::Rust { binary, plain: true }
}

impl Engine {
    const fn new(name: &'static str, role: Role, program: Program) -> Self {
        Self { name, role, program, by_default: true, has_print: false }
    }

    const fn with_print(self) -> Self {
        Self { has_print: true, ..self }
    }

    const fn only_on_request(self) -> Self {
        Self { by_default: false, ..self }
    }

    pub fn runs(&self, workload: &Workload) -> bool {
        self.has_print || !matches!(workload.job, Job::Print)
    }
}
