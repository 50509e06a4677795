//! The runs of a test, as its seed chooses them.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Kit;

const RECORDS_PER_RUN: u64 = 400;

/// A point in a job at which it can be killed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Moment {
    Recovering,
    Read,
    Written,
    Preparing,
    Prepared,
    Saving,
    Saved,
    Acknowledging,
    Committing,
    Committed,
}

impl Moment {
    /// Whether it starts a call to the connector, which the kill then races with.
    pub fn starts_call(self) -> bool {
        matches!(self, Self::Recovering | Self::Preparing | Self::Acknowledging | Self::Committing)
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Recovering => "around `recover`",
            Self::Read => "between two records",
            Self::Written => "after `write`",
            Self::Preparing => "around `prepare`",
            Self::Prepared => "after `prepare`",
            Self::Saving => "with a checkpoint half written",
            Self::Saved => "with a checkpoint just saved",
            Self::Acknowledging => "around `acknowledge`",
            Self::Committing => "around `commit`",
            Self::Committed => "after `commit`",
        })
    }
}

/// How a run is to end.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum End {
    Kill(Moment),
    Stop,
    Finish,
}

/// One process's part of a test.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Run {
    pub workers: usize,
    pub batch_limit: usize,
    pub end: End,
    /// How many records pass before its end is due.
    pub due_after: u64,
    /// The most records that it may take, so that there are some left for the later runs.
    pub share: u64,
    /// How long a call goes on before the kill that races with it.
    pub delay: Duration,
}

pub struct Plan {
    pub seed: u64,
    pub records: u64,
    /// The last one finishes the job.
    pub runs: Vec<Run>,
}

impl Plan {
    /// The kills are spread evenly over `moments`.
    pub fn new(kit: Kit, moments: &[Moment]) -> Self {
        let mut rng = fastrand::Rng::with_seed(kit.seed);
        let kills = moments.iter().cycle().take(kit.kills).map(|&moment| End::Kill(moment));
        let mut ends: Vec<_> = kills.chain(std::iter::repeat_n(End::Stop, kit.stops)).collect();
        rng.shuffle(&mut ends);
        ends.push(End::Finish);

        let records = kit.records.unwrap_or(RECORDS_PER_RUN * ends.len() as u64);
        let share = records / ends.len() as u64;
        assert!(share >= 20, "{records} records are too few: each of {} runs needs 20", ends.len());
        let run = |end| Run {
            workers: rng.usize(1..=4),
            batch_limit: if end == End::Finish { 1000 } else { rng.usize(1..=8) },
            end,
            due_after: rng.u64(1..share * 3 / 4),
            share,
            delay: Duration::from_micros(1 << rng.u32(..12)),
        };
        Self { seed: kit.seed, records, runs: ends.into_iter().map(run).collect() }
    }
}
