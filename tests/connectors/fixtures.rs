//! A source of numbers in splits, and a sink that notes what it commits.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use dataflow::connector::{
    Context, Enumerator, Reader, Result, Route, Sink, Source, Splits, Status, Transaction, Values,
    Volume, Write, Writer,
};

/// Each range is a split.
#[derive(Clone)]
pub struct Numbers {
    ranges: Vec<Range<i64>>,
    /// A split that comes to this number has caught up, until it is raised.
    pub pause_at: Arc<AtomicI64>,
    /// How many records have been read.
    pub read: Arc<AtomicI64>,
}

impl Numbers {
    /// `count` splits of `size` numbers, which follow each other from 0.
    pub fn new(count: i64, size: i64) -> Self {
        let ranges = (0..count).map(|index| index * size..(index + 1) * size).collect();
        Self { ranges, pause_at: Arc::new(i64::MAX.into()), read: Arc::default() }
    }
}

pub struct Cursor(Range<i64>, Numbers);

impl Source for Numbers {
    type Reader = Cursor;

    fn name(&self) -> Option<String> {
        Some("the numbers".to_owned())
    }

    fn enumerator(&mut self) -> Option<Box<dyn Enumerator<i64>>> {
        let count = self.ranges.len();
        Some(Box::new(move |splits: &mut Splits<i64>, _: &Context<'_>| {
            (0..count).for_each(|index| splits.add(format!("range {index}")));
            Ok(Status::Ended)
        }))
    }

    fn open(&mut self, split: &str, next: Option<i64>, _: &Context<'_>) -> Result<Cursor> {
        let range = &self.ranges[split.trim_start_matches("range ").parse::<usize>()?];
        Ok(Cursor(next.unwrap_or(range.start)..range.end, self.clone()))
    }
}

impl Reader for Cursor {
    type Batch = Values<i64>;
    type Position = i64;

    fn read(&mut self, batch: &mut Values<i64>, cx: &Context<'_>) -> Result<Status> {
        for _ in 0..cx.limit() {
            if !self.0.is_empty() && self.0.start == self.1.pause_at.load(SeqCst) {
                return Ok(Status::CaughtUp);
            }
            let Some(number) = self.0.next() else { return Ok(Status::Ended) };
            batch.push(number);
            self.1.read.fetch_add(1, SeqCst);
        }
        Ok(Status::More)
    }

    fn position(&self) -> i64 {
        self.0.start
    }

    fn volume(&self) -> Volume {
        let mut volume = Volume::default();
        volume.bytes = Some(8 * self.0.start as u64);
        volume
    }
}

/// A writer's worker, and its records.
type Written = (usize, Vec<i64>);

/// Has a writer on each worker, and routes a number by its last two digits.
#[derive(Clone, Default)]
pub struct Store(Arc<Mutex<HashMap<Transaction, Written>>>);

impl Store {
    /// Each number that has been committed, in order, with the worker that wrote it.
    pub fn committed(&self) -> Vec<(i64, usize)> {
        let mut all = Vec::new();
        for (worker, numbers) in self.0.lock().unwrap().values() {
            all.extend(numbers.iter().map(|number| (*number, *worker)));
        }
        all.sort_unstable();
        all
    }

    pub fn numbers(&self) -> Vec<i64> {
        self.committed().into_iter().map(|(number, _)| number).collect()
    }
}

pub struct Buffer(Vec<i64>);

impl Sink for Store {
    type Writer = Buffer;

    const IS_PARALLEL: bool = true;

    fn name(&self) -> Option<String> {
        Some("the store".to_owned())
    }

    fn open(&mut self, _: &Context<'_>) -> Result<Buffer> {
        Ok(Buffer(Vec::new()))
    }

    fn commit(&mut self, id: Transaction, written: Written, _: &Context<'_>) -> Result<()> {
        self.0.lock().unwrap().insert(id, written);
        Ok(())
    }
}

impl Writer for Buffer {
    type Prepared = Written;

    fn prepare(&mut self, cx: &Context<'_>) -> Result<Written> {
        Ok((cx.worker(), std::mem::take(&mut self.0)))
    }
}

impl Write<i64> for Buffer {
    fn write(&mut self, number: i64, _: &Context<'_>) -> Result<()> {
        self.0.push(number);
        Ok(())
    }

    fn route(number: &i64) -> Route {
        Route::Key(*number as u64 % 100)
    }
}
