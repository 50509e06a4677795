//! What the loops share, and the other ends of the jobs' sockets and standard streams.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::PathBuf;
use std::thread;

use anyhow::Result;
use peers::cases::runtime;
use peers::input::{BUFFER_BYTES, Blocks, lines};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::io::AsyncReadExt;
use tokio::sync::mpsc;

pub const CHANNEL_CAPACITY: usize = 1024;

pub fn allow_many_files() -> io::Result<()> {
    let limit = getrlimit(Resource::Nofile);
    Ok(setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit })?)
}

#[inline]
pub fn total(numbers: impl IntoIterator<Item = u64>) -> Result<u64> {
    Ok(numbers.into_iter().fold(0, u64::wrapping_add))
}

#[inline]
pub fn length(text: &str) -> u64 {
    text.len() as u64
}

/// Reads blocks, and borrows each line from its block.
#[inline]
pub fn sum_lines(input: impl Read, mut weigh: impl FnMut(&str) -> Result<u64>) -> Result<u64> {
    let (mut blocks, mut sum) = (Blocks::new(input), 0u64);
    while let Some(block) = blocks.next_block() {
        for line in lines(block) {
            sum = sum.wrapping_add(weigh(line)?);
        }
    }
    Ok(sum)
}

pub fn sum_lengths(input: impl Read) -> Result<u64> {
    sum_lines(input, |line| Ok(length(line)))
}

pub async fn sum_lengths_async(mut socket: tokio::net::TcpStream) -> io::Result<u64> {
    let (mut buffer, mut sum) = (Vec::with_capacity(BUFFER_BYTES), 0);
    while socket.read_buf(&mut buffer).await? > 0 {
        let whole = memchr::memrchr(b'\n', &buffer).map_or(0, |end| end + 1);
        let block = simdutf8::basic::from_utf8(&buffer[..whole]).map_err(io::Error::other)?;
        sum += lines(block).map(length).sum::<u64>();
        buffer.drain(..whole);
    }
    Ok(sum)
}

/// Writes each number on a line.
pub fn write_numbers(output: impl Write, numbers: &[u64]) -> Result<u64> {
    let mut output = BufWriter::with_capacity(BUFFER_BYTES, output);
    numbers.iter().try_for_each(|number| writeln!(output, "{number}"))?;
    output.flush()?;
    Ok(0)
}

pub fn send_all(numbers: &[u64], sender: mpsc::Sender<u64>) -> Result<u64> {
    runtime()?.block_on(async {
        for &number in numbers {
            sender.send(number).await?;
        }
        Ok(0)
    })
}

pub fn receive_all(mut receiver: mpsc::Receiver<u64>) -> Result<u64> {
    runtime()?.block_on(async {
        let mut sum = 0u64;
        while let Some(number) = receiver.recv().await {
            sum = sum.wrapping_add(number);
        }
        Ok(sum)
    })
}

pub fn listener() -> io::Result<(TcpListener, SocketAddr)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    // Room for a thousand clients that connect at once.
    rustix::net::listen(&listener, 4096)?;
    let address = listener.local_addr()?;
    Ok((listener, address))
}

/// Runs `main` while `other` runs on a thread, and adds up their checksums.
pub fn beside(
    other: impl FnOnce() -> Result<u64> + Send + 'static,
    main: impl FnOnce() -> Result<u64>,
) -> Result<u64> {
    let other = thread::spawn(other);
    total([main()?, other.join().expect("the other end has panicked")?])
}

#[derive(Clone, Copy)]
pub enum Standard {
    Input,
    Output,
    Error,
}

impl Standard {
    /// Runs `main` while this stream is the file at `path`.
    pub fn redirected(self, path: PathBuf, main: impl FnOnce() -> Result<u64>) -> Result<u64> {
        let (original, file) = match self {
            Self::Input => (io::stdin().as_fd().try_clone_to_owned()?, File::open(path)?),
            Self::Output => (io::stdout().as_fd().try_clone_to_owned()?, File::create(path)?),
            Self::Error => (io::stderr().as_fd().try_clone_to_owned()?, File::create(path)?),
        };
        self.replace(file.as_fd())?;
        let outcome = main();
        self.replace(original.as_fd())?;
        outcome
    }

    fn replace(self, file: BorrowedFd<'_>) -> rustix::io::Result<()> {
        match self {
            Self::Input => rustix::stdio::dup2_stdin(file),
            Self::Output => rustix::stdio::dup2_stdout(file),
            Self::Error => rustix::stdio::dup2_stderr(file),
        }
    }
}
