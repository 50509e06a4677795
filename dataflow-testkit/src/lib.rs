//! Takes a source or a sink of `dataflow!` through kills, stops and changes of worker count, and
//! says which [`Guarantee`] it keeps.
//!
//! The records are numbered from 0. The kit runs a job with checkpoints again and again, each time
//! in a process of its own, and at the end counts how often each number has arrived.
//!
//! ```
//! use std::{fs::File, io::Write as _};
//! use dataflow::connector::{Context, Result, Sink, Write, Writer};
//! use dataflow_testkit::{Guarantee, Kit};
//!
//! /// Appends each record to a file at once, so a restart repeats some.
//! struct Log(std::path::PathBuf);
//! struct Appender(File);
//!
//! impl Sink for Log {
//!     type Writer = Appender;
//!     fn open(&mut self, _: &Context<'_>) -> Result<Appender> {
//!         Ok(Appender(File::options().create(true).append(true).open(&self.0)?))
//!     }
//! }
//! impl Writer for Appender {
//!     type Prepared = ();
//!     fn prepare(&mut self, _: &Context<'_>) -> Result<()> {
//!         Ok(self.0.sync_data()?)
//!     }
//! }
//! impl Write<String> for Appender {
//!     fn write(&mut self, line: String, _: &Context<'_>) -> Result<()> {
//!         Ok(self.0.write_all(line.as_bytes())?)
//!     }
//! }
//!
//! let report = Kit::new().kills(8).sink(
//!     |folder| Log(folder.join("log")),
//!     |number| format!("{number:07}\n"),
//!     |folder| {
//!         let log = std::fs::read_to_string(folder.join("log"))?;
//!         log.lines().map(|line| Ok(line.parse()?)).collect()
//!     },
//! );
//! report.assert(Guarantee::AtLeastOnce);
//! ```
//!
//! Those processes are the test itself, started again. So a test calls the kit once, from its own
//! thread, and whatever it does before that call is done again in each of them.
//!
//! A kill leaves the system's file cache intact, so the kit does not find a missing `fsync`.

mod child;
mod parent;
mod plan;
mod report;
mod sink;
mod source;

pub use report::{Guarantee, Report};
pub use source::Record;

/// The settings of a test. [`source`](Self::source) or [`sink`](Self::sink) runs it.
///
/// Both panic if the job fails or hangs, or if the kills could not fall while it was in progress.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Kit {
    kills: usize,
    stops: usize,
    records: Option<u64>,
    seed: u64,
}

impl Kit {
    /// 24 kills and 4 stops, each run on 1 to 4 workers.
    pub fn new() -> Self {
        Self { kills: 24, stops: 4, records: None, seed: 0 }
    }

    /// How often the job's process is killed, with SIGKILL on Unix.
    pub fn kills(self, kills: usize) -> Self {
        Self { kills, ..self }
    }

    /// How often the job is stopped gracefully.
    pub fn stops(self, stops: usize) -> Self {
        Self { stops, ..self }
    }

    /// How many records there are: by default 400 for each run. A source that reads more than
    /// `Context::limit` at once needs several of its batches for each run.
    pub fn records(self, records: u64) -> Self {
        Self { records: Some(records), ..self }
    }

    /// Chooses the order of the kills and stops, their moments, and the numbers of workers.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }
}

impl Default for Kit {
    fn default() -> Self {
        Self::new()
    }
}
