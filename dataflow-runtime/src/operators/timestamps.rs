//! `timestamps`: gives records event time, and keeps a watermark for each origin upstream.

use std::time::Duration;

use dataflow_core::BadRecord;
use tokio::time::Instant;

use crate::graph::{Role, Timing};
use crate::metrics::OriginTime;
use crate::protocol::{
    Duty, Flow, InputKind, Next, Phase, Rejects, Setup, Stamp, Step, Stream, Task,
};
use crate::state::{Format1, Outcome, Persist, StateVisitor};
use crate::time::{BEGINNING, LeftOff, Motion, Progress, wall_clock};

/// How far a record's time may be ahead of the wall clock, unless the job says `max_ahead`. It
/// allows for a local time that is taken for UTC.
const MAX_AHEAD: Duration = Duration::from_secs(24 * 60 * 60);

/// What event time does while every input is idle.
#[derive(Clone, Copy, PartialEq)]
pub enum AllIdle {
    /// It stands still.
    Wait,
    /// It goes on with the wall clock.
    Advance,
}

/// The watermarks of a `timestamps` step.
pub fn timestamps(mut setup: Setup<'_>, lag: Duration) -> Watermarks {
    setup.timing(Timing::Assigns);
    Watermarks {
        lag: setup.millis("`lag`", lag),
        idle: None,
        all_idle: AllIdle::Wait,
        max_ahead: MAX_AHEAD,
        latest_allowed: BEGINNING,
        by_origin: Vec::new(),
        origins: Vec::new(),
        topology: 0,
        is_draining: false,
        sole: true,
        left_off: None,
    }
}

pub struct Watermarks {
    lag: i64,
    idle: Option<Duration>,
    all_idle: AllIdle,
    max_ahead: Duration,
    /// `max_ahead` after the last reading of the wall clock, which only a later time repeats.
    latest_allowed: i64,
    /// One for every origin of the job, so that a record finds its own by index.
    by_origin: Vec<OriginWatermark>,
    /// The origins that can still send records here, as of the task's `topology`.
    origins: Vec<usize>,
    topology: u64,
    /// Whether one of them has ended, but still has records in a `map_async`.
    is_draining: bool,
    sole: bool,
    /// See [`Progress::left_off`].
    left_off: Option<LeftOff>,
}

#[derive(Clone)]
struct OriginWatermark {
    watermark: i64,
    /// Whether a record has come since the last advance.
    heard: bool,
    /// How often its input had been read by its last record.
    reads: u64,
    /// When its input was first found to have nothing for it.
    silent_since: Option<Instant>,
}

impl OriginWatermark {
    const NEW: Self = Self { watermark: BEGINNING, heard: false, reads: 0, silent_since: None };

    /// When it becomes idle, or became so, if no record comes.
    fn idle_at(&mut self, idle: Duration, reads: u64, is_waiting: bool) -> Option<Instant> {
        if std::mem::take(&mut self.heard) {
            (self.reads, self.silent_since) = (reads, None);
        }
        // An input may run dry in the read that brought its last record, and is not read again.
        if is_waiting || reads != self.reads {
            self.silent_since.get_or_insert_with(Instant::now);
        }
        self.silent_since?.checked_add(idle)
    }
}

impl Watermarks {
    /// Stops an input that is silent for so long from holding time back.
    pub fn idle(self, idle: Duration) -> Self {
        Self { idle: Some(idle), ..self }
    }

    /// Says what time does once all inputs are idle.
    pub fn all_idle(self, all_idle: AllIdle) -> Self {
        Self { all_idle, ..self }
    }

    /// Makes a record bad whose time is further ahead of the wall clock.
    pub fn max_ahead(self, max_ahead: Duration) -> Self {
        Self { max_ahead, ..self }
    }

    #[cold]
    fn is_too_far_ahead(&mut self, time: i64) -> bool {
        let ahead = i64::try_from(self.max_ahead.as_millis()).unwrap_or(i64::MAX);
        self.latest_allowed = wall_clock().saturating_add(ahead);
        time > self.latest_allowed
    }

    /// Makes room for each origin, before a record can come from it.
    #[inline]
    fn make_room(&mut self, task: &Task<'_>) {
        let origins = task.origin_of_input(task.inputs().len());
        if self.by_origin.len() < origins {
            self.by_origin.resize(origins, OriginWatermark::NEW);
        }
    }

