//! Feeds the records of a read to the job's steps.

use dataflow_core::{BadRecord, Batch, Collector, Lines, Location, Severity, Stop};

use super::call::Numbering;
use super::prefilter::next_stretch;
use super::{Call, Erased, Flow, Keyed, Next, Rejects, Stamp, Step, Stream, TypeKey, proceed};
use crate::metrics::Tally;
use crate::text::vectors::{Level, Positions};
use crate::text::{BatchText, without_cr};

/// Line breaks are listed for so many bytes at a time, which are then still in the nearest cache.
const LISTED_AT_ONCE: usize = 8192;

/// If lines have so many bytes on average, two seldom end in one block.
const LONG_LINE: usize = 128;

/// A source's batch, without its type.
pub(crate) trait AnyBatch: Erased + Send {
    fn clear(&mut self);
    fn len(&self) -> usize;
    fn text(&self) -> &str;
    fn bytes(&self) -> usize;
    fn may_block(&self) -> bool;
    fn is_lazy(&self) -> bool;
    fn status(&self) -> Option<dataflow_core::Status>;
}

impl<B: Batch> AnyBatch for Keyed<B> {
    fn clear(&mut self) {
        self.value_mut().clear();
    }

    fn len(&self) -> usize {
        self.value().len()
    }

    fn text(&self) -> &str {
        self.value().text()
    }

    fn bytes(&self) -> usize {
        self.value().bytes()
    }

    fn may_block(&self) -> bool {
        self.value().may_block()
    }

    fn is_lazy(&self) -> bool {
        B::IS_LAZY
    }

    fn status(&self) -> Option<dataflow_core::Status> {
        self.value().status()
    }
}

/// The operator of a source.
pub struct Feeder<'b, B> {
    step: Step<'b>,
    key: &'b TypeKey<B>,
}

impl<B> Rejects for Feeder<'_, B> {
    type Rejected = BadRecord;
}

impl<'b> Step<'b> {
    /// Declares a source.
    #[inline(always)]
    pub fn read<B: Batch>(self, key: &'b mut TypeKey<B>) -> (Feeder<'b, B>, Stream<B::Record<'b>>) {
        (Feeder { step: self, key }, self.yields())
    }

    /// Declares a built-in source of lines.
    #[inline(always)]
    pub fn lines(self) -> (Feeder<'b, Lines>, Stream<&'b str>) {
        (Feeder { step: self, key: &TypeKey::LINES }, self.yields())
    }
}

impl<'b> Call<'b> {
    /// As [`Feeder::feed`], for whichever built-in source of lines has been read. The inputs of a
    /// union share this code.
    #[inline(always)]
    pub fn lines(&'b self, next: impl Next<&'b str>) -> Flow {
        let step = self.step(self.chunk().map_or(0, |chunk| chunk.node));
        Feeder { step, key: &TypeKey::LINES }.feed(next)
    }
}

// With the bound on each method, a record that is not `Send` gives one error and not two.
impl<'b, B> Feeder<'b, B> {
    /// Feeds the batch's records to `next`. A bad one fails the job.
    #[inline(always)]
    pub fn feed(&mut self, next: impl Next<B::Record<'b>>) -> Flow
    where
        B: Batch,
    {
        self.feed_or(next, &mut self.step.failing())
    }

    /// Feeds the batch's records to `next`, and the bad ones to `errors`.
    #[inline(always)]
    pub fn feed_or(
        &mut self,
        next: impl Next<B::Record<'b>>,
        errors: &mut impl Next<BadRecord>,
    ) -> Flow
    where
        B: Batch,
    {
        let (step, call) = (self.step, self.step.call);
        let Some(chunk) = call.chunk() else { return Ok(()) };
        let records = self.key.get(chunk.records).expect("a source is fed its own batches");
        let mut collector = Segments {
            step,
            stamp: Stamp::untimed(call.task.origin_of_input(chunk.input)),
            fed: step.tally(),
            flow: Ok(()),
            next,
            errors,
        };
        call.cursor.is_feeding.set(true);
        let _flow_says_why = match B::IS_LAZY {
            true => step.call(
                #[inline(always)]
                || records.feed(&mut collector),
            ),
            false => records.feed(&mut collector),
        };
        call.cursor.is_feeding.set(false);
        proceed(collector.flow)
    }
}

/// The segments that a source's records and its bad records go to.
struct Segments<'b, 'e, N, E> {
    step: Step<'b>,
    stamp: Stamp<'static>,
    fed: Tally<'b>,
    flow: Flow,
    next: N,
    errors: &'e mut E,
}

impl<N, E> Segments<'_, '_, N, E> {
    #[inline(always)]
    fn go_on(&mut self, flow: Flow) -> Result<(), Stop> {
        flow.map_err(|halt| {
            self.flow = Err(halt);
            Stop
        })
    }
}

impl<R, N: Next<R>, E: Next<BadRecord>> Collector<R> for Segments<'_, '_, N, E> {
    #[inline(always)]
    fn collect(&mut self, record: R) -> Result<(), Stop> {
        self.fed.add(1);
        let flow = (self.next)(record, self.stamp);
        self.go_on(flow)
    }

