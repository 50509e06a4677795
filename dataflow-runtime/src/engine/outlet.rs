//! Buffers the lines of a sink, so that a batch costs one write.

use std::io;
use std::path::Path;

use super::Worker;
use crate::wiring::{Flow, Halt};
use crate::{Activity, Error};

/// Where an outlet's lines go.
pub(crate) trait Destination: Send {
    /// How messages refer to it.
    fn name(&self) -> String;

    /// The file it writes, which the job must not also read.
    fn path(&self) -> Option<&Path> {
        None
    }

    /// Whether it is standard output or error, whose reader may leave at any time.
    fn is_standard(&self) -> bool {
        false
    }

    /// Has a file keep so many of its bytes, which an earlier run wrote.
    #[cfg(feature = "checkpoint")]
    fn keep(&mut self, _length: u64) {}

    /// For a regular file that the job has written to or finished: its length, and a handle by
    /// which to sync it.
    #[cfg(feature = "checkpoint")]
    fn written(&mut self, _is_finished: bool) -> io::Result<Option<(u64, std::fs::File)>> {
        Ok(None)
    }

    /// Called before any input is read. It fails with `Interrupted` if the job gives up waiting.
    fn open(&mut self, _worker: &Worker) -> io::Result<()> {
        Ok(())
    }

    /// Writes whole lines, and blocks until they are taken. What it leaves in `unwritten`, the job
    /// has given up on.
    fn write(&mut self, unwritten: &mut &[u8], worker: &Worker) -> io::Result<()>;

    /// Takes a message, and blocks while too many are on their way.
    #[cfg(feature = "kafka")]
    fn send(
        &mut self,
        _key: Option<&[u8]>,
        _payload: Option<&[u8]>,
        _worker: &Worker,
    ) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Fails if something that it has taken has since been lost.
    fn check(&self) -> io::Result<()> {
        Ok(())
    }

    /// Blocks until all that it has taken has arrived, if a write does not.
    fn confirm(&mut self, _worker: &Worker) -> io::Result<()> {
        Ok(())
    }

    /// Called when the job has ended without an error. Unless it `is_finished`, it has been
    /// cancelled, or is to be resumed.
    fn close(&mut self, _is_finished: bool, _worker: &Worker) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) struct Outlet {
    pub node: usize,
    pub destination: Box<dyn Destination>,
    buffer: String,
    /// Where the last whole line ends. More follows only if formatting a record has failed.
    whole: usize,
    /// In a cluster, only the first process opens its outlets.
    is_open: bool,
}

/// The size of a pipe's buffer on Linux.
const FLUSH_AT: usize = 64 * 1024;

impl Outlet {
    pub fn new(node: usize, destination: Box<dyn Destination>) -> Self {
        Self { node, destination, buffer: String::new(), whole: 0, is_open: false }
    }

    pub fn shares_with(&self, other: &dyn Destination) -> bool {
        let own = &self.destination;
        own.is_standard() && other.is_standard() && own.name() == other.name()
    }

    /// Where the next line is to be written.
    #[inline(always)]
    pub fn line(&mut self) -> &mut String {
        &mut self.buffer
    }

    #[inline(always)]
    pub fn end_line(&mut self, worker: &Worker) -> Flow {
        self.buffer.push('\n');
        self.whole = self.buffer.len();
        if self.whole >= FLUSH_AT { self.flush(worker) } else { Ok(()) }
    }

    pub fn open(&mut self, worker: &Worker) -> Flow {
        let opened =
            worker.sheet.during(Activity::Blocked(self.node), || self.destination.open(worker));
        self.is_open = opened.is_ok();
        if opened.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::Interrupted) {
            let name = self.destination.name();
            return Err(worker.give_up(self.node, format_args!("nothing was written to {name}")));
        }
        self.report(opened, worker)
    }

    #[inline(never)]
    pub fn flush(&mut self, worker: &Worker) -> Flow {
        if self.whole == 0 {
            return self.report(self.destination.check(), worker);
        }
        let mut unwritten = &self.buffer.as_bytes()[..self.whole];
        let write = || self.destination.write(&mut unwritten, worker);
        let written = worker.sheet.during(Activity::Blocked(self.node), write);
        let lines_left = memchr::memchr_iter(b'\n', unwritten).count();
        self.whole = 0;
        self.buffer.clear();
        self.buffer.shrink_to(4 * FLUSH_AT);
        self.report(written, worker)?;
        if lines_left == 0 {
            return Ok(());
        }
        let name = self.destination.name();
        let undelivered =
            format_args!("{lines_left} lines, and all after them, were not written to {name}");
        Err(worker.give_up(self.node, undelivered))
    }

    #[cfg(feature = "kafka")]
    pub fn send(&mut self, key: Option<&[u8]>, payload: Option<&[u8]>, worker: &Worker) -> Flow {
        let sent = self.destination.send(key, payload, worker);
        self.report(sent, worker)
    }

    pub fn confirm(&mut self, worker: &Worker) -> Flow {
        let confirmed =
            worker.sheet.during(Activity::Blocked(self.node), || self.destination.confirm(worker));
        self.report(confirmed, worker)
    }

    pub fn close(&mut self, is_finished: bool, worker: &Worker) -> Flow {
        if !self.is_open {
            return Ok(());
        }
        let closed = worker
            .sheet
            .during(Activity::Blocked(self.node), || self.destination.close(is_finished, worker));
        self.report(closed, worker)
    }

    #[cfg(feature = "checkpoint")]
    pub fn written(
        &mut self,
        is_finished: bool,
        worker: &Worker,
    ) -> Flow<Option<(u64, std::fs::File)>> {
        let written = self.destination.written(is_finished);
        self.report(written, worker)
    }

    fn report<T>(&self, result: io::Result<T>, worker: &Worker) -> Flow<T> {
        result.map_err(|error| {
            if error.kind() == io::ErrorKind::BrokenPipe && self.destination.is_standard() {
                return Halt::Job;
            }
            let name = self.destination.name();
            worker.fail_openly(self.node, Error::io(format_args!("cannot write to {name}"), error))
        })
    }
}
