//! The ways in which each case is run.

use fastrand::Rng;

use crate::runner::{End, Run};

pub struct Mode {
    pub name: &'static str,
    /// One after another, in one folder.
    pub runs: Vec<Run>,
}

/// The first is the plain run on one worker. `records` is how many the job reads and writes.
pub fn modes(rng: &mut Rng, seed: u64, records: usize) -> Vec<Mode> {
    let plain = Run {
        workers: None,
        processes: 1,
        batch_limit: None,
        // A job that always has the setting is compiled only half as often.
        has_checkpoint: !seed.is_multiple_of(3),
        memory: None,
        end: End::Finish,
    };
    let mut once = |name, workers: &[usize], processes: usize| {
        let workers = rng.choice(workers).copied();
        let batch_limit = batch_limit(rng, workers.unwrap_or(1) * processes);
        Mode { name, runs: vec![Run { workers, processes, batch_limit, ..plain }] }
    };
    let mut modes = vec![
        Mode { name: "one worker", runs: vec![plain] },
        once("one worker, in small batches", &[], 1),
        Mode { name: "four workers", runs: vec![Run { workers: Some(4), ..plain }] },
        once("several workers, in small batches", &[1, 2, 2, 3, 3, 5], 1),
        once("a cluster", &[1, 2], 2 + records % 2),
        Mode { name: "killed and resumed", runs: resumed(rng, records, false) },
        Mode { name: "resumed with other workers", runs: resumed(rng, records, true) },
    ];
    // Half the jobs have `memory`. Their runs keep all, some or none of the state on disk.
    if seed % 2 == 1 {
        for run in modes.iter_mut().flat_map(|mode| &mut mode.runs) {
            run.memory = rng.choice([1, 8 << 10, usize::MAX]);
        }
    }
    modes
}

/// Many workers take long over many small batches.
fn batch_limit(rng: &mut Rng, workers: usize) -> Option<usize> {
    Some(rng.choice([1, 1, 2, 3, 5, 12]).unwrap() * (2 * workers - 1).min(7))
}

/// Runs that are killed or stopped, and one that finishes.
fn resumed(rng: &mut Rng, records: usize, may_be_parallel: bool) -> Vec<Run> {
    let interruptions = rng.usize(1..=3);
    let mut run = |index| {
        let workers = Some(rng.usize(0..=3)).filter(|&workers| workers > 0 && may_be_parallel);
        let processes = if workers.is_some() && rng.u8(..4) == 0 { 2 } else { 1 };
        let after = rng.usize(..=records / interruptions);
        let end = match rng.u8(..3) {
            _ if index == interruptions => End::Finish,
            // Unlike a kill, this is sure to leave a checkpoint, however slow the disk.
            0 => End::Stop { after },
            _ => End::Kill { after, process: rng.usize(..processes) },
        };
        let batch_limit = batch_limit(rng, workers.unwrap_or(1) * processes);
        Run { workers, processes, batch_limit, has_checkpoint: true, memory: None, end }
    };
    (0..=interruptions).map(&mut run).collect()
}
