//! What a task knows of the job's inputs. It learns all of it from [`Event`]s, so every task of a
//! parallel job has the same table at the same epoch.

use std::cell::Cell;
use std::sync::Arc;

use dataflow_core::Volume;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::AnyValue;

/// A split, or the enumerator that stands for the splits that are yet to be found. The job's
/// sources come first, in their order, and then the splits that enumerators have found.
#[derive(Clone)]
pub(crate) struct Input {
    pub node: usize,
    pub name: Arc<str>,
    pub kind: InputKind,
    pub phase: Phase,
    /// Whether it has had news since it was last found `Waiting`.
    pub is_woken: bool,
    /// How often it has been read, and when last. A `timestamps` step measures silence by these,
    /// so that an input which the job was too busy to ask is never idle.
    pub reads: u64,
    pub read_at: Instant,
    /// Its watermark, if it holds event time back.
    pub watermark: Cell<Option<i64>>,
    /// An enumerator has the sums of its splits.
    pub records: u64,
    pub volume: Volume,
    pub open_splits: usize,
    /// Known only in process 0, and only if the job takes snapshots.
    pub position: Option<AnyValue>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum InputKind {
    /// The one split of its source.
    Whole,
    Enumerator {
        accepts_clients: bool,
    },
    /// A split of the enumerator `source`, which `process` reads.
    Split {
        source: usize,
        process: usize,
    },
    /// The `number`th client of the job. A later one takes its place among the inputs.
    Client {
        source: usize,
        number: u64,
    },
    /// A place that nothing has taken.
    Vacant,
}

impl InputKind {
    /// The enumerator that has found it.
    pub fn source(self) -> Option<usize> {
        match self {
            Self::Split { source, .. } | Self::Client { source, .. } => Some(source),
            _ => None,
        }
    }

    /// Whether a checkpoint has it.
    pub fn lasts(self) -> bool {
        !matches!(self, Self::Client { .. } | Self::Vacant)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Phase {
    /// It may have records.
    Ready,
    /// It has given all that it had.
    Waiting,
    /// It had none, but some may be on their way, so it is not silent.
    Pending,
    /// It is read no further in this run, but a checkpoint has it go on in the next.
    Suspended,
    Ended,
}

impl Phase {
    pub fn is_closed(self) -> bool {
        matches!(self, Self::Suspended | Self::Ended)
    }
}

#[derive(Clone)]
#[cfg_attr(feature = "parallel", derive(Serialize, Deserialize))]
pub(crate) enum Event {
    /// With the kind `Vacant`, it clears the place of a split that has ended.
    Found(NewSplit),
    Read(ReadReport),
}

#[derive(Clone)]
#[cfg_attr(feature = "parallel", derive(Serialize, Deserialize))]
pub(crate) struct NewSplit {
    pub input: usize,
    pub name: Arc<str>,
    pub kind: InputKind,
    pub position: Option<AnyValue>,
}

/// How one read has left an input.
#[derive(Clone)]
#[cfg_attr(feature = "parallel", derive(Serialize, Deserialize))]
pub(crate) struct ReadReport {
    pub input: usize,
    pub phase: Phase,
    pub records: u64,
    /// `None` where it has not changed.
    pub volume: Option<Volume>,
    pub position: Option<AnyValue>,
}

impl Input {
    pub fn new(node: usize, name: Arc<str>, kind: InputKind) -> Self {
        let mut volume = Volume::default();
        volume.is_connecting = true;
        Self {
            node,
            name,
            kind,
            phase: if kind == InputKind::Vacant { Phase::Ended } else { Phase::Ready },
            is_woken: false,
            reads: 0,
            read_at: Instant::now(),
            watermark: Cell::new(None),
            records: 0,
            volume,
            open_splits: 0,
            position: None,
        }
    }

    /// Whether it is known to have nothing now.
    pub fn is_waiting(&self) -> bool {
        self.phase == Phase::Waiting && !self.is_woken
    }
}

/// Updates the table. Returns the source node and the change in its number of open inputs, if any.
pub(super) fn apply(
    inputs: &mut Vec<Input>,
    event: &Event,
    now: Instant,
) -> Option<(usize, isize)> {
    match event {
        Event::Found(NewSplit { input, name, kind: kind @ InputKind::Vacant, .. }) => {
            let place = inputs.get_mut(*input)?;
            *place = Input::new(place.node, Arc::clone(name), *kind);
            Some((place.node, 0))
        }
        Event::Found(NewSplit { input, name, kind, position }) => {
            let source = kind.source()?;
            let node = inputs[source].node;
            if inputs.len() <= *input {
                inputs.resize(input + 1, Input::new(node, "".into(), InputKind::Vacant));
            }
            // The stage that reads may hear of a split more than once.
            (inputs[*input].kind != *kind).then_some(())?;
            let position = position.clone();
            inputs[*input] = Input { position, ..Input::new(node, Arc::clone(name), *kind) };
            inputs[source].open_splits += 1;
            Some((node, 1))
        }
        Event::Read(report) => {
            let input = &mut inputs[report.input];
            let (node, kind, before) = (input.node, input.kind, input.volume);
            (input.phase, input.is_woken) = (report.phase, false);
            input.records += report.records;
            if report.phase != Phase::Pending || report.records > 0 {
                (input.reads, input.read_at) = (input.reads + 1, now);
            }
            match (report.volume, kind) {
                (Some(own), InputKind::Enumerator { .. }) => {
                    input.volume.is_connecting = own.is_connecting
                }
                (volume, _) => input.volume = volume.unwrap_or(before),
            }
            input.position = report.position.clone().or(input.position.take());
            let (after, has_ended) = (input.volume, report.phase == Phase::Ended);
            if let Some(source) = kind.source().map(|source| &mut inputs[source]) {
                source.records += report.records;
                source.open_splits -= usize::from(has_ended);
                if kind.lasts() {
                    replace_part(&mut source.volume.bytes, before.bytes, after.bytes);
                    replace_part(&mut source.volume.size, before.size, after.size);
                }
            }
            has_ended.then_some((node, -1))
        }
    }
}

fn replace_part(total: &mut Option<u64>, before: Option<u64>, after: Option<u64>) {
    if before != after {
        *total = Some(total.unwrap_or(0) - before.unwrap_or(0) + after.unwrap_or(0));
    }
}
