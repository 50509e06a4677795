//! `process`, with and without timers.

use std::collections::BTreeMap;

use super::{Event, Events, renew};
use crate::closures::{Action, Moment, State, Timers, history};
use crate::promise::{Promise, Watermarks};

pub fn process(input: &[Event], ttl: Option<i64>) -> Vec<Event> {
    let mut states = BTreeMap::new();
    let output = input.iter().map(|&event @ Event { key, time, record, .. }| {
        let (latest, state) = states.entry(key).or_insert((time, State::default()));
        if ttl.is_some_and(|ttl| renew(latest, event, ttl)) {
            *state = State::default();
        }
        Event { record: history(state, key, time, record.2), key: 0, ..event }
    });
    output.collect()
}

pub fn with_timers(input: &Events, timers: Timers, delay: i64, before: Promise) -> Vec<Event> {
    let (states, pending, output) = Default::default();
    let mut process = Process { timers, delay, watermark: i64::MIN, states, pending, output };

    for &event in &input.events {
        // With several watermarks, the docs let every timer wait for the end.
        if before.watermarks >= Watermarks::Single {
            process.advance(event.watermark);
        }
        let at = Moment { key: event.key, time: event.time, input_ended: false, delay };
        let state = process.states.entry(event.key).or_default();
        let actions = timers.on_record(state, at, event.record.2);
        process.carry_out(actions, event);
    }
    if let (Watermarks::Stamped, Some(watermark)) = (before.watermarks, input.last_watermark) {
        process.advance(watermark);
    }
    process.advance(i64::MAX);
    process.output
}

struct Process {
    timers: Timers,
    delay: i64,
    watermark: i64,
    states: BTreeMap<i64, State>,
    /// By time and key, each with the record that set it.
    pending: BTreeMap<(i64, i64), Event>,
    output: Vec<Event>,
}

impl Process {
    fn advance(&mut self, watermark: i64) {
        if watermark <= self.watermark {
            return;
        }
        while let Some(timer) = self.pending.first_entry().filter(|it| it.key().0 <= watermark) {
            let ((time, key), cause) = timer.remove_entry();
            let at = Moment { key, time, input_ended: watermark == i64::MAX, delay: self.delay };
            let actions = self.timers.on_timer(self.states.get_mut(&key).unwrap(), at);
            // Its results are in time, unless it was set in the past.
            self.watermark = self.watermark.max(time - 1);
            self.carry_out(actions, Event { time, rank: time, watermark: self.watermark, ..cause });
        }
        self.watermark = watermark;
    }

    fn carry_out(&mut self, actions: Vec<Action>, event: Event) {
        for action in actions {
            match action {
                Action::Emit(record) => self.output.push(Event { record, key: 0, ..event }),
                Action::Set(time) => _ = self.pending.entry((time, event.key)).or_insert(event),
                Action::Cancel(time) => _ = self.pending.remove(&(time, event.key)),
                Action::Forget => {
                    self.states.remove(&event.key);
                    self.pending.retain(|&(_, key), _| key != event.key);
                }
            }
        }
    }
}
