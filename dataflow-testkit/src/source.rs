//! The job that tests a source.

use std::collections::HashSet;
use std::fs;
use std::ops::Range;
use std::path::Path;

use dataflow::connector::{Batch, Reader, Result, Source};
use dataflow::dataflow;

use crate::child::{self, Assignment, EVERY};
use crate::plan::{Moment, Plan};
use crate::{Kit, Report, parent};

/// What the source `S` yields.
pub type Record<'b, S> = <<<S as Source>::Reader as Reader>::Batch as Batch>::Record<'b>;

const MOMENTS: &[Moment] = &[Moment::Read, Moment::Saving, Moment::Saved, Moment::Acknowledging];

impl Kit {
    /// Tests a source. The closures get a temporary folder that lasts through all runs.
    ///
    /// - `fill` is called once, and stores a record for each number where the source will find it.
    /// - `source` makes the source, for each run.
    /// - `number` tells a record's number.
    ///
    /// A source that never ends is stopped once every record has come, or none has for 20 seconds.
    #[track_caller]
    pub fn source<S: Source + 'static>(
        self,
        fill: impl FnOnce(&Path, Range<u64>) -> Result<()>,
        source: impl FnOnce(&Path) -> S,
        number: for<'b> fn(Record<'b, S>) -> u64,
    ) -> Report {
        if let Some(Assignment { run, records, data, checkpoints, output }) = child::assignment() {
            let (source, workers) = (source(data), run.workers);
            let job = dataflow! {
                #![parallel(workers)]
                #![checkpoint(checkpoints, every = EVERY)]
                read_from(source) -> map(number) -> inspect(move |_| child::pace()) -> write(output)
            };
            let distinct = || numbers_in(output).map(HashSet::<u64>::from_iter);
            child::run(job, || distinct().is_ok_and(|all| all.len() as u64 >= *records));
        }
        let plan = Plan::new(self, MOMENTS);
        parent::test(
            &plan,
            |paths| fill(&paths.data, 0..plan.records),
            |paths| numbers_in(&paths.output),
        )
    }
}

fn numbers_in(output: &Path) -> Result<Vec<u64>> {
    fs::read_to_string(output)?.lines().map(|line| Ok(line.parse()?)).collect()
}
