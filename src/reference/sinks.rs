//! What ends a pipeline. Every stream must reach a sink, and a slow one slows the sources.
//!
//! A sink of lines formats each record by `Display`, or else by `Debug`, and writes after each batch.

use std::fmt::Display;
use std::path::Path;

use super::Stream;

dataflow_macros::reference! {
    sinks:

    /// Writes a line for each record to standard output, after the `label` if one is given.
    ///
    /// Lines stay whole. A closed pipe ends the job quietly.
    fn print<T, K>(input: Stream<T, K>, label: impl Display);

    /// Writes a line for each record to standard error, after the `label` if one is given.
    fn eprint<T, K>(input: Stream<T, K>, label: impl Display);

    /// Writes a line for each record to a file.
    ///
    /// The old contents stay until there is a line to write or the job has finished. A file that
    /// the job reads, or that another sink writes, is refused.
    fn write<T, K>(input: Stream<T, K>, path: impl AsRef<Path>);

    /// Writes a line for each record to a TCP server.
    ///
    /// It connects before any input is read, and discards replies. A lost connection fails the job,
    /// and nothing is sent twice.
    fn send_to<T, K, Host>(input: Stream<T, K>, host: Host, port: u16);

    /// Writes a CSV row for each record, which is a struct, map or tuple that is `serde::Serialize`.
    ///
    /// The first record's field names or keys make the header, and each later value goes into the
    /// column with its name. A cell that a spreadsheet would run as a formula gets an apostrophe in
    /// front. The file is treated as by `write`.
    fn write_csv<T, K>(input: Stream<T, K>, path: impl AsRef<Path>);

    /// Writes part files to a folder or an `s3://` URL, from every worker.
    ///
    /// A file appears whole or not at all, and with `#![checkpoint]` each record is in exactly one.
    fn write_files<T, K, SubFolder: Display>(
        input: Stream<T, K>,
        folder: impl AsRef<Path>,
        path: impl FnMut(&T) -> SubFolder,
    );

    /// Runs a PostgreSQL statement for each record, in order, and with `#![checkpoint]` exactly once.
    ///
    /// The closure takes the record, as that of `map` does, and returns the values of `$1`, `$2` and
    /// so on as a tuple. The rows are committed at each checkpoint, or else about once a second.
    fn postgres<T, K, Parameters>(
        input: Stream<T, K>,
        url: impl AsRef<str>,
        statement: impl AsRef<str>,
        parameters: impl FnMut(T) -> Parameters,
    );

    /// Writes a message for each record to a Kafka topic, at least once.
    ///
    /// Text and bytes are written as they are, and anything else as `print` writes it. The job waits
    /// for the brokers to confirm its messages before it commits an offset, before each checkpoint,
    /// and at the end.
    fn kafka_sink<T, K, Key, Payload>(
        input: Stream<T, K>,
        brokers: impl AsRef<str>,
        topic: impl AsRef<str>,
        key: impl FnMut(&T) -> Key,
        payload: impl FnMut(&T) -> Payload,
    );

    /// Hands each record, as it is, to any [`Sink`](crate::connector::Sink), such as one of your own.
    ///
    /// With `#![checkpoint]`, what its writers prepare is committed once a checkpoint holds it.
    fn write_to<T, K, S: crate::connector::Sink>(input: Stream<T, K>, sink: S);

    /// Calls `f` with each record, on the job's thread. If `f` can fail, use `try_for_each`.
    fn for_each<T, K>(input: Stream<T, K>, f: impl FnMut(T));

    /// Calls `f` with each record, on the job's thread. The first `Err` fails the job.
    fn try_for_each<T, K, E: Display>(input: Stream<T, K>, f: impl FnMut(T) -> Result<(), E>);

    /// Gathers the records, in their owned form, into a `Vec` that `run` returns.
    ///
    /// Several give a tuple, in the order in which they are written.
    fn collect<T, K>(input: Stream<T, K>) -> Vec<T>;

    /// Sends each record, in its owned form, to a tokio `mpsc` channel.
    ///
    /// It waits while the channel is full, and fails the job if the receiver is gone.
    fn send<T, K, Sender>(input: Stream<T, K>, sender: Sender);

    /// Feeds each record, in its owned form, to a `futures::Sink`.
    ///
    /// It waits while the sink is not ready, flushes it after each batch, and closes it when its
    /// input ends. The sink's error fails the job.
    fn sink<T, K, Sink>(input: Stream<T, K>, sink: Sink);
}
