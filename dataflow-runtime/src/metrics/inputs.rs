//! The figures of each input, with those of its splits.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::registry::Report;
use super::{InputMetrics, InputReport, InputState, InputTime};
use crate::text::secrets::public_address;

const IDLE_AFTER: Duration = Duration::from_secs(1);
/// A source may have any number of splits, and pages and scrapers should not grow with that.
const LISTED_SPLITS: usize = 100;

pub(super) struct Inputs<'a> {
    /// That of worker 0, which reports them all.
    pub report: &'a Report,
    pub times: HashMap<usize, InputTime>,
    /// For each source, the records that earlier runs have read.
    pub earlier: &'a [u64],
    /// When the worker last knew which inputs are silent.
    pub looked: Option<Instant>,
    pub has_ended: bool,
}

impl Inputs<'_> {
    pub fn read(&self) -> Vec<InputMetrics> {
        let all = self.report.inputs.iter().enumerate();
        let all = all.filter_map(|(index, input)| Some((index, input.as_ref()?)));
        let mut splits = Vec::from_iter(all.clone().filter(|(_, input)| input.source.is_some()));
        splits.sort_by_key(|(index, _)| Reverse(self.times.get(index).map(InputTime::slowness)));

        let sources = all.filter(|(_, input)| input.source.is_none());
        let mut sources = Vec::from_iter(sources.map(|(index, input)| self.one(index, input)));
        for (index, split) in splits {
            let Some(source) = split.source.map(|source| &mut sources[source]) else { continue };
            if source.splits.is_empty() {
                source.event_time = self.times.get(&index).copied();
            }
            if source.splits.len() < LISTED_SPLITS {
                source.splits.push(self.one(index, split));
            }
        }
        sources
    }

    fn one(&self, index: usize, input: &InputReport) -> InputMetrics {
        let silence = self.looked.filter(|_| input.is_waiting).map(|at| at - input.heard_at);
        let earlier_records = self.earlier.get(index).copied().unwrap_or(0);
        InputMetrics {
            step: input.node,
            name: public_address(&input.name),
            state: match input.state {
                _ if self.has_ended => InputState::Ended,
                InputState::Reading if silence >= Some(IDLE_AFTER) => InputState::Idle,
                state => state,
            },
            records: input.records.max(earlier_records),
            earlier_records,
            bytes: input.volume.bytes,
            size: input.volume.size,
            clients: input.open_splits.filter(|_| input.accepts_clients),
            event_time: self.times.get(&index).copied(),
            open_splits: input.open_splits,
            splits: Vec::new(),
        }
    }
}