    fn restore(&mut self, origin: usize, watermark: i64) {
        self.by_origin.resize(self.by_origin.len().max(origin + 1), OriginWatermark::NEW);
        self.by_origin[origin].watermark = watermark;
    }

    fn find_origins(&mut self, task: &Task<'_>, id: usize) {
        let graph = task.graph();
        let originates = |node: usize| graph.nodes[node].behavior.timing == Timing::Originates;
        let nearest = graph.nearest_upstream(id, |node, consumer| {
            // A late record keeps the origin it had.
            node.role == Role::Source
                || task.node(node.id).is_satisfied()
                || originates(node.id) && consumer.role != Role::SideOutput
        });
        self.origins = nearest.iter().copied().filter(|&node| originates(node)).collect();

        let highest = self.by_origin.iter().map(|own| own.watermark).max();
        let highest = highest.max(self.left_off.map(|LeftOff(watermark, _)| watermark));
        self.left_off = highest
            .filter(|&highest| highest != BEGINNING)
            .map(|highest| LeftOff(highest, Instant::now()));

        self.is_draining = false;
        for (index, input) in task.inputs().iter().enumerate() {
            let (origin, has_ended) = (task.origin_of_input(index), input.phase == Phase::Ended);
            if has_ended && !task.in_flight().holds(origin) {
                if !input.kind.lasts() {
                    // Another client will take its place.
                    self.by_origin[origin] = OriginWatermark::NEW;
                }
            } else if nearest.binary_search(&input.node).is_ok() {
                self.origins.push(origin);
                self.is_draining |= has_ended;
                self.sole &= input.kind == InputKind::Whole;
            }
        }
        self.sole &= self.origins.len() <= 1;
        self.topology = task.topology();
    }

    fn advance(&mut self, step: Step<'_>) {
        let (task, node) = (step.task(), step.task().node(step.id));
        // Silence is measured by the job's clock, which a test may have paused.
        let control = task.control();
        let _entered = control.service.as_ref().and(control.runtime.get()).map(|own| own.enter());
        if node.duty == Duty::Merges {
            for (origin, watermark) in node.reached.take() {
                let own = &mut self.by_origin[origin];
                (own.watermark, own.heard) = (own.watermark.max(watermark), true);
            }
        }
        if self.is_draining || self.topology != task.topology() {
            self.find_origins(task, step.id);
        }
        // A pass over many origins after each read would be quadratic. Once a round will do.
        const FEW_ORIGINS: usize = 32;
        match node.duty {
            Duty::Stamps => self.report(step),
            _ if self.origins.len() > FEW_ORIGINS && step.call.chunk().is_some() => {}
            _ => self.publish(step),
        }
    }

    /// Says how far this call has brought each origin, for the tasks that merge all workers' news.
    fn report(&mut self, step: Step<'_>) {
        let task = step.task();
        // Those of other origins than the one read wait for the tick that ends the epoch.
        let origins = match step.call.chunk().map(|chunk| task.origin_of_input(chunk.input)) {
            Some(origin) => origin..origin + 1,
            None => 0..self.by_origin.len(),
        };
        for origin in origins {
            if std::mem::take(&mut self.by_origin[origin].heard) {
                task.node(step.id)
                    .reached
                    .borrow_mut()
                    .push((origin, self.by_origin[origin].watermark));
            }
        }
    }

    fn publish(&mut self, step: Step<'_>) {
        let (task, inputs, now) = (step.task(), step.task().inputs(), step.task().now());
        let mut times = task.node(step.id).origin_times.borrow_mut();
        times.clear();
        let each = self.origins.iter().filter_map(|&origin| {
            let input = task.input_of_origin(origin).map(|index| &inputs[index]);
            let (own, is_in_flight) = (&mut self.by_origin[origin], task.in_flight().holds(origin));
            let (reads, is_waiting, checked_at) = match input {
                // An enumerator holds time back only while it has no splits to do so.
                Some(input) if input.open_splits > 0 => {
                    *own = OriginWatermark::NEW;
                    input.watermark.set(None);
                    return None;
                }
                _ if is_in_flight => (0, false, now),
                Some(input) if input.is_waiting() => (input.reads, true, now),
                Some(input) => (input.reads, false, input.read_at),
                None if task.node(origin).progress.get().motion == Motion::Ended => return None,
                // The results of a window or a join are not asked for.
                None => (0, true, now),
            };
            own.heard |= is_in_flight;
            let (mut motion, advances) = (Motion::Active, self.all_idle == AllIdle::Advance);
            match self.idle.and_then(|idle| own.idle_at(idle, reads, is_waiting)) {
                Some(since) if since <= checked_at => motion = Motion::Idle { since, advances },
                // Any other input is advanced after its next read.
                Some(since) if is_waiting => task.wake_at(since),
                _ => {}
            }
            let (watermark, is_idle) = (own.watermark, motion != Motion::Active);
            times.push(OriginTime { origin, watermark, is_idle });
            input.inspect(|input| input.watermark.set((!is_idle).then_some(watermark)));
            Some(Progress::new(own.watermark, motion))
        });
        let progress = each.reduce(Progress::merge).unwrap_or(Progress::START);
        let has_ended = step.input_progress().motion == Motion::Ended;
        let progress = if has_ended { Progress::ENDED } else { progress };
        step.publish(Progress { sole: self.sole, left_off: self.left_off, ..progress });
    }
}

