//! Reads format 1, which knew each kind of source and sink. Their positions become the values that
//! those connectors have now, which are matched by field name.

use dataflow_core::Transaction;
use serde::{Deserialize, Serialize};

use super::{Checkpoint, Identity, SavedInput, SavedOutput, SavedSplit, SavedStep};
use crate::protocol::AnyValue;
use crate::state::Format1State;

#[derive(Deserialize)]
struct Snapshot {
    is_finished: bool,
    /// The kind of each step that has state, and a description of that state.
    steps: Vec<(String, String)>,
    inputs: Vec<Input>,
    /// Each file's path and length.
    outputs: Vec<(String, u64)>,
    /// The index of a step, and one worker's state for it.
    parts: Vec<(usize, serde_bytes::ByteBuf)>,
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
    let mut partitions: Vec<Vec<(Partition, usize)>> =
        if rest.is_empty() { Vec::new() } else { postcard::from_bytes(rest)? };
    partitions.resize(inputs.len(), Vec::new());

    // It numbered the steps that have state, and then the inputs.
    let first_input = steps.len();
    let origin_of = |input: usize| (first_input + input) as u64;
    let places = partitions.iter().flatten().map(|(_, input)| input + 1);
    let next_origin = origin_of(places.fold(inputs.len(), usize::max));

    let mut steps =
        Vec::from_iter(steps.into_iter().zip(0..).map(|((kind, description), origin)| SavedStep {
            has_ended: is_finished,
            has_results: !matches!(&*kind, "timestamps" | "arrival_time" | "write_csv"),
            identity: Identity::by_position(kind, origin),
            origin,
            format_1: Some(Format1State { description, parts: Vec::new() }),
            ..SavedStep::default()
        }));
    for (step, bytes) in parts {
        let state = steps.get_mut(step).and_then(|step| step.format_1.as_mut());
        state.ok_or(postcard::Error::DeserializeBadEncoding)?.parts.push(bytes.into_vec());
    }

    let inputs =
        inputs.into_iter().zip(partitions).enumerate().map(|(index, (input, partitions))| {
            let Input { name, records, has_ended, bookmark } = input;
            let topic = name.trim_start_matches("kafka(").trim_end_matches(')');
            let splits = partitions.into_iter().map(|(position, input)| {
                let (name, origin) =
                    (format!("{topic}, partition {}", position.partition), origin_of(input));
                Ok(SavedSplit {
                    name,
                    origin,
                    has_ended: false,
                    position: Some(encoded(position)?),
                })
            });
            let splits = splits.collect::<postcard::Result<_>>()?;
            let position = match bookmark {
                Some(bookmark) => Some(encoded(bookmark)?),
                None if name.contains('(') => None,
                None => Some(encoded(records)?),
            };
            let (identity, origin) =
                (Identity::by_position(name, origin_of(index)), origin_of(index));
            Ok(SavedInput {
                identity,
                origin,
                records,
                has_ended,
                position,
                splits,
                is_retired: false,
            })
        });
    let outputs = outputs.into_iter().zip(next_origin..).map(|((path, length), origin)| {
        let identity = Identity::by_position(format!("output({path})"), origin);
        Ok(SavedOutput {
            identity,
            commits: false,
            prepared: vec![(Transaction(0), encoded(length)?)],
        })
    });
    let inputs = inputs.collect::<postcard::Result<_>>()?;
    let outputs = outputs.collect::<postcard::Result<Vec<_>>>()?;
    let next_origin = next_origin + outputs.len() as u64;
    Ok(Checkpoint { is_finished, next_origin, steps, inputs, outputs })
}

fn encoded(value: impl dataflow_core::Value) -> postcard::Result<AnyValue> {
    AnyValue::new(value).encoded().map_err(|_| postcard::Error::SerdeSerCustom)
}
