use std::fs;
use std::path::PathBuf;

use dataflow::connector::{Context, Enumerator, Lines, Reader, Result, Source, Splits, Status};
use dataflow_testkit::Guarantee::{AtLeastOnce, ExactlyOnce, LosesRecords};
use dataflow_testkit::{Kit, Report};

use crate::assert_finds;

const FILES: [&str; 3] = ["a", "b", "c"];

#[derive(Clone, Copy, PartialEq)]
enum Quirk {
    None,
    NeverEnds,
    IgnoresPosition,
    SkipsOneOnResuming,
    IgnoresLimit,
    CannotResume,
}

/// The lines of three files, each a split.
struct Files(PathBuf, Quirk);

struct Cursor {
    lines: Vec<String>,
    next: usize,
    quirk: Quirk,
}

impl Source for Files {
    type Reader = Cursor;

    fn enumerator(&mut self) -> Option<Box<dyn Enumerator<usize>>> {
        Some(Box::new(|splits: &mut Splits<usize>, _: &Context<'_>| {
            FILES.into_iter().for_each(|name| splits.add(name));
            Ok(Status::Ended)
        }))
    }

    fn open(&mut self, split: &str, position: Option<usize>, _: &Context<'_>) -> Result<Cursor> {
        let next = match (position, self.1) {
            (None, _) | (_, Quirk::IgnoresPosition) => 0,
            (Some(next), Quirk::SkipsOneOnResuming) => next + 1,
            (Some(_), Quirk::CannotResume) => return Err("cannot seek".into()),
            (Some(next), _) => next,
        };
        let lines = fs::read_to_string(self.0.join(split))?.lines().map(String::from).collect();
        Ok(Cursor { lines, next, quirk: self.1 })
    }
}

impl Reader for Cursor {
    type Batch = Lines;
    type Position = usize;

    fn read(&mut self, batch: &mut Lines, cx: &Context<'_>) -> Result<Status> {
        let limit = if self.quirk == Quirk::IgnoresLimit { usize::MAX } else { cx.limit() };
        for line in self.lines.iter().skip(self.next).take(limit) {
            batch.push(line);
            self.next += 1;
        }
        Ok(match self.quirk {
            _ if self.next < self.lines.len() => Status::More,
            Quirk::NeverEnds => Status::CaughtUp,
            _ => Status::Ended,
        })
    }

    fn position(&self) -> usize {
        self.next
    }
}

fn test(kit: Kit, quirk: Quirk) -> Report {
    kit.source(
        |folder, numbers| {
            for (index, name) in FILES.into_iter().enumerate() {
                let own = numbers.clone().skip(index).step_by(FILES.len());
                fs::write(folder.join(name), own.map(|n| format!("{n}\n")).collect::<String>())?;
            }
            Ok(())
        },
        |folder| Files(folder.to_owned(), quirk),
        |line| line.parse().unwrap(),
    )
}

#[test]
fn a_source_that_resumes_each_split_is_exactly_once() {
    let report = test(Kit::new(), Quirk::None);
    assert_finds(&report, ExactlyOnce);
    assert_eq!(report.kills(), 24);
}

#[test]
fn a_source_need_not_end() {
    assert_finds(&test(Kit::new().kills(4).stops(1), Quirk::NeverEnds), ExactlyOnce);
}

#[test]
fn a_source_that_ignores_its_position_doubles_records() {
    let report = test(Kit::new().kills(4).stops(0), Quirk::IgnoresPosition);
    assert_finds(&report, AtLeastOnce);
    assert!(report.doubled()[0] < 3, "the first record of a split comes again");
}

#[test]
#[should_panic(expected = "expected at least once, found loses records")]
fn a_position_that_is_off_by_one_loses_records_even_in_stops() {
    let report = test(Kit::new().kills(0), Quirk::SkipsOneOnResuming);
    assert_finds(&report, LosesRecords);
    report.assert(AtLeastOnce);
}

#[test]
#[should_panic(expected = "cannot seek")]
fn a_job_that_fails_fails_the_test_with_its_error() {
    let _ = test(Kit::new(), Quirk::CannotResume);
}

#[test]
#[should_panic(expected = "the test proves nothing")]
fn a_source_that_is_never_resumed_gets_no_verdict() {
    let _ = test(Kit::new().kills(1).stops(0), Quirk::IgnoresLimit);
}
