//! Makes the job of a seed: a chain or a diamond of two to four stateful steps.

use fastrand::Rng;

use crate::job::{Job, Key, Step, Stream};
use crate::promise::{Lateness, Promise};
use crate::steps::{KINDS, Kind};

pub struct Generator {
    pub rng: Rng,
    job: Job,
}

/// Consecutive seeds go through every pair of kinds for the first two steps, where that pair can
/// be checked. Any few of them have each kind in both places.
pub fn generate(seed: u64) -> Job {
    let first = seed as usize;
    let pair = [first, first + first / KINDS.len()].map(|index| KINDS[index % KINDS.len()]);
    let mut rng = Rng::with_seed(seed);
    loop {
        if let Some(job) = (Generator { rng: rng.fork(), job: Job::default() }).job(pair) {
            return job;
        }
    }
}

impl Generator {
    /// `None` if no step happens to read one of the inputs.
    fn job(mut self, first_kinds: [Kind; 2]) -> Option<Job> {
        let mut last = self.inputs();
        for position in 0..self.rng.usize(2..=4) {
            let planned = first_kinds.get(position);
            let added = planned.and_then(|&kind| (0..20).find_map(|_| self.try_step(kind, last)));
            last = added.unwrap_or_else(|| self.any_step(last));
        }
        for id in 0..self.next_id() {
            let is_used = self.is_used(id);
            self.job.streams[id].is_written = match self.job.streams[id].step {
                Step::Timestamps if !is_used => return None,
                Step::Input | Step::Timestamps | Step::Filter | Step::KeyBy(_) => false,
                _ => !is_used || self.one_in(3),
            };
        }
        Some(self.job)
    }

    /// Adds one or two files with event time, and returns the stream to go on from.
    fn inputs(&mut self) -> usize {
        let mut streams: Vec<_> = (0..self.choose(&[1, 2]))
            .map(|id| {
                let text =
                    format!("file(\"s{id}\") -> fields::<Record>(b',') -> inspect(|r| pace(r))");
                self.add(Step::Input, &[], &text, Promise::input(id))
            })
            .collect();
        if streams.len() == 2 && self.one_in(3) {
            streams = vec![self.union(0, 1)];
        }
        for input in streams {
            let text = "$0 -> timestamps(|r| r.0, lag = ms($a - 1))";
            self.add(Step::Timestamps, &[input], text, self.promise(input));
        }
        self.next_id() - 1
    }

    fn any_step(&mut self, last: usize) -> usize {
        loop {
            let input = if self.one_in(2) { self.other_stream() } else { last };
            let kind = self.choose(KINDS);
            if let Some(id) = self.try_step(kind, input) {
                return id;
            }
        }
    }

    /// Adds a step, perhaps after a union or a filter, or else nothing.
    fn try_step(&mut self, kind: Kind, mut input: usize) -> Option<usize> {
        let length = self.next_id();
        let has_loose_end = self.timed_streams().any(|id| id != input && !self.is_used(id));
        if self.one_in(if has_loose_end { 3 } else { 10 }) {
            let other = self.other_stream();
            input = self.union(input, other);
        }
        if self.one_in(6) {
            let text = "$0 -> filter(|r| r.2 % 3 != 0)";
            input = self.add(Step::Filter, &[input], text, self.promise(input));
        }
        let added = kind(self, input);
        if added.is_none() {
            self.job.streams.truncate(length);
        }
        added
    }

    fn union(&mut self, a: usize, b: usize) -> usize {
        let (left, right) = (self.promise(a), self.promise(b));
        let id = self.add(Step::Union, &[a, b], "$0 | $1", left.union(right));
        if left.key == right.key {
            return id;
        }
        let key = self.choose_key();
        self.key_by(id, key)
    }

    pub fn add(&mut self, step: Step, inputs: &[usize], text: &str, promise: Promise) -> usize {
        let (inputs, text) = (inputs.to_vec(), text.to_owned());
        self.job.streams.push(Stream { step, inputs, text, promise, is_written: false });
        self.next_id() - 1
    }

    /// May make a stream of the late records of the step just added, whose input was `before`.
    pub fn maybe_name_late(&mut self, text: &str, before: Promise) {
        if self.one_in(if before.lateness == Lateness::Never { 6 } else { 2 }) {
            self.add(Step::Late, &[self.next_id() - 1], text, before.late());
        }
    }

    pub fn key_by(&mut self, input: usize, key: Key) -> usize {
        let text = match key {
            Key::Number => "$0 -> key_by(|r| r.1)",
            Key::Text => "$0 -> key_by(|r| text(r.1))",
            Key::Value => "$0 -> key_by(|r| r.2 % 5)",
            Key::Unit => "$0 -> key_by(|_| ())",
        };
        let promise = Promise { key: Some(key), was_keyed: true, ..self.promise(input) };
        self.add(Step::KeyBy(key), &[input], text, promise)
    }

    /// Mostly gives a key to a stream that has none, and mostly leaves it the one that it has.
    pub fn maybe_key_by(&mut self, input: usize) -> usize {
        if self.one_in(4) == self.promise(input).key.is_none() {
            return input;
        }
        let key = self.choose_key();
        self.key_by(input, key)
    }

    pub fn choose_key(&mut self) -> Key {
        use Key::{Number, Text, Unit, Value};
        self.choose(&[Number, Number, Number, Text, Text, Value, Value, Unit])
    }

    /// Any stream with event time, but mostly one that nothing reads yet.
    pub fn other_stream(&mut self) -> usize {
        let mut streams: Vec<_> = self.timed_streams().collect();
        if streams.iter().any(|&id| !self.is_used(id)) && !self.one_in(3) {
            streams.retain(|&id| !self.is_used(id));
        }
        self.choose(&streams)
    }

    /// Leaves out the late streams that are always empty.
    fn timed_streams(&self) -> impl Iterator<Item = usize> {
        let streams = self.job.streams.iter().enumerate();
        let timed = streams.skip_while(|(_, stream)| stream.step != Step::Timestamps);
        timed
            .filter(|(_, s)| s.step != Step::Late || s.promise.lateness != Lateness::Never)
            .map(|(id, _)| id)
    }

    fn is_used(&self, id: usize) -> bool {
        let mut readers = self.job.streams.iter().filter(|stream| stream.step != Step::Late);
        readers.any(|stream| stream.inputs.contains(&id))
    }

    /// Whether each of these sources is an input file.
    pub fn are_inputs(&self, sources: u64) -> bool {
        let mut streams = self.job.streams.iter().enumerate();
        streams.all(|(id, stream)| stream.step == Step::Input || sources & 1 << id == 0)
    }

    pub fn promise(&self, id: usize) -> Promise {
        self.job.streams[id].promise
    }

    pub fn next_id(&self) -> usize {
        self.job.streams.len()
    }

    pub fn choose<T: Copy>(&mut self, choices: &[T]) -> T {
        *self.rng.choice(choices).unwrap()
    }

    pub fn one_in(&mut self, chances: u32) -> bool {
        self.rng.u32(..chances) == 0
    }
}
