//! An error's kind and source, and the closures that may fail.

use std::error::Error as _;
use std::num::ParseIntError;
use std::{fmt, io};

use dataflow::{Error, ErrorKind, dataflow};

use crate::support::{HOST, assert_fails, reserved_port};

#[derive(Debug, PartialEq)]
struct Refused(u32);

impl fmt::Display for Refused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is refused", self.0)
    }
}

impl std::error::Error for Refused {}

fn check(n: u32) -> Result<(), Refused> {
    if n < 2 { Ok(()) } else { Err(Refused(n)) }
}

#[track_caller]
fn source_of<E: std::error::Error + 'static>(error: &Error, kind: ErrorKind) -> &E {
    assert_eq!(error.kind(), kind, "{error}");
    error.source().unwrap().downcast_ref().unwrap()
}

#[test]
fn an_input_or_output_gives_its_io_error() {
    let (_reserved, port) = reserved_port();
    for (job, kind) in [
        (dataflow! { file("no/such/file") -> print }, io::ErrorKind::NotFound),
        (dataflow! { elements(1) -> write("no/such/file") }, io::ErrorKind::NotFound),
        (dataflow! { socket(HOST, port) -> print }, io::ErrorKind::ConnectionRefused),
        (dataflow! { elements(1) -> send_to(HOST, port) }, io::ErrorKind::ConnectionRefused),
    ] {
        assert_eq!(source_of::<io::Error>(&job.run().unwrap_err(), ErrorKind::Io).kind(), kind);
    }
}

#[test]
fn other_failures_have_their_kinds() {
    let none = 0;
    for (job, kind) in [
        (
            dataflow! { elements("1") -> fields::<(u8, u8)>(b',') -> for_each(drop) },
            ErrorKind::BadRecord,
        ),
        (dataflow! { elements(1) -> for_each(|_| panic!("no")) }, ErrorKind::Panic),
        (dataflow! { elements(1) -> window(count(none)) -> count -> print }, ErrorKind::Config),
        (dataflow! { elements(255u8, 1) -> sum(|n| *n) -> for_each(drop) }, ErrorKind::Limit),
    ] {
        let error = job.run().unwrap_err();
        assert_eq!((error.kind(), error.source().is_some()), (kind, false), "{error}");
    }
}

#[test]
fn try_for_each_ends_the_job_at_the_first_error() {
    let mut seen = Vec::new();
    let job = dataflow! { iter(0..9) -> inspect(|n| seen.push(*n)) -> try_for_each(check) };
    let error = job.run().unwrap_err();
    assert_eq!(source_of::<Refused>(&error, ErrorKind::User), &Refused(2));
    assert_fails::<()>(Err(error), &["2 is refused", "in `try_for_each(check)`"]);
    assert_eq!(seen, [0, 1, 2]);
}

#[test]
fn an_error_that_nothing_names_is_inferred_and_kept() {
    let jobs = [
        dataflow! {
            elements("1", "2") -> try_map(|text| Ok(check(text.parse()?)?)) -> for_each(drop)
        },
        dataflow! { elements("1", "2") -> try_for_each(|text| Ok(check(text.parse()?)?)) },
    ];
    for (job, kind) in jobs.into_iter().zip([ErrorKind::BadRecord, ErrorKind::User]) {
        assert_eq!(source_of::<Refused>(&job.run().unwrap_err(), kind), &Refused(2));
    }
}

#[test]
fn a_conversion_gives_its_own_error_and_no_earlier_one() {
    let job = dataflow! { elements("x") -> parse::<u8> -> collect };
    source_of::<ParseIntError>(&job.run().unwrap_err(), ErrorKind::BadRecord);
    let job = dataflow! {
        let numbers: u8 = elements("x") -> try_map(|text| text.parse());
        numbers -> print
    };
    source_of::<ParseIntError>(&job.run().unwrap_err(), ErrorKind::BadRecord);

    let job = dataflow! {
        iter(["x"; 99]) | iter(["1"; 99])
            -> try_map(|text| text.parse::<u8>().map(|_| text), errors = drop)
            -> fields::<(u8, u8)>(b',')
            -> for_each(drop)
    };
    assert!(job.run().unwrap_err().source().is_none());
}

#[test]
fn an_error_needs_only_display() {
    let job = dataflow! {
        elements("a b") -> try_map(|line| line.strip_prefix('b').ok_or(line)) -> collect
    };
    assert_fails(job.run(), &["a b"]);
    let error = dataflow! { elements(7) -> try_for_each(Err) }.run().unwrap_err();
    assert!(error.to_string().contains(": 7") && error.source().is_none(), "{error}");
}

#[test]
fn either_closure_of_process_may_fail_after_what_it_has_emitted() {
    let mut seen = Vec::new();
    let job = dataflow! {
        iter(0..9)
            -> process((), |_, n, ctx| {
                ctx.emit(n);
                check(n)?;
                Ok(())
            })
            -> for_each(|n| seen.push(n))
    };
    assert_eq!(source_of::<Refused>(&job.run().unwrap_err(), ErrorKind::User), &Refused(2));
    assert_eq!(seen, [0, 1, 2]);

    let job = dataflow! {
        elements(5)
            -> timestamps(|t| *t)
            -> process(
                0,
                |_, t, ctx| ctx.set_timer(t),
                on_timer = |_, ctx| {
                    ctx.emit(1);
                    check(ctx.time() as u32)
                }
            )
            -> for_each(drop)
    };
    assert_eq!(source_of::<Refused>(&job.run().unwrap_err(), ErrorKind::User), &Refused(5));
}

#[test]
fn a_panic_in_a_drop_is_an_error_wherever_the_record_is() {
    #[derive(Clone)]
    struct Brittle(bool);
    impl Drop for Brittle {
        fn drop(&mut self) {
            assert!(!self.0, "it shattered");
        }
    }
    for job in [
        dataflow! { elements(Brittle(true)) -> filter(|_| false) -> for_each(drop) },
        dataflow! {
            elements(true)
                -> fold(Brittle(false), |_, is| Brittle(is))
                -> map(std::mem::forget)
                -> for_each(drop)
        },
        dataflow! { elements(Brittle(false), Brittle(true)) -> take(1) -> for_each(drop) },
    ] {
        let error = job.run().unwrap_err();
        assert!(
            error.kind() == ErrorKind::Panic && error.to_string().contains("shattered"),
            "{error}"
        );
    }
    let job = dataflow! { elements(Brittle(true)) -> map(|_| 1) -> write("no/such/file") };
    assert_fails(job.run(), &["cannot write"]);
}