    #[inline(always)]
    fn flush(&mut self) -> Result<(), Stop> {
        let task = self.step.task();
        self.go_on(if task.has_live_writer() { task.flush() } else { Ok(()) })
    }

    #[inline(always)]
    fn collect_lines<'t>(
        &mut self,
        text: &'t str,
        lines_before: Option<u64>,
        count: usize,
    ) -> Result<(), Stop>
    where
        R: From<&'t str>,
    {
        let cursor = &self.step.call.cursor;
        let prefilter = self.step.task().control().prefilters[self.step.id].as_ref();
        let (mut start, mut number) = (0, lines_before.unwrap_or(0));
        cursor.numbering.set(lines_before.map_or(Numbering::None, |_| Numbering::Line));
        cursor.counted.set(prefilter.map(|_| (0, number + 1)));
        // `stretch` is what is left of the lines that the prefilter has let through.
        let (level, mut line_breaks, mut stretch) = (Level::widest(), Positions::default(), 0..0);
        while stretch.start < text.len() {
            if stretch.is_empty() {
                stretch = next_stretch(text.as_bytes(), stretch.end, prefilter);
                start = stretch.start;
            }
            let offset = stretch.start;
            stretch.start = stretch.end.min(offset + LISTED_AT_ONCE);
            let part = &text.as_bytes()[offset..stretch.start];
            let ends = match text.len() > LONG_LINE * count {
                true => line_breaks.of_line_breaks::<1>(part, BatchText::new(text), level),
                false => line_breaks.of_line_breaks::<4>(part, BatchText::new(text), level),
            };
            for &end in ends {
                let end = usize::from(end);
                number += 1;
                cursor.number.set(number);
                cursor.line_start.set(start);
                let line = &text[start..offset + end];
                start = offset + end + 1;
                if let Err(halt) = (self.next)(without_cr(line).into(), self.stamp) {
                    self.fed
                        .add(memchr::memchr_iter(b'\n', &text.as_bytes()[..start]).count() as u64);
                    return self.go_on(Err(halt));
                }
            }
        }
        self.fed.add(count as u64);
        Ok(())
    }

    #[inline(always)]
    fn reject(&mut self, record: BadRecord, severity: Severity) -> Result<(), Stop> {
        let flow = locate_bad_record(self.step, record, severity)
            .and_then(|record| self.step.reject(record, self.stamp, self.errors));
        self.go_on(flow)
    }

    #[inline(always)]
    fn locate(&mut self, location: Location) {
        let cursor = &self.step.call.cursor;
        let (numbering, number, start) = match location {
            Location::Line(number, start) => (Numbering::Line, number, start),
            Location::Offset(offset) => (Numbering::Offset, offset, usize::MAX),
            _ => (Numbering::None, 0, usize::MAX),
        };
        cursor.numbering.set(numbering);
        cursor.number.set(number);
        cursor.line_start.set(start);
    }
}

#[cold]
fn locate_bad_record(step: Step<'_>, mut record: BadRecord, severity: Severity) -> Flow<BadRecord> {
    if record.input.is_none() {
        let here = step.call.bad_record("");
        (record.input, record.line) = (here.input, record.line.or(here.line));
    }
    match severity {
        Severity::Fatal => return Err(step.task().fail_over(step.id, "bad input", record, None)),
        Severity::Warning(words) => step.call.cursor.warning.set(Some(words)),
        _ => {}
    }
    Ok(record)
}
