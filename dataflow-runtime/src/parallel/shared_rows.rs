//! `csv` in a parallel job. A row may span chunks, so workers take turns to parse them.

use std::cell::RefCell;

use super::loan::Shared;
use super::lock;
use super::shift::Shift;
use crate::BadRecord;
use crate::engine::Phase;
use crate::operators::Rejects;
use crate::sources::csv::{Csv, FromRow};
use crate::wiring::{Flow, Next, Stamp, Step, Stream};

impl<'b> Step<'b> {
    /// Declares a shared `csv`.
    #[inline(always)]
    pub fn shared_rows<T: FromRow>(
        self,
        shift: Shift<'b>,
        csv: &'b mut Shared<Csv<T>>,
    ) -> (SharedRows<'b, T>, Stream<T>) {
        (SharedRows { step: self, shift, csv }, self.yields())
    }
}

pub struct SharedRows<'b, T> {
    step: Step<'b>,
    shift: Shift<'b>,
    csv: &'b Shared<Csv<T>>,
}

impl<T> Rejects for SharedRows<'_, T> {
    type Rejected = BadRecord;
}

impl<T: FromRow> SharedRows<'_, T> {
    /// Parses the batch's rows, and then feeds them on while others parse theirs.
    pub fn feed(&mut self, mut next: impl Next<T>, errors: &mut impl Next<BadRecord>) -> Flow {
        let (batch, rows) = (self.step.batch, RefCell::new(Vec::new()));
        let keep = |row| {
            rows.borrow_mut().push((batch.line.get(), batch.line_start.get(), row));
            Ok(())
        };
        let parsed = lock(&self.csv.0).feed(
            self.step,
            |record, _: Stamp<'_>| keep(Ok(record)),
            &mut |bad, _: Stamp<'_>| keep(Err(Box::new(bad))),
        );
        self.shift.loan.inspect(|loan| (loan.give_back)(Phase::Ready, parsed.is_err()));
        batch.feed(|_, stamp| {
            rows.into_inner().into_iter().try_for_each(|(line, start, row)| {
                batch.line.set(line);
                batch.line_start.set(start);
                match row {
                    Ok(record) => next(record, stamp),
                    Err(bad) => errors(*bad, stamp),
                }
            })
        })?;
        parsed
    }
}
