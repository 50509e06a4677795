//! Reads format 1, which knew each kind of source and sink. Their positions become the values that
//! those connectors have now, which are matched by field name.

use dataflow_core::Transaction;
use serde::{Deserialize, Serialize};

use super::{Checkpoint, SavedInput, SavedOutput, SavedSplit};
use crate::protocol::AnyValue;
use crate::state::Part;

#[derive(Deserialize)]
struct Snapshot {
    is_finished: bool,
    steps: Vec<(String, String)>,
    inputs: Vec<Input>,
    /// Each file's path and length.
    outputs: Vec<(String, u64)>,
    parts: Vec<Part>,
}

#[derive(Deserialize)]
struct Input {
    /// The source's kind, and in brackets its file or topic, if it replays one.
    name: String,
    records: u64,
    has_ended: bool,
    bookmark: Option<Bookmark>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Bookmark {
    offset: u64,
    lines_before: u64,
    lines_read: u64,
    encoding: String,
    bytes_read: u64,
    identity: u32,
}

#[derive(Clone, Serialize, Deserialize)]
struct Partition {
    partition: i32,
    offset: i64,
}

pub(super) fn decode(bytes: &[u8]) -> postcard::Result<Checkpoint> {
    let (Snapshot { is_finished, steps, inputs, outputs, parts }, rest) =
        postcard::take_from_bytes(bytes)?;
    // For each input, its partitions with their places among the inputs.
    let partitions: Vec<Vec<(Partition, usize)>> =
        if rest.is_empty() { Vec::new() } else { postcard::from_bytes(rest)? };
    let mut splits = Vec::new();
    for (source, (topic, partitions)) in inputs.iter().zip(partitions).enumerate() {
        let topic = topic.name.trim_start_matches("kafka(").trim_end_matches(')');
        for (position, input) in partitions {
            let name = format!("{topic}, partition {}", position.partition);
            splits.push(SavedSplit {
                source,
                input,
                name,
                has_ended: false,
                position: Some(encoded(position)?),
            });
        }
    }
    let inputs = inputs.into_iter().map(|Input { name, records, has_ended, bookmark }| {
        let position = match bookmark {
            Some(bookmark) => Some(encoded(bookmark)?),
            None if name.contains('(') => None,
            None => Some(encoded(records)?),
        };
        Ok(SavedInput { name, records, has_ended, position })
    });
    let outputs = outputs.into_iter().map(|(name, length)| {
        Ok(SavedOutput { name, prepared: vec![(Transaction(0), encoded(length)?)] })
    });
    let (inputs, outputs) = (inputs.collect::<Result<_, _>>()?, outputs.collect::<Result<_, _>>()?);
    Ok(Checkpoint { is_finished, steps, inputs, splits, outputs, parts })
}

fn encoded(value: impl dataflow_core::Value) -> postcard::Result<AnyValue> {
    AnyValue::new(value).encoded().map_err(|_| postcard::Error::SerdeSerCustom)
}
