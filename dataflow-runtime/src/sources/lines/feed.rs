//! Feeds a batch of text to the job, a line at a time.

use super::reader::TORN_LINE;
use super::sieve::next_stretch;
use crate::BadRecord;
use crate::engine::{Party, Turn};
use crate::operators::Rejects;
use crate::text::{Surroundings, positions, without_cr};
use crate::warning::warn;
use crate::wiring::{Batch, Flow, Next, Stamp, Step, Stream};

/// Stands for a source of lines, whose bad lines may have a stream of their own.
pub struct LineSource;

impl Rejects for LineSource {
    type Rejected = BadRecord;
}

impl<'b> Step<'b> {
    /// Declares a source of lines.
    #[inline(always)]
    pub fn lines(self) -> (LineSource, Stream<&'b str>) {
        (LineSource, self.yields())
    }
}

impl<'b> Batch<'b> {
    /// Feeds the batch's lines to `next`. A bad line fails the job, unless the job outlives its connection.
    #[inline(always)]
    pub fn lines(&'b self, next: impl Next<&'b str>) -> Flow {
        self.turn.map_or(Ok(()), |turn| {
            self.bad_line(|bad, stamp: Stamp<'_>| self.fail_or_warn(turn, bad, stamp))?;
            self.good_lines(next)
        })
    }

    #[cold]
    fn fail_or_warn(&'b self, turn: Turn, bad: BadRecord, stamp: Stamp<'_>) -> Flow {
        if bad.cause == TORN_LINE {
            warn(format_args!("left out {bad}"));
            return Ok(());
        }
        if self.worker.inputs.borrow()[turn.input].party == Party::Alone {
            return self.step(turn.node).failing()(bad, stamp);
        }
        warn(format_args!("closed {bad}"));
        Ok(())
    }

    /// Feeds the line that could not be read, if there is one, to `errors`.
    #[inline(always)]
    pub fn bad_line(&'b self, mut errors: impl Next<BadRecord>) -> Flow {
        let Some(bad) = self.rejected else { return Ok(()) };
        self.feed(|turn, stamp| self.step(turn.node).reject(bad.clone(), stamp, &mut errors))
    }

    /// Feeds the batch's lines to `next`.
    #[inline(always)]
    pub fn good_lines(&'b self, mut next: impl Next<&'b str>) -> Flow {
        let text = self.text;
        self.feed(
            #[inline(always)]
            |turn, stamp| {
                let mut fed = self.step(turn.node).tally();
                let sieve = self.worker.control.sieves[turn.node].as_ref();
                let (mut start, mut number) = (0, self.line.get());
                while start < text.len() {
                    let (stretch, skipped) = next_stretch(text.as_bytes(), start, sieve);
                    (start, number) = (stretch.start, number + skipped);
                    self.line.set(number);
                    fed.add(skipped);
                    let (offset, lines) = (start, &text.as_bytes()[stretch]);
                    for end in positions(b'\n', lines, Surroundings::new(text)) {
                        number += 1;
                        self.line.set(number);
                        self.line_start.set(start);
                        fed.add(1);
                        let line = &text[start..offset + end];
                        start = offset + end + 1;
                        next(without_cr(line), stamp)?;
                    }
                }
                Ok(())
            },
        )
    }
}
