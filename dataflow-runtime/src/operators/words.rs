//! `words`: what `flat_map(str::split_whitespace)` yields.

use crate::metrics::Tally;
use crate::protocol::{Flow, Next, Stamp, Step, Stream};
use crate::text::{Line, for_each_word};

impl<T, K> Stream<T, K> {
    /// Declares `words`.
    #[inline(always)]
    pub fn words<W>(self, step: Step<'_>) -> (Words<'_>, Stream<W, K>)
    where
        T: Line<Piece = W>,
    {
        (Words { step, emitted: step.tally() }, step.yields())
    }
}

pub struct Words<'b> {
    step: Step<'b>,
    emitted: Tally<'b>,
}

impl Words<'_> {
    #[inline(always)]
    pub fn push<T: Line, K>(
        &mut self,
        line: T,
        stamp: Stamp<'_, K>,
        next: &mut impl Next<T::Piece, K>,
    ) -> Flow {
        for_each_word(
            line.text(),
            self.step.batch_text(),
            #[inline(always)]
            |range| {
                self.emitted.add(1);
                next(line.piece(range), stamp)
            },
        )
    }
}
