//! Seeded inputs, and the batch limits and interleavings to run them with.

use std::fmt::Debug;
use std::task::Poll;
use std::time::Duration;

use dataflow::{Job, Window};
use fastrand::Rng;
use futures::Stream;
use serde::{Deserialize, Serialize};

const RUNS_PER_SEED: u64 = 2;

/// Short and long, with some that differ only in their last byte or their length.
const NAMES: [&str; 8] = [
    "",
    "a",
    "a\0",
    "温度计",
    "fifteen letters",
    "fifteen letters!",
    "a name that is too long to be stored inline: 1",
    "a name that is too long to be stored inline: 2",
];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    /// Grows along each input, and from one input to the next.
    pub id: i64,
    pub time: i64,
    pub name: String,
    pub value: i64,
}

#[derive(Clone)]
pub struct Case {
    pub inputs: Vec<Vec<Event>>,
    pub lag: i64,
    pub size: i64,
    pub every: i64,
    pub offset: i64,
    interleaving: u64,
}

impl Case {
    fn new(seed: u64, inputs: std::ops::RangeInclusive<usize>) -> Self {
        let mut rng = Rng::with_seed(seed);
        let names = rng.choose_multiple(NAMES, 1 + seed as usize % 5);
        let mut ids = 0..;
        let mut input = |rng: &mut Rng| {
            let (mut now, stride, disorder) = (rng.i64(-80..40), rng.i64(1..9), rng.i64(0..40));
            let events = ids.by_ref().take(rng.usize(0..70)).map(|id| {
                now += rng.i64(0..=stride);
                let time = now - if rng.bool() { rng.i64(0..=disorder) } else { 0 };
                let name = names[rng.usize(..names.len())].to_owned();
                Event { id, time, name, value: rng.i64(-100..100) }
            });
            events.collect()
        };
        Self {
            inputs: (0..rng.usize(inputs)).map(|_| input(&mut rng)).collect(),
            lag: rng.i64(0..8),
            size: rng.i64(1..25),
            every: rng.i64(1..12),
            offset: rng.i64(0..30),
            interleaving: 0,
        }
    }

    /// One input, which is not ready at random moments.
    pub fn stream(&self, input: usize) -> impl Stream<Item = Event> + Send + use<> {
        let mut rng = Rng::with_seed(self.interleaving * 8 + input as u64);
        let pauses = rng.choice(crate::PAUSES).unwrap();
        let mut events = self.inputs[input].clone().into_iter();
        futures::stream::poll_fn(move |cx| {
            if rng.f64() < pauses {
                cx.waker().wake_by_ref();
                return Poll::Pending;
            }
            Poll::Ready(events.next())
        })
    }

    /// Runs `job` in several ways, each of which must give `expected`, once tidied.
    pub fn check<T: Send, U: PartialEq + Debug>(
        &self,
        job: impl Fn(&Self) -> Job<'_, T>,
        tidy: impl Fn(T) -> U,
        expected: U,
    ) {
        for run in 0..RUNS_PER_SEED {
            let interleaving = self.interleaving + run;
            let limit = Rng::with_seed(interleaving).choice([1, 2, 3, 7, 64, 65_536]).unwrap();
            let case = Self { interleaving, ..self.clone() };
            let outcome = crate::outcome(interleaving, || job(&case).batch_limit(limit));
            let Some(actual) = outcome.map(&tidy) else { continue };
            let seed = self.interleaving / RUNS_PER_SEED;
            assert_eq!(actual, expected, "seed {seed}, run {run}, batches of {limit}");
        }
    }
}

/// A case for each seed, with so many inputs.
pub fn cases(inputs: std::ops::RangeInclusive<usize>) -> impl Iterator<Item = Case> {
    (0..crate::seeds()).map(move |seed| Case {
        interleaving: seed * RUNS_PER_SEED,
        ..Case::new(seed, inputs.clone())
    })
}

pub fn ms(millis: i64) -> Duration {
    Duration::from_millis(millis.try_into().unwrap())
}

pub fn span(start: i64, end: i64) -> Window {
    Window { start, end }
}

pub fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort();
    items
}
