//! `take(n)`. Once satisfied it ends its stream, and the sources that nothing else needs.

use crate::graph::Timing;
use crate::metrics::Tally;
use crate::protocol::{Flow, Halt, Next, Setup, Stamp, Step, Stream};
use crate::time::Progress;

/// How many records are still to be taken.
pub fn take(mut setup: Setup<'_>, count: usize) -> usize {
    setup.timing(Timing::Relays);
    setup.behavior().stops_early = true;
    count
}

impl<T, K> Stream<T, K> {
    /// Declares `take`.
    #[inline(always)]
    pub fn take<'b>(self, step: Step<'b>, remaining: &'b mut usize) -> (Take<'b>, Self) {
        (Take { step, taken: step.tally(), remaining }, step.yields())
    }
}

pub struct Take<'b> {
    step: Step<'b>,
    taken: Tally<'b>,
    remaining: &'b mut usize,
}

impl Take<'_> {
    #[inline(always)]
    pub fn push<T, K>(
        &mut self,
        record: T,
        stamp: Stamp<'_, K>,
        next: &mut impl Next<T, K>,
    ) -> Flow {
        *self.remaining = self.remaining.checked_sub(1).ok_or(Halt::Branch)?;
        self.taken.add(1);
        next(record, stamp)?;
        if *self.remaining > 0 {
            return Ok(());
        }
        self.step.task().satisfy(self.step.id);
        Err(Halt::Branch)
    }

    #[inline(always)]
    pub fn advance<N>(&mut self, _next: &mut N) -> Flow {
        let (step, task) = (self.step, self.step.task());
        if *self.remaining > 0 {
            step.publish(step.input_progress());
        } else {
            step.publish(Progress::ENDED);
            if !task.node(step.id).is_satisfied() {
                task.satisfy(step.id);
            }
        }
        Ok(())
    }
}
