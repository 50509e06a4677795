//! What a checkpoint holds, in the order in which postcard writes it.

use dataflow_core::Transaction;
use serde::{Deserialize, Serialize};

use crate::protocol::AnyValue;
use crate::state::Part;

#[derive(Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    /// Whether every input has ended.
    pub is_finished: bool,
    /// The kind of each step that has state, and what that state is like.
    pub steps: Vec<(String, String)>,
    /// One for each source, in the job's order.
    pub inputs: Vec<SavedInput>,
    pub splits: Vec<SavedSplit>,
    /// One for each sink that prepares a value.
    pub outputs: Vec<SavedOutput>,
    pub parts: Vec<Part>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedInput {
    pub name: String,
    pub records: u64,
    pub has_ended: bool,
    pub position: Option<AnyValue>,
}

/// A split that an enumerator has found.
#[derive(Serialize, Deserialize)]
pub(crate) struct SavedSplit {
    pub source: usize,
    /// Its place among the inputs, by which steps know its watermark.
    pub input: usize,
    pub name: String,
    pub has_ended: bool,
    pub position: Option<AnyValue>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedOutput {
    pub name: String,
    /// One for each writer.
    pub prepared: Vec<(Transaction, AnyValue)>,
}

impl Checkpoint {
    pub(super) const FORMAT: u32 = 2;

    pub(super) fn encode(&self) -> postcard::Result<Vec<u8>> {
        postcard::to_stdvec(self)
    }

    pub(super) fn decode(format: u32, bytes: &[u8]) -> Result<Self, String> {
        let decoded = match format {
            1 => super::format1::decode(bytes),
            Self::FORMAT => postcard::from_bytes(bytes),
            _ => {
                return Err(format!(
                    "it has format {format}, which needs a later version of dataflow"
                ));
            }
        };
        decoded.map_err(|error| error.to_string())
    }
}
