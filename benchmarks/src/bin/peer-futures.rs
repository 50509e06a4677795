//! tokio, `futures::stream::select` and `LinesCodec`. One task, so the worker count is ignored.

use std::future::ready;
use std::io::{BufWriter, Write};
use std::path::Path;

use futures::stream::{self, Stream, StreamExt, select};
use peers::input::BUFFER_BYTES;
use peers::logic::{is_error, keep, mix, number_ranges};
use peers::state::{Sums, Watermark, WindowSum};
use peers::{Tally, Workload};
use tokio::io::AsyncRead;
use tokio::net::TcpStream;
use tokio::runtime::Runtime;
use tokio_util::codec::{FramedRead, LinesCodec};

fn main() {
    let print = |[a, b]: [u16; 2]| runtime().block_on(print(a, b));
    peers::run_or_print(print, |workload, _workers| {
        let runtime = runtime();
        match workload {
            Workload::Grep([a, b]) => runtime.block_on(grep(a, b)),
            Workload::Wordcount([a, b]) => runtime.block_on(wordcount(&a, &b)),
            Workload::Windows([a, b]) => runtime.block_on(windows(&a, &b)),
            Workload::Numbers(n) => runtime.block_on(numbers(n)),
        }
    });
}

fn runtime() -> Runtime {
    tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap()
}

fn lines(reader: impl AsyncRead) -> impl Stream<Item = String> {
    FramedRead::with_capacity(reader, LinesCodec::new(), BUFFER_BYTES)
        .map(|line| line.expect("read a line"))
}

async fn socket_lines(port: u16) -> impl Stream<Item = String> {
    lines(TcpStream::connect(("127.0.0.1", port)).await.expect("connect"))
}

fn file_lines(path: &Path) -> impl Stream<Item = String> {
    lines(tokio::fs::File::from_std(peers::input::open(path)))
}

async fn grep(a: u16, b: u16) -> Tally {
    let union = select(socket_lines(a).await, socket_lines(b).await);
    Tally::of_count(union.filter(|line| ready(is_error(line))).count().await as u64)
}

/// Writes by blocking, which spares tokio's hand-over to another thread.
async fn print(a: u16, b: u16) {
    let mut output = BufWriter::with_capacity(BUFFER_BYTES, peers::unbuffered_stdout());
    let mut union = select(socket_lines(a).await, socket_lines(b).await);
    while let Some(line) = union.next().await {
        output.write_all(line.as_bytes()).expect("write a line");
        output.write_all(b"\n").expect("end a line");
    }
    output.flush().expect("flush the output");
}

async fn wordcount(a: &Path, b: &Path) -> Tally {
    let mut counts = Sums::default();
    let mut union = select(file_lines(a), file_lines(b));
    while let Some(line) = union.next().await {
        counts.count_words(&line);
    }
    counts.tally()
}

async fn windows(a: &Path, b: &Path) -> Tally {
    // `None` marks the end of an input.
    let tagged = |input: usize, path| {
        file_lines(path).map(Some).chain(stream::iter([None])).map(move |line| (input, line))
    };
    let mut job = WindowSum::default();
    let mut union = select(tagged(0, a), tagged(1, b));
    while let Some((input, line)) = union.next().await {
        match line {
            Some(line) => job.push(input, &line),
            None => job.advance(input, Watermark::END),
        }
    }
    job.results
}

async fn numbers(n: u64) -> Tally {
    let [a, b] = number_ranges(n).map(stream::iter);
    let sum = select(a, b)
        .map(mix)
        .filter(|&y| ready(keep(y)))
        .fold(0u64, |sum, y| ready(sum.wrapping_add(y)));
    Tally::of_sum(sum.await)
}
