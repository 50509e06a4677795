//! What a test has found.

use std::collections::BTreeMap;
use std::fmt;

use crate::child::Event;
use crate::plan::Moment;

/// What a connector keeps to, from the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Guarantee {
    /// A record is missing, or one has arrived that was never sent.
    LosesRecords,
    /// Every record has arrived, and some more than once.
    AtLeastOnce,
    /// Every record has arrived once.
    ExactlyOnce,
}

impl fmt::Display for Guarantee {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::LosesRecords => "loses records",
            Self::AtLeastOnce => "at least once",
            Self::ExactlyOnce => "exactly once",
        })
    }
}

/// The outcome of a test. It displays the guarantee, the records that break a stronger one, and
/// where the kills fell.
#[derive(Debug)]
#[must_use = "`assert` the guarantee that the connector should keep"]
pub struct Report {
    records: u64,
    lost: Vec<u64>,
    doubled: Vec<u64>,
    never_sent: Vec<u64>,
    history: History,
}

impl Report {
    pub(crate) fn new(records: u64, arrived: Vec<u64>, history: History) -> Self {
        let mut counts = BTreeMap::<u64, u64>::new();
        arrived.into_iter().for_each(|number| *counts.entry(number).or_default() += 1);
        let never_sent = counts.split_off(&records).into_keys().collect();
        let lost = (0..records).filter(|number| !counts.contains_key(number)).collect();
        counts.retain(|_, count| *count > 1);
        Self { records, lost, doubled: counts.into_keys().collect(), never_sent, history }
    }

    /// The strongest guarantee that the connector has kept.
    pub fn guarantee(&self) -> Guarantee {
        if !self.lost.is_empty() || !self.never_sent.is_empty() {
            Guarantee::LosesRecords
        } else if !self.doubled.is_empty() {
            Guarantee::AtLeastOnce
        } else {
            Guarantee::ExactlyOnce
        }
    }

    /// Panics with this report, unless the connector has kept `guarantee` or a stronger one.
    #[track_caller]
    pub fn assert(&self, guarantee: Guarantee) {
        assert!(self.guarantee() >= guarantee, "expected {guarantee}, found {self}");
    }

    /// The numbers of the records that have not arrived, in order.
    pub fn lost(&self) -> &[u64] {
        &self.lost
    }

    /// The numbers of those that have arrived more than once, in order.
    pub fn doubled(&self) -> &[u64] {
        &self.doubled
    }

    /// How often the job was killed while it was in progress.
    pub fn kills(&self) -> usize {
        self.history.kills.values().sum()
    }

    pub(crate) fn history(&self) -> &History {
        &self.history
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 8;
        writeln!(f, "{}, of {} records", self.guarantee(), self.records)?;
        let faults =
            [("lost", &self.lost), ("doubled", &self.doubled), ("never sent", &self.never_sent)];
        for (what, numbers) in faults.into_iter().filter(|(_, numbers)| !numbers.is_empty()) {
            let mut ranges = numbers.chunk_by(|a, b| a + 1 == *b).map(|range| match range {
                [first, .., last] => format!("{first}-{last}"),
                _ => range[0].to_string(),
            });
            let shown: Vec<_> = ranges.by_ref().take(SHOWN).collect();
            let more = if ranges.next().is_some() { ", …" } else { "" };
            writeln!(f, "  {} {what}: {}{more}", numbers.len(), shown.join(", "))?;
        }
        self.history.fmt(f)
    }
}

/// What has been done to the job so far.
#[derive(Debug)]
pub struct History {
    seed: u64,
    kills: BTreeMap<Moment, usize>,
    stops: usize,
    checkpoints: usize,
}

impl History {
    pub fn new(seed: u64) -> Self {
        Self { seed, kills: BTreeMap::new(), stops: 0, checkpoints: 0 }
    }

    pub fn note(&mut self, event: Event) {
        match event {
            Event::Checkpointed => self.checkpoints += 1,
            Event::Reached(moment) => *self.kills.entry(moment).or_default() += 1,
            Event::Stopped => self.stops += 1,
            Event::Finished(_) => {}
        }
    }

    pub fn interruptions(&self) -> usize {
        self.kills.values().sum::<usize>() + self.stops
    }
}

impl fmt::Display for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seed, kills, stops, checkpoints } = self;
        let all: usize = kills.values().sum();
        write!(f, "seed {seed}: {checkpoints} checkpoints, {stops} stops, {all} kills")?;
        kills.iter().try_for_each(|(moment, count)| write!(f, "\n  {count} {moment}"))
    }
}
