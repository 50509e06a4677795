//! What starts a pipeline. A job opens nothing until it runs, and reads only as fast as its slowest
//! sink takes records.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use super::{Receiver, Stream, Yields};
use crate::connector::{Batch, Reader, Source};
use crate::wiring::futures_core;

dataflow_macros::reference! {
    sources:

    /// Yields the lines that a TCP server sends, until it closes the connection.
    ///
    /// The job fails at once if it cannot connect or loses the connection, unless it says `retries`.
    fn socket<'batch, Host>(host: Host, port: u16) -> Stream<&'batch str>;

    /// Yields the lines of every TCP client that connects, until the job is stopped.
    ///
    /// `address` is text such as `"127.0.0.1:9000"`, a `SocketAddr`, a `(host, port)` pair or a bound
    /// `std::net::TcpListener`. Each client is an input of its own, with its own order and
    /// watermark. One that sends a bad line is closed, and the job goes on. There is no
    /// authentication and no encryption.
    fn listen<'batch, Address>(address: Address) -> Stream<&'batch str>;

    /// Yields the lines of standard input, until it closes.
    fn stdin<'batch>() -> Stream<&'batch str>;

    /// Yields the lines of a file, up to its end, or with `follow = true` as it grows.
    ///
    /// A line ends at LF or CRLF. Empty lines are kept, and so is a last line with no line break.
    fn file<'batch>(path: impl AsRef<Path>) -> Stream<&'batch str>;

    /// Yields the lines of every file that a glob or a folder names, such as `"logs/*.log"`.
    ///
    /// Each file keeps its order and has its own watermark. In a cluster, the files are dealt out
    /// among the processes. It is an error if there are none, unless it says `watch = true`.
    fn files<'batch>(pattern: impl AsRef<Path>) -> Stream<&'batch str>;

    /// Yields the lines of any `io::Read`, which is read on another thread.
    ///
    /// `name` stands for it in errors and metrics.
    fn reader<'batch>(name: impl AsRef<str>, reader: impl Read + Send + 'static) -> Stream<&'batch str>;

    /// Yields the rows of a CSV file, or of all that a glob or a folder names, as `Row`, which is
    /// `serde::Deserialize` and may borrow.
    ///
    /// A struct's fields are matched to the header's names in any case, spacing or punctuation, and
    /// other columns are ignored. A tuple or a `Vec` takes the cells in order, and expects no header.
    /// The file shows whether its delimiter is a comma, semicolon, tab or bar.
    fn csv<Row>(path: impl AsRef<Path>) -> Stream<Row>;

    /// Yields the values of a JSON file, or of all that a glob or a folder names.
    ///
    /// They may stand one on a line, be pretty-printed, or be the elements of one array, and are read
    /// one at a time. `Event` is `serde::Deserialize`, and may borrow.
    fn json_file<Event>(pattern: impl AsRef<Path>) -> Stream<Event>;

    /// Yields the rows of the Parquet files that a path, a glob, a folder or an `s3://` pattern names.
    ///
    /// `Row` is `serde::Deserialize`, and only its columns are read. Each file keeps its order and
    /// has its own watermark.
    fn parquet<Row>(pattern: impl AsRef<Path>) -> Stream<Row>;

    /// Yields its arguments, in order. `elements::<T>(…)` states their type.
    fn elements<T, const N: usize>(values: [T; N]) -> Stream<T>;

    /// Yields the items of an iterator or a collection.
    ///
    /// It runs on the job's thread, so an iterator that blocks holds up the other inputs, and no
    /// window closes meanwhile.
    fn iter<I: IntoIterator>(items: I) -> Stream<I::Item>;

    /// Yields the items of a `futures::Stream`, until it ends.
    fn stream<S: futures_core::Stream>(stream: S) -> Stream<S::Item>;

    /// Yields the items of a tokio `mpsc` receiver, until every sender is gone.
    ///
    /// When the job is stopped, it closes the channel and yields what that still holds.
    fn channel<T>(receiver: impl Receiver<T>) -> Stream<T>;

    /// Yields 0 at once, and then the next number after each `period`, until the job is stopped.
    fn interval(period: Duration) -> Stream<u64>;

    /// Yields the messages of every partition of a Kafka topic, until the job is stopped.
    ///
    /// `brokers` is a list such as `"a:9092,b:9092"`. Records are the payloads as `&str`, unless
    /// `yields` says otherwise. Each partition keeps its order and has its own watermark. An offset
    /// is committed only when the records before it have reached every sink, or are in a checkpoint.
    fn kafka<'batch, Y: Yields>(
        brokers: impl AsRef<str>,
        topic: impl AsRef<str>,
        yields: Y,
    ) -> Stream<Y::Record<'batch>>;

    /// Yields the records of any [`Source`], such as one of your own.
    ///
    /// Each of its splits keeps its order, has its own watermark, and goes on from its position
    /// after a checkpoint.
    fn read_from<'batch, S: Source>(
        source: S,
    ) -> Stream<<<S::Reader as Reader>::Batch as Batch>::Record<'batch>>;
}
