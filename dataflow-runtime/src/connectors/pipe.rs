//! Writes to a pipe, a socket or a terminal so that the job can give up on a reader that stalls.
//!
//! Such a descriptor must stay blocking, because other processes share that flag.

use std::fs::{File, OpenOptions};
use std::io::{self, IsTerminal, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::sync::Arc;
use std::time::Duration;

use dataflow_core::Context;
use tokio::net::unix::pipe::Sender;

/// How long a cancelled job waits for a reader, since it still writes what it has emitted.
const PATIENCE: Duration = Duration::from_millis(500);
/// What another thread writes at a time, so that a slow reader is seen to make progress.
const PIECE: usize = 16 * 1024;

pub(super) enum Pipe {
    /// Linux can open a pipe anew, with flags of its own.
    NonBlocking(Sender),
    /// Another thread writes to anything else.
    Blocking(Arc<File>),
}

impl Pipe {
    /// `None` for what never waits for a reader, such as a file.
    pub fn of(output: impl AsFd) -> Option<Self> {
        let file = File::from(output.as_fd().try_clone_to_owned().ok()?);
        let kind = file.metadata().ok()?.file_type();
        let reopen = || {
            let path = format!("/proc/self/fd/{}", file.as_raw_fd());
            let own = OpenOptions::new().write(true).custom_flags(libc::O_NONBLOCK).open(path);
            own.and_then(Sender::from_file).ok()
        };
        match kind.is_fifo().then(reopen).flatten() {
            Some(pipe) => Some(Self::NonBlocking(pipe)),
            None => (kind.is_fifo() || kind.is_socket() || file.is_terminal())
                .then(|| Self::Blocking(Arc::new(file))),
        }
    }

    /// As [`Opened::write`](super::line_sink::Opened::write).
    pub fn write(&self, unwritten: &mut &[u8], cx: &Context<'_>) -> io::Result<()> {
        while !unwritten.is_empty() {
            let written = match self {
                Self::NonBlocking(pipe) => match pipe.try_write(unwritten) {
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => cx
                        .block_on_patiently(PATIENCE, async { pipe.writable().await.map(|()| 0) })
                        .ok(),
                    written => Some(written),
                },
                Self::Blocking(file) => {
                    let piece = unwritten[..unwritten.len().min(PIECE)].to_vec();
                    let file = Arc::clone(file);
                    let write = move || (&*file).write_all(&piece).map(|()| piece.len());
                    cx.block_on_patiently(PATIENCE, async {
                        tokio::task::spawn_blocking(write).await?
                    })
                    .ok()
                }
            };
            let Some(count) = written.transpose()? else { break };
            *unwritten = &unwritten[count..];
        }
        Ok(())
    }
}
