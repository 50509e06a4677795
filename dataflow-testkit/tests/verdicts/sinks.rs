use std::fs::{self, File};
use std::io::Write as _;
use std::path::{Path, PathBuf};

use dataflow::connector::{Context, Result, Route, Sink, Transaction, Write, Writer};
use dataflow_testkit::Guarantee::{AtLeastOnce, ExactlyOnce, LosesRecords};
use dataflow_testkit::{Kit, Report};

use crate::assert_finds;

#[derive(Clone, Copy, PartialEq)]
enum Quirk {
    None,
    WritesAtOnce,
    CommitsTwice,
    DoesNotRecover,
    KeepsRecordsInMemory,
}

/// A folder of files of numbers, written from every worker.
struct Parts(PathBuf, Quirk);

struct Part {
    folder: PathBuf,
    quirk: Quirk,
    bytes: Vec<u8>,
}

/// Has no serde, which the kit must not ask for.
struct Number(u64);

fn append(folder: &Path, bytes: &[u8]) -> Result<()> {
    Ok(File::options().create(true).append(true).open(folder.join("log"))?.write_all(bytes)?)
}

impl Sink for Parts {
    type Writer = Part;

    const IS_PARALLEL: bool = true;

    fn open(&mut self, _: &Context<'_>) -> Result<Part> {
        Ok(Part { folder: self.0.clone(), quirk: self.1, bytes: Vec::new() })
    }

    fn commit(&mut self, id: Transaction, bytes: Vec<u8>, _: &Context<'_>) -> Result<()> {
        if self.1 == Quirk::CommitsTwice {
            return append(&self.0, &bytes);
        }
        Ok(fs::write(self.0.join(id.to_string()), bytes)?)
    }

    fn recover(&mut self, saved: Vec<(Transaction, Vec<u8>)>, cx: &Context<'_>) -> Result<()> {
        if self.1 == Quirk::DoesNotRecover {
            return Ok(());
        }
        saved.into_iter().try_for_each(|(id, bytes)| self.commit(id, bytes, cx))
    }
}

impl Writer for Part {
    type Prepared = Vec<u8>;

    fn prepare(&mut self, _: &Context<'_>) -> Result<Vec<u8>> {
        let keeps = self.quirk == Quirk::KeepsRecordsInMemory;
        Ok(if keeps { Vec::new() } else { std::mem::take(&mut self.bytes) })
    }

    fn close(&mut self, _: &Context<'_>) -> Result<()> {
        append(&self.folder, &self.bytes)
    }
}

impl Write<Number> for Part {
    fn write(&mut self, Number(number): Number, _: &Context<'_>) -> Result<()> {
        if self.quirk == Quirk::WritesAtOnce {
            return append(&self.folder, &number.to_le_bytes());
        }
        self.bytes.extend(number.to_le_bytes());
        Ok(())
    }

    fn route(number: &Number) -> Route {
        Route::Key(number.0)
    }
}

fn test(kit: Kit, quirk: Quirk) -> Report {
    let read_back = |folder: &Path| {
        let mut numbers = Vec::new();
        for file in fs::read_dir(folder)? {
            let bytes = fs::read(file?.path())?;
            numbers.extend(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes));
        }
        Ok(numbers)
    };
    kit.sink(|folder| Parts(folder.to_owned(), quirk), Number, read_back)
}

#[test]
fn a_sink_that_commits_each_transaction_once_is_exactly_once() {
    let report = test(Kit::new(), Quirk::None);
    assert_finds(&report, ExactlyOnce);
    assert_eq!(report.kills(), 24);
}

#[test]
fn a_sink_that_writes_at_once_is_at_least_once() {
    assert_finds(&test(Kit::new().kills(8).stops(1), Quirk::WritesAtOnce), AtLeastOnce);
}

#[test]
fn a_commit_that_is_not_idempotent_doubles_records() {
    assert_finds(&test(Kit::new().kills(8).stops(1), Quirk::CommitsTwice), AtLeastOnce);
}

/// Only a kill between a checkpoint and its commit shows this fault.
#[test]
fn a_sink_that_does_not_commit_after_a_restart_loses_records() {
    assert_finds(&test(Kit::new().stops(0), Quirk::DoesNotRecover), LosesRecords);
}

#[test]
fn a_sink_that_prepares_nothing_loses_records_in_kills() {
    let report = test(Kit::new().kills(8).stops(0), Quirk::KeepsRecordsInMemory);
    assert_finds(&report, LosesRecords);
    let line = format!("\n  {} lost: 0-", report.lost().len());
    assert!(report.to_string().contains(&line));
}

#[test]
#[should_panic(expected = "a test can call the kit once")]
fn stops_alone_lose_nothing_and_a_second_call_is_refused() {
    let kit = Kit::new().kills(0).stops(2);
    assert_finds(&test(kit, Quirk::KeepsRecordsInMemory), ExactlyOnce);
    let _ = test(kit, Quirk::None);
}
