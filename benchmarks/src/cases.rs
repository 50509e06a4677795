//! Times small jobs, through `run` and `.await`, beside hand-written loops with the same results.

use std::collections::hash_map::{Entry, HashMap};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use dataflow::Job;
use tokio::runtime::{Builder, Runtime};

use crate::figures::{self, Request, millions};
use crate::statistics::median;

/// The size at which a job's time is that of starting and ending.
const FEW: u64 = 10;
/// Runs on few records are repeated until they have taken this long, for each run asked for.
const PERIOD_FOR_FEW: Duration = Duration::from_millis(20);
const FORMS: [&str; 3] = ["by-hand", "run", "await"];

/// The inputs of the cases, with so many records.
pub trait Fixture: Sized + 'static {
    fn new(records: u64) -> Result<Self>;

    /// A checksum of what a case has written, which is then forgotten. This is not timed.
    fn take_output(&self) -> Result<u64>;
}

/// Both programs return a checksum.
pub struct Case<F: 'static> {
    name: &'static str,
    millions: f64,
    ours: fn(&'static F, &Driver) -> Result<u64>,
    by_hand: fn(&'static F) -> Result<u64>,
}

pub enum Driver {
    Run,
    Await(Runtime),
}

impl Driver {
    pub fn finish<T: Send + 'static>(&self, job: Job<'static, T>) -> Result<T> {
        Ok(match self {
            Self::Run => job.run()?,
            Self::Await(runtime) => runtime.block_on(async { job.await })?,
        })
    }

    /// For a job whose checksum is that of its output.
    pub fn write(&self, job: Job<'static>) -> Result<u64> {
        self.finish(job).map(|()| 0)
    }

    /// For a job that collects its checksum.
    pub fn sum(&self, job: Job<'static, Vec<u64>>) -> Result<u64> {
        self.finish(job)?.pop().context("no record reached the end of the job")
    }
}

/// Runs a pipeline of `u64`s, and returns their wrapping sum.
#[macro_export]
macro_rules! summed {
    ($driver:ident: $($pipeline:tt)*) => {
        $driver.sum(dataflow::dataflow! {
            $($pipeline)* -> window(all) -> fold(0u64, move |sum, n| sum.wrapping_add(n)) -> collect
        })
    };
}

pub fn runtime() -> std::io::Result<Runtime> {
    Builder::new_current_thread().enable_all().build()
}

impl<F: Fixture> Case<F> {
    /// On ten million records.
    pub const fn new(
        name: &'static str,
        ours: fn(&'static F, &Driver) -> Result<u64>,
        by_hand: fn(&'static F) -> Result<u64>,
    ) -> Self {
        Self { name, millions: 10.0, ours, by_hand }
    }

    pub const fn on_millions(self, millions: f64) -> Self {
        Self { millions, ..self }
    }

    /// The median seconds by hand and with each driver. They take turns while `goes_on(rounds)`.
    fn seconds(&self, fixture: &'static F, goes_on: impl Fn(usize) -> bool) -> Result<[f64; 3]> {
        let drivers = [None, Some(Driver::Run), Some(Driver::Await(runtime()?))];
        let (mut samples, mut first) = ([const { Vec::new() }; 3], None);
        while goes_on(samples[0].len()) {
            for (driver, samples) in drivers.iter().zip(&mut samples) {
                let start = Instant::now();
                let sum = match driver {
                    Some(driver) => (self.ours)(fixture, driver),
                    None => (self.by_hand)(fixture),
                }?;
                samples.push(start.elapsed().as_secs_f64());
                let found = (sum, fixture.take_output()?);
                let expected = *first.get_or_insert(found);
                ensure!(found != (0, 0), "there is no result to compare");
                ensure!(found == expected, "checksums differ: {expected:?} by hand, {found:?}");
            }
        }
        Ok(samples.map(median))
    }

    fn measure(&self, request: &Request, fixtures: &mut Fixtures<F>) -> Result<()> {
        let records = millions(self.millions, request.scale);
        if records > FEW {
            let many = self.seconds(fixtures.of(records)?, |rounds| rounds < request.runs)?;
            figures::print(self.name, "records", records as f64);
            for (form, seconds) in FORMS.into_iter().zip(many) {
                figures::print(self.name, form, seconds * 1e9 / records as f64);
            }
        }
        let end = Instant::now() + PERIOD_FOR_FEW * request.runs as u32;
        let few = self
            .seconds(fixtures.of(FEW)?, |rounds| rounds < request.runs || Instant::now() < end)?;
        for (form, seconds) in FORMS.into_iter().zip(few) {
            figures::print(self.name, &format!("few-{form}"), seconds * 1e6);
        }
        Ok(())
    }
}

/// Leaked, because only a `'static` job can be awaited.
struct Fixtures<F: 'static>(HashMap<u64, &'static F>);

impl<F: Fixture> Fixtures<F> {
    fn of(&mut self, records: u64) -> Result<&'static F> {
        Ok(match self.0.entry(records) {
            Entry::Occupied(known) => known.get(),
            Entry::Vacant(new) => new.insert(Box::leak(Box::new(F::new(records)?))),
        })
    }
}

/// Prints nanoseconds a record on many records, and microseconds a job on few.
pub fn measure<F: Fixture>(cases: impl IntoIterator<Item = &'static Case<F>>) -> Result<()> {
    let (request, mut fixtures) = (Request::from_command_line()?, Fixtures(HashMap::new()));
    let mut cases = cases.into_iter().filter(|case| request.wants(case.name));
    cases.try_for_each(|case| case.measure(&request, &mut fixtures).context(case.name))
}
