//! What a reader fills, and how its records get into the job.

use std::cell::RefCell;

use crate::{BadRecord, Status};

/// The records of one read, which may borrow from it.
///
/// [`Values`] and [`Lines`](crate::Lines) serve most sources. Each worker has batches of its own,
/// and feeds one while another worker reads the next. So what is costly, such as parsing, belongs
/// in [`feed`](Self::feed) and not in the reader.
pub trait Batch: Default + Send {
    /// What the source yields.
    type Record<'b>
    where
        Self: 'b;

    /// Whether [`feed`](Self::feed) still reads from the split. Then one worker reads it alone,
    /// and asks for the position only afterwards.
    const IS_LAZY: bool = false;

    /// Empties it for the next read, which may be of another split.
    fn clear(&mut self);

    /// How many records it has. If it cannot tell, any number above 0.
    fn len(&self) -> usize;

    /// Whether there is nothing to feed.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Gives each record to `collector`, in order, and returns at the first [`Stop`].
    fn feed<'b>(&'b self, collector: &mut impl Collector<Self::Record<'b>>) -> Result<(), Stop>;

    /// The text that the records are cut from, if there is one. Steps scan that faster, and a bad
    /// record quotes its line.
    fn text(&self) -> &str {
        ""
    }

    /// How much memory it holds for records that borrow.
    fn bytes(&self) -> usize {
        self.text().len()
    }

    /// For a lazy batch that has been fed: what comes after it, if the read could not tell.
    fn status(&self) -> Option<Status> {
        None
    }

    /// Whether the split may block the thread before it gives its next record. It then calls
    /// [`Collector::flush`] after each.
    fn may_block(&self) -> bool {
        false
    }
}

/// Says that the job takes no more records from this batch.
#[derive(Clone, Copy, Debug)]
pub struct Stop;

/// Takes the records of a batch through the job's steps.
pub trait Collector<R> {
    /// Takes a record.
    fn collect(&mut self, record: R) -> Result<(), Stop>;

    /// Takes each line of `text` as a record. All must end in LF or CR LF, which is left out.
    /// `lines_before` numbers them, and `count` says how many there are.
    fn collect_lines<'t>(
        &mut self,
        text: &'t str,
        lines_before: Option<u64>,
        count: usize,
    ) -> Result<(), Stop>
    where
        R: From<&'t str>;

    /// Takes a record that could not be read. Unless it names its input, that is added.
    fn reject(&mut self, record: BadRecord, severity: Severity) -> Result<(), Stop>;

    /// Says where the next record is, for the message if a step finds it bad.
    fn locate(&mut self, location: Location);

    /// Delivers the records so far, since the next may take long: see [`Batch::may_block`].
    fn flush(&mut self) -> Result<(), Stop> {
        Ok(())
    }
}

/// Where a record is in its split.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Location {
    /// On the line with this number, from 1, which starts at this byte of [`Batch::text`].
    Line(u64, usize),
    /// At this offset, as in a log of messages.
    Offset(u64),
}

/// What a bad record does to a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Severity {
    /// It goes to `errors`. Without that option, it fails the job.
    Error,
    /// It goes to `errors`. Without that option, it is warned of with these words before it, and
    /// the job goes on. That is for what a stranger sends, or a broken connection tears.
    Warning(&'static str),
    /// It fails the job whatever `errors` says, since no later record could be trusted.
    Fatal,
}

/// A batch of owned records.
pub struct Values<T>(RefCell<Vec<Result<T, Box<BadRecord>>>>);

impl<T> Values<T> {
    /// Adds a record.
    #[inline]
    pub fn push(&mut self, record: T) {
        self.0.get_mut().push(Ok(record));
    }

    /// Adds one that could not be read.
    pub fn reject(&mut self, record: BadRecord) {
        self.0.get_mut().push(Err(Box::new(record)));
    }
}

impl<T> Default for Values<T> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<T> Extend<T> for Values<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, records: I) {
        self.0.get_mut().extend(records.into_iter().map(Ok));
    }
}

impl<T: Send> Batch for Values<T> {
    type Record<'b>
        = T
    where
        Self: 'b;

    fn clear(&mut self) {
        self.0.get_mut().clear();
    }

    fn len(&self) -> usize {
        self.0.borrow().len()
    }

    #[inline(always)]
    fn feed<'b>(&'b self, collector: &mut impl Collector<Self::Record<'b>>) -> Result<(), Stop> {
        for record in self.0.borrow_mut().drain(..) {
            match record {
                Ok(record) => collector.collect(record)?,
                Err(bad) => collector.reject(*bad, Severity::Error)?,
            }
        }
        Ok(())
    }
}
