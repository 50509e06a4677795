//! An error from any call to a connector fails the job, which names the connector and keeps the cause.

use std::error::Error as _;
use std::io;

use dataflow::connector::{
    Context, Reader, Result, Sink, Source, Split, Status, Transaction, Values, Write, Writer,
};
use dataflow::{ErrorKind, dataflow};

use crate::support::{assert_mentions, output};

/// A source of one record, or a sink. It fails in the method with this name.
#[derive(Clone, Copy)]
struct Faulty<const BLOCKS: bool = true>(&'static str);

impl<const BLOCKS: bool> Faulty<BLOCKS> {
    fn call(self, method: &str) -> Result<Self> {
        assert!(self.0.strip_prefix("panic in ") != Some(method), "out of order");
        if self.0 == method {
            return Err(io::Error::other(format!("{method} is out of order")).into());
        }
        Ok(self)
    }
}

impl<const BLOCKS: bool> Source for Faulty<BLOCKS> {
    type Reader = Self;

    const BLOCKS: bool = BLOCKS;

    fn name(&self) -> Option<String> {
        Some("the queue".to_owned())
    }

    fn validate(&self) -> Result<()> {
        self.call("validate").map(drop)
    }

    fn open(&mut self, _: &str, _: Option<u8>, _: &Context<'_>) -> Result<Self> {
        self.call("open")
    }

    fn acknowledge(&mut self, _: &[Split<u8>], _: &Context<'_>) -> Result<()> {
        self.call("acknowledge").map(drop)
    }
}

impl<const BLOCKS: bool> Reader for Faulty<BLOCKS> {
    type Batch = Values<u8>;
    type Position = u8;

    fn read(&mut self, batch: &mut Values<u8>, _: &Context<'_>) -> Result<Status> {
        batch.push(7);
        self.call("read").map(|_| Status::Ended)
    }

    fn position(&self) -> u8 {
        0
    }
}

impl Sink for Faulty {
    type Writer = Self;

    fn name(&self) -> Option<String> {
        Some("the table".to_owned())
    }

    fn open(&mut self, _: &Context<'_>) -> Result<Self> {
        self.call("open")
    }

    fn commit(&mut self, _: Transaction, (): (), _: &Context<'_>) -> Result<()> {
        self.call("commit").map(drop)
    }
}

impl Writer for Faulty {
    type Prepared = ();

    fn prepare(&mut self, _: &Context<'_>) -> Result<()> {
        self.call("prepare").map(drop)
    }

    fn flush(&mut self, _: &Context<'_>) -> Result<()> {
        self.call("flush").map(drop)
    }

    fn close(&mut self, _: &Context<'_>) -> Result<()> {
        self.call("close").map(drop)
    }
}

impl Write<u8> for Faulty {
    fn write(&mut self, _: u8, _: &Context<'_>) -> Result<()> {
        self.call("write").map(drop)
    }
}

#[track_caller]
fn assert_failed_in(method: &str, outcome: dataflow::Result<()>, words: [&str; 2]) {
    let error = outcome.expect_err(method);
    assert_mentions(&error, &[words[0], words[1], &format!("{method} is out of order")]);
    assert_eq!(error.kind(), ErrorKind::Io, "{error}");
    assert!(error.source().is_some_and(|cause| cause.is::<io::Error>()), "{error}");
}

fn source_fails<const BLOCKS: bool>() {
    let run = |method| {
        let (sender, mut seen) = output();
        let source = Faulty::<BLOCKS>(method);
        (dataflow! { read_from(source) -> send(sender) }.run(), seen.rest())
    };
    for (method, delivered) in [("open", &[][..]), ("read", &[7]), ("acknowledge", &[7])] {
        let (outcome, seen) = run(method);
        assert_failed_in(method, outcome, ["the queue: ", "in `read_from(source)`"]);
        assert_eq!(seen, delivered, "{method}");
    }
    assert_eq!(run("validate").0.unwrap_err().kind(), ErrorKind::Config);
    assert_eq!(run("panic in read").0.unwrap_err().kind(), ErrorKind::Panic);
}

#[test]
fn a_blocking_source_fails() {
    source_fails::<true>();
}

#[test]
fn a_polled_source_fails() {
    source_fails::<false>();
}

fn sink_fails(run: impl Fn(Faulty) -> dataflow::Result<()>) {
    for method in ["open", "write", "flush", "prepare", "commit", "close"] {
        let words = ["cannot write to the table: ", "in `write_to(sink)`"];
        assert_failed_in(method, run(Faulty(method)), words);
    }
    for fault in ["panic in write", "panic in commit"] {
        assert_eq!(run(Faulty(fault)).unwrap_err().kind(), ErrorKind::Panic, "{fault}");
    }
}

#[test]
fn a_sink_fails() {
    sink_fails(|sink| dataflow! { elements(1_u8) -> write_to(sink) }.run());
}

#[cfg(all(feature = "checkpoint", feature = "parallel"))]
#[test]
fn a_sink_fails_in_a_parallel_job_with_checkpoints() {
    sink_fails(|sink| {
        let folder = tempfile::tempdir().unwrap();
        dataflow! {
            #![parallel(2)]
            #![checkpoint(folder.path())]
            iter(0..9_u8) -> write_to(sink)
        }
        .run()
    });
}
