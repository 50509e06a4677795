//! The job that tests a sink, and the wrapper that sees each call to it.

use std::path::Path;

use dataflow::connector::{Context, Prepared, Result, Route, Sink, Transaction, Write, Writer};
use dataflow::dataflow;
use serde::{Deserialize, Serialize};

use crate::child::{self, Assignment, EVERY, reach};
use crate::plan::{Moment, Plan};
use crate::{Kit, Report, parent};

const MOMENTS: &[Moment] = &[
    Moment::Written,
    Moment::Committed,
    Moment::Saved,
    Moment::Prepared,
    Moment::Committing,
    Moment::Saving,
    Moment::Preparing,
    Moment::Recovering,
];

impl Kit {
    /// Tests a sink. The closures get a temporary folder that lasts through all runs.
    ///
    /// - `sink` makes the sink, for each run.
    /// - `record` makes the record with a number. For a sink of `&str`, leak a `String`.
    /// - `read_back` is called once at the end, and gives the number of each record that a
    ///   consumer of the sink would see.
    #[track_caller]
    pub fn sink<T: 'static, S: Sink<Writer: Write<T>> + 'static>(
        self,
        sink: impl FnOnce(&Path) -> S,
        record: fn(u64) -> T,
        read_back: impl FnOnce(&Path) -> Result<Vec<u64>>,
    ) -> Report {
        if let Some(Assignment { run, records, data, checkpoints, .. }) = child::assignment() {
            let (sink, workers) = (Observed { inner: sink(data), record }, run.workers);
            let job = dataflow! {
                #![parallel(workers)]
                #![checkpoint(checkpoints, every = EVERY)]
                iter(0..*records)
                    -> inspect(|_| child::pace())
                    -> map(move |number| Routed::new(number, S::Writer::route(&record(number))))
                    -> write_to(sink)
            };
            child::run(job, || false);
        }
        parent::test(&Plan::new(self, MOMENTS), |_| Ok(()), |paths| read_back(&paths.data))
    }
}

/// A record's number and route. It crosses workers in the record's place, which so needs no serde.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Routed {
    number: u64,
    key: Option<u64>,
    is_by_input: bool,
}

impl Routed {
    fn new(number: u64, route: Route) -> Self {
        let key = if let Route::Key(key) = route { Some(key) } else { None };
        Self { number, key, is_by_input: route == Route::Input }
    }
}

/// The sink under test, or one of its writers.
struct Observed<I, T> {
    inner: I,
    record: fn(u64) -> T,
}

impl<S: Sink, T> Sink for Observed<S, T> {
    type Writer = Observed<S::Writer, T>;

    const IS_PARALLEL: bool = S::IS_PARALLEL;
    const COMMITS: bool = S::COMMITS;
    const SPAWNS: bool = S::SPAWNS;

    fn open(&mut self, cx: &Context<'_>) -> Result<Self::Writer> {
        Ok(Observed { inner: self.inner.open(cx)?, record: self.record })
    }

    fn commit(&mut self, id: Transaction, prepared: Prepared<S>, cx: &Context<'_>) -> Result<()> {
        reach(Moment::Committing);
        self.inner.commit(id, prepared, cx).inspect(|()| reach(Moment::Committed))
    }

    fn sync(&mut self, prepared: &Prepared<S>, cx: &Context<'_>) -> Result<()> {
        self.inner.sync(prepared, cx)
    }

    fn recover(&mut self, saved: Vec<(Transaction, Prepared<S>)>, cx: &Context<'_>) -> Result<()> {
        reach(Moment::Recovering);
        self.inner.recover(saved, cx)
    }

    fn baseline(&mut self, cx: &Context<'_>) -> Result<Option<Prepared<S>>> {
        self.inner.baseline(cx)
    }

    fn name(&self) -> Option<String> {
        self.inner.name()
    }

    fn validate(&self) -> Result<()> {
        self.inner.validate()
    }

    fn path(&self) -> Option<&Path> {
        self.inner.path()
    }
}

impl<W: Writer, T> Writer for Observed<W, T> {
    type Prepared = W::Prepared;

    fn prepare(&mut self, cx: &Context<'_>) -> Result<W::Prepared> {
        reach(Moment::Preparing);
        self.inner.prepare(cx).inspect(|_| reach(Moment::Prepared))
    }

    fn flush(&mut self, cx: &Context<'_>) -> Result<()> {
        self.inner.flush(cx)
    }

    fn end_input(&mut self, cx: &Context<'_>) -> Result<()> {
        self.inner.end_input(cx)
    }

    fn close(&mut self, cx: &Context<'_>) -> Result<()> {
        self.inner.close(cx)
    }
}

impl<W: Write<T>, T> Write<Routed> for Observed<W, T> {
    fn write(&mut self, routed: Routed, cx: &Context<'_>) -> Result<()> {
        self.inner.write((self.record)(routed.number), cx).inspect(|()| reach(Moment::Written))
    }

    fn route(routed: &Routed) -> Route {
        let unkeyed = if routed.is_by_input { Route::Input } else { Route::Here };
        routed.key.map_or(unkeyed, Route::Key)
    }
}
