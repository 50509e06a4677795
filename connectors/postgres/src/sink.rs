//! The sink and its writer, which share one session.

use std::mem;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use dataflow_core::{Context, Error, ErrorKind, Result, Sink, Transaction, Write, Writer};

use crate::address::Address;
use crate::parameters::Parameters;
use crate::rows::Rows;
use crate::session::{Session, lock};

/// A chunk is sent once it has so many rows, or so many bytes.
const CHUNK_ROWS: usize = 1024;
const CHUNK_BYTES: usize = 1 << 20;
/// How many chunks gather while a commit is under way, before the writer slows down.
const BACKLOG: usize = 64;

/// Runs `statement` for each row of parameters, on the server that `url` names.
pub fn postgres(
    url: &(impl AsRef<str> + ?Sized),
    statement: &(impl AsRef<str> + ?Sized),
) -> PostgresSink {
    PostgresSink(Address::parse(url.as_ref()).map(|address| Shared {
        name: format!("the database `{}`", address.database()),
        session: Session::new(address, statement.as_ref().to_owned()),
        uncommitted: Arc::default(),
    }))
}

pub struct PostgresSink(Result<Shared, &'static str>);

#[derive(Clone)]
struct Shared {
    name: String,
    session: Arc<Mutex<Session>>,
    /// How many transactions are prepared. Later rows must wait for them, to run in order.
    uncommitted: Arc<AtomicUsize>,
}

impl PostgresSink {
    fn shared(&self) -> Result<&Shared> {
        Ok(self.0.as_ref().map_err(|cause| Error::new(ErrorKind::Config, cause))?)
    }
}

impl Sink for PostgresSink {
    type Writer = RowWriter;

    const SPAWNS: bool = false;

    fn open(&mut self, cx: &Context<'_>) -> Result<RowWriter> {
        let shared = self.shared()?.clone();
        lock(&shared.session).open(cx)?;
        Ok(RowWriter { shared, rows: Rows::default(), chunk: Vec::new(), in_chunk: 0 })
    }

    fn commit(&mut self, id: Transaction, rows: Rows, cx: &Context<'_>) -> Result<()> {
        let Shared { session, uncommitted, .. } = self.shared()?;
        if !rows.chunks.is_empty() {
            lock(session).commit(id, &rows, cx)?;
            // What `recover` commits was prepared by an earlier run.
            uncommitted.update(SeqCst, SeqCst, |count| count.saturating_sub(1));
        }
        Ok(())
    }

    fn name(&self) -> Option<String> {
        Some(self.0.as_ref().ok()?.name.clone())
    }

    fn validate(&self) -> Result<()> {
        self.shared().map(drop)
    }
}

pub struct RowWriter {
    shared: Shared,
    /// Those since the last `prepare`, but for the ones in `chunk`.
    rows: Rows,
    chunk: Vec<u8>,
    in_chunk: usize,
}

impl RowWriter {
    /// Returns whether the rows have gone to the server, and need not wait for another transaction.
    fn send(&mut self, are_all: bool, cx: &Context<'_>) -> Result<bool> {
        if mem::take(&mut self.in_chunk) > 0 {
            self.rows.chunks.push(mem::take(&mut self.chunk).into());
        }
        if self.shared.uncommitted.load(SeqCst) > 0 || self.rows.chunks.is_empty() {
            return Ok(false);
        }
        lock(&self.shared.session).run_ahead(&self.rows, are_all, cx)
    }
}

impl<P: Parameters> Write<P> for RowWriter {
    fn write(&mut self, row: P, cx: &Context<'_>) -> Result<()> {
        row.write_row(&mut self.chunk);
        (self.rows.width, self.in_chunk) = (P::COUNT, self.in_chunk + 1);
        let is_full = self.in_chunk >= CHUNK_ROWS || self.chunk.len() >= CHUNK_BYTES;
        if is_full && !self.send(false, cx)? && self.rows.chunks.len() > BACKLOG {
            // It cannot wait for the commit itself, since that may need this worker to go on.
            let pause =
                Duration::from_millis(self.rows.chunks.len() as u64).min(Duration::from_secs(1));
            cx.block_on(async { tokio::time::sleep(pause).await })?;
        }
        Ok(())
    }
}

impl Writer for RowWriter {
    type Prepared = Rows;

    fn prepare(&mut self, cx: &Context<'_>) -> Result<Rows> {
        self.send(true, cx)?;
        self.shared.uncommitted.fetch_add((!self.rows.chunks.is_empty()).into(), SeqCst);
        Ok(mem::take(&mut self.rows))
    }
}