impl<T, K> Stream<T, K> {
    /// Declares `timestamps`.
    #[inline(always)]
    pub fn timestamps<'b, F: FnMut(&T) -> i64>(
        self,
        step: Step<'b>,
        watermarks: &'b mut Watermarks,
        time_of: F,
    ) -> (Timestamps<'b, F>, Self) {
        step.sees_order();
        watermarks.make_room(step.task());
        (Timestamps { step, watermarks, time_of }, step.yields())
    }
}

pub struct Timestamps<'b, F> {
    step: Step<'b>,
    watermarks: &'b mut Watermarks,
    time_of: F,
}

impl<F> Rejects for Timestamps<'_, F> {
    type Rejected = BadRecord;
}

impl<F> Timestamps<'_, F> {
    /// The error is a time that is too far ahead. It would make the rest of its input late.
    #[inline(always)]
    pub fn stamp<'k, T, K>(&mut self, record: &T, stamp: Stamp<'k, K>) -> Result<Stamp<'k, K>, i64>
    where
        F: FnMut(&T) -> i64,
    {
        let time = self.step.call(|| (self.time_of)(record));
        if time > self.watermarks.latest_allowed {
            std::hint::cold_path();
            if self.watermarks.is_too_far_ahead(time) {
                return Err(time);
            }
        }
        let own = &mut self.watermarks.by_origin[stamp.origin];
        let watermark = own.watermark;
        own.watermark = watermark.max(time.saturating_sub(self.watermarks.lag).saturating_sub(1));
        own.heard = true;
        Ok(Stamp { time, watermark, clock: Some(self.step.id), ..stamp })
    }

    #[inline(always)]
    pub fn reject<K>(
        &self,
        time: i64,
        stamp: Stamp<'_, K>,
        errors: &mut impl Next<BadRecord>,
    ) -> Flow {
        self.step.reject(too_far_ahead(self.step, time, self.watermarks.max_ahead), stamp, errors)
    }

    #[inline(always)]
    pub fn advance(&mut self) -> Flow {
        self.watermarks.advance(self.step);
        Ok(())
    }
}

#[cold]
fn too_far_ahead(step: Step<'_>, time: i64, max_ahead: Duration) -> BadRecord {
    let limit = if max_ahead == MAX_AHEAD { "a day".to_owned() } else { format!("{max_ahead:?}") };
    step.call.bad_record(format_args!(
        "the time {time} is more than {limit} ahead of the wall clock (times are milliseconds \
         since 1970; if this one is right, raise `max_ahead`, or say `max_ahead = any`)"
    ))
}

impl Persist for Watermarks {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        visitor.value(&mut self.sole)?;
        let (origins, mut restored) = (visitor.origins(), Vec::new());
        let heard = self.by_origin.iter().enumerate().filter(|(_, own)| own.watermark != BEGINNING);
        let save = || Vec::from_iter(heard.map(|(at, own)| (origins.number_of(at), own.watermark)));
        visitor.values(save, |saved| restored = saved)?;
        for (number, watermark) in restored {
            origins.origin_of(number).inspect(|&origin| self.restore(origin, watermark));
        }
        Ok(())
    }

    fn read_format_1(&mut self, old: &mut Format1<'_>) -> Outcome {
        self.sole = old.next()?;
        while let Some((number, watermark)) = old.next()? {
            old.origin_of(number).inspect(|&origin| self.restore(origin, watermark));
        }
        Ok(())
    }
}
