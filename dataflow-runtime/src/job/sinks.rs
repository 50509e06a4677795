//! Adds the built-in sinks to a plan, and declares those whose records need more than `write_to`.

use std::fmt::Display;
use std::path::Path;

use dataflow_core::BoxError;

use super::plan::{Node, Plan};
use crate::connectors::{
    Channel, FuturesSink, Host, KeepError, LineOutput, LineWriter, Link, NEGATIVE_RETRIES,
    OpenFile, OpenStandard, OutputFile, Sender, Server, Standard,
};
use crate::operators::setup::LineSink;
use crate::protocol::{Choice, ErrorSource, Flow, Output, Step, Stream, WriterKey};

fn lines<W>(writer: WriterKey<W>) -> LineSink<W> {
    LineSink { writer, prefix: String::new() }
}

/// Sinks on the same standard stream share a writer, so their lines keep their order.
fn standard(
    plan: &mut Plan<'_>,
    node: Node,
    stream: Standard,
) -> LineSink<LineWriter<OpenStandard>> {
    let place = (stream, plan.draft.graph.nodes[node.0].behavior.stage);
    let known = plan.standard_streams.get(&place).copied();
    let writer = known.unwrap_or_else(|| plan.write_to(node, LineOutput(stream)));
    plan.standard_streams.insert(place, writer);
    lines(writer)
}

impl<'a> Plan<'a> {
    /// Lines to standard output.
    pub fn print(&mut self, node: Node) -> LineSink<LineWriter<OpenStandard>> {
        standard(self, node, Standard::Output)
    }

    /// Lines to standard error.
    pub fn eprint(&mut self, node: Node) -> LineSink<LineWriter<OpenStandard>> {
        standard(self, node, Standard::Error)
    }

    /// Lines to a file.
    pub fn write(
        &mut self,
        node: Node,
        path: &(impl AsRef<Path> + ?Sized),
        append: bool,
    ) -> LineSink<LineWriter<OpenFile>> {
        lines(self.write_to(node, LineOutput(OutputFile::new(path.as_ref(), append))))
    }

    /// Lines to a TCP server.
    pub fn send_to(
        &mut self,
        node: Node,
        host: &(impl Host + ?Sized),
        port: u16,
        retries: impl TryInto<u64>,
    ) -> LineSink<LineWriter<Link>> {
        let retries = retries.try_into().unwrap_or_else(|_| {
            self.at(node).refuse(NEGATIVE_RETRIES);
            0
        });
        lines(self.write_to(node, LineOutput(Server::new(host, port, retries))))
    }

    /// Records to a tokio channel.
    pub fn send<S: Send + 'a>(&mut self, node: Node, sender: S) -> WriterKey<Channel<S>> {
        self.write_to(node, Channel(Some(sender)))
    }

    /// Records to a `futures::Sink`.
    pub fn feed_sink<S: Send + 'a>(&mut self, node: Node, sink: S) -> WriterKey<FuturesSink<S>> {
        self.write_to(node, FuturesSink::new(sink))
    }
}

struct Kept<W>(W);

impl<E, W: ErrorSource<E>> KeepError<E> for Kept<W> {
    fn keep(error: E) -> Option<BoxError> {
        W::source(error)
    }
}

impl<T, K> Stream<T, K> {
    /// Declares `send`.
    #[inline(always)]
    pub fn send<'b, O, S: Sender<O>, F: Fn(T) -> O>(
        self,
        step: Step<'b>,
        writer: &'b mut WriterKey<Channel<S>>,
        own: F,
    ) -> impl FnMut(T) -> Flow {
        self.write_owned(step, writer, own)
    }

    /// Declares `sink`.
    #[inline(always)]
    pub fn sink<
        'b,
        O,
        S: futures_sink::Sink<O, Error: Display>,
        F: Fn(T) -> O,
        W: ErrorSource<S::Error>,
    >(
        self,
        step: Step<'b>,
        writer: &'b mut WriterKey<FuturesSink<S>>,
        own: F,
        _: Choice<S::Error, W>,
    ) -> impl FnMut(T) -> Flow {
        step.takes::<T>();
        let output = Output::new(step, writer);
        output.inspect(FuturesSink::declare::<O, Kept<W>>);
        #[inline(always)]
        move |record| output.with(|sink, cx| sink.send::<O, Kept<W>>(own(record), cx))
    }
}
