//! What a manifest holds, in the order in which postcard writes it.

use std::sync::Arc;

use dataflow_core::{Objects, Transaction};
use serde::{Deserialize, Serialize};

use super::Identity;
use super::section::Section;
use super::table::SavedTable;
use crate::protocol::AnyValue;
use crate::state::{Format1State, SavedState};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    /// Whether every input has ended.
    pub is_finished: bool,
    /// Saved state knows each step, input and split by a number. This is the first that none has had.
    pub next_origin: u64,
    pub steps: Vec<SavedStep>,
    pub inputs: Vec<SavedInput>,
    /// One for each sink that prepares a value.
    pub outputs: Vec<SavedOutput>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct SavedStep {
    pub identity: Identity,
    pub origin: u64,
    /// The origins of some of the inputs before it.
    pub inputs: Vec<u64>,
    /// The arguments on which the meaning of its state depends.
    pub setting: Option<String>,
    /// Whether it has seen the end of its input, and so of time.
    pub has_ended: bool,
    /// What each worker had outside its tables, and whether that is more than watermarks.
    pub values: Vec<Vec<u8>>,
    pub has_results: bool,
    pub tables: Vec<SavedTable>,
    /// Its state instead, until a job has run on it.
    pub format_1: Option<Format1State>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct SavedInput {
    pub identity: Identity,
    pub origin: u64,
    pub records: u64,
    pub has_ended: bool,
    pub position: Option<AnyValue>,
    /// Those that its enumerator has found.
    pub splits: Vec<SavedSplit>,
    /// Whether the job no longer has it. It is kept so that it is not read twice if it comes back.
    pub is_retired: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SavedSplit {
    pub name: String,
    pub origin: u64,
    pub has_ended: bool,
    pub position: Option<AnyValue>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct SavedOutput {
    pub identity: Identity,
    /// Whether what it has prepared may still have to be committed.
    pub commits: bool,
    /// One for each writer.
    pub prepared: Vec<(Transaction, AnyValue)>,
}

impl Checkpoint {
    pub(super) const FORMAT: u32 = 2;

    pub(super) fn decode(format: u32, bytes: &[u8]) -> Result<Self, String> {
        let decoded = match format {
            1 => super::format1::decode(bytes),
            Self::FORMAT => postcard::from_bytes(bytes),
            _ => return Err(format!("it has format {format}. Use a later version of dataflow")),
        };
        decoded.map_err(|error| error.to_string())
    }

    fn sections(&self) -> impl Iterator<Item = &Section> {
        self.steps.iter().flat_map(|step| &step.tables).flat_map(|table| &table.sections)
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &String> {
        self.sections().flat_map(|section| &section.files)
    }

    /// The size of the files that it names.
    pub fn file_bytes(&self) -> u64 {
        self.sections().filter(|section| !section.files.is_empty()).map(|it| it.bytes).sum()
    }
}

impl SavedStep {
    /// The size of its state.
    pub fn bytes(&self) -> u64 {
        let whole = self.values.iter().chain(self.format_1.iter().flat_map(|old| &old.parts));
        whole.map(|it| it.len() as u64).chain(self.tables.iter().map(|it| it.bytes())).sum()
    }

    /// Whether anything would be lost with it.
    pub fn is_worth_keeping(&self) -> bool {
        self.has_results || self.tables.iter().any(|table| table.entries > 0)
    }

    /// Its state, which is read from `objects` as it is needed.
    pub fn state(&self, objects: &Arc<dyn Objects>) -> SavedState {
        let tables = self.tables.iter().map(|table| {
            let (table, objects) = (table.clone(), Arc::clone(objects));
            (table.name.clone(), Box::new(move |groups| table.rows(&objects, groups)) as _)
        });
        let (values, format_1) = (self.values.clone(), self.format_1.clone());
        SavedState { values, tables: tables.collect(), format_1 }
    }
}

impl SavedInput {
    /// Whether it would be read again without this.
    pub fn has_position(&self) -> bool {
        self.position.is_some() || !self.splits.is_empty()
    }
}
