//! The engines that can be compared.

use crate::build::{Allocator, Binary};

pub struct Engine {
    pub name: &'static str,
    pub program: Program,
    pub workers: usize,
    /// The workloads that it runs, or none for all.
    only: &'static [&'static str],
}

pub enum Program {
    /// The form selects one version of the binary's jobs.
    Rust {
        binary: Binary,
        form: &'static str,
        allocators: &'static [Allocator],
    },
    /// The engine of this name in `python/`.
    Python,
    Flink,
}

pub const OURS: Binary = Binary::ours("ours");
pub const NEXMARK_QUERIES: Binary = Binary::ours("nexmark-queries");
pub const BY_HAND: Binary = Binary { name: "by-hand", features: "" };
pub const DFIR: Binary = Binary { name: "peer-dfir", features: "dfir" };
pub const FUTURES: Binary = Binary { name: "peer-futures", features: "" };
pub const RENOIR: Binary = Binary { name: "peer-renoir", features: "renoir" };
pub const TIMELY: Binary = Binary { name: "peer-timely", features: "timely" };

impl Engine {
    pub const FLINK: Self = Self::of("flink", Program::Flink);

    pub const fn new(name: &'static str, binary: Binary) -> Self {
        Self::in_form(name, binary, "")
    }

    pub const fn in_form(name: &'static str, binary: Binary, form: &'static str) -> Self {
        let allocators = &[Allocator::System, Allocator::Mimalloc];
        Self::of(name, Program::Rust { binary, form, allocators })
    }

    /// With the system allocator alone, as cargo builds a new program. Its name is its form.
    pub const fn as_it_comes(name: &'static str, binary: Binary) -> Self {
        Self::of(name, Program::Rust { binary, form: name, allocators: &[Allocator::System] })
    }

    pub const fn python(name: &'static str) -> Self {
        Self::of(name, Program::Python)
    }

    const fn of(name: &'static str, program: Program) -> Self {
        Self { name, program, workers: 1, only: &[] }
    }

    pub const fn on_two_workers(self) -> Self {
        Self { workers: 2, ..self }
    }

    pub const fn only(self, only: &'static [&'static str]) -> Self {
        Self { only, ..self }
    }

    pub fn runs(&self, workload: &str) -> bool {
        self.only.is_empty() || self.only.contains(&workload)
    }

    pub fn is_flink(&self) -> bool {
        matches!(self.program, Program::Flink)
    }

    /// Whether it reports the bytes that it has read, in place of the job's result.
    pub fn only_reads(&self) -> bool {
        matches!(self.program, Program::Rust { form: "read", .. })
    }
}
