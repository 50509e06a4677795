//! However much a source or a step yields, backpressure keeps the memory of every process flat.

#![cfg(target_os = "linux")]

use std::io::{self, Read};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use dataflow::{Cluster, dataflow};

use crate::cluster::{command, hosts, pass_on_three_processes, process};

const LINE_BYTES: usize = 1 << 12;
/// 480 MiB, of which no process may ever hold a third.
const LINES: u64 = 120 << 10;
const MOST_KIB: u64 = 160 << 10;

/// Lines without end, each starting with one of ten digits.
struct Endless(usize);

impl Read for Endless {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut rest = &mut *buffer;
        while !rest.is_empty() {
            let (line, left) = (self.0 / LINE_BYTES, LINE_BYTES - self.0 % LINE_BYTES);
            let piece;
            (piece, rest) = rest.split_at_mut(left.min(rest.len()));
            piece.fill(b'0' + (line % 10) as u8);
            if piece.len() == left {
                piece[left - 1] = b'\n';
            }
            self.0 += piece.len();
        }
        Ok(buffer.len())
    }
}

fn peak_kib() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    peak.trim_end_matches("kB").trim().parse().unwrap()
}

#[test]
#[ignore = "the other tests of this file run it, as their processes"]
fn member() {
    let Ok(cluster) = Cluster::from_env() else { return };
    let (taken, enough) = (AtomicU64::new(0), tokio::sync::Notify::new());
    let job = dataflow! {
        #![parallel(2)]
        reader("endless", Endless(0))
            -> key_by(|line| &line[..1])
            -> process((), |_, line, ctx| ctx.emit(line))
            -> for_each(|_| match taken.fetch_add(1, SeqCst) {
                LINES => enough.notify_one(),
                count if count % 25_000 == 0 => std::thread::sleep(Duration::from_millis(500)),
                _ => {}
            })
    };
    job.cluster(cluster).stop_on(enough.notified()).run().unwrap();
    assert_eq!(taken.into_inner() > LINES, process() == 0);
    assert!(peak_kib() < MOST_KIB, "{} KiB", peak_kib());
}

#[test]
#[ignore = "slow: .ci/checks/parallel runs it"]
fn in_one_process() {
    let output = command("memory::member", &hosts(1), 0).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
#[ignore = "slow: .ci/checks/parallel runs it"]
fn in_three_processes() {
    pass_on_three_processes("memory::member");
}

/// Prints its peak, since that is the whole process's.
#[test]
#[ignore = "the test below runs it, as its process"]
fn fan_out() {
    let Ok(job) = std::env::var("JOB") else { return };
    let (taken, enough) = (AtomicU64::new(0), tokio::sync::Notify::new());
    let take = || taken.fetch_add(1, SeqCst) + 1;
    macro_rules! sliding {
        ($($setting:tt)*) => {
            dataflow! {
                $($setting)*
                iter(0..40_000i64) -> timestamps(|_| 0) -> key_by(|n| *n) -> window(sliding(1h, 1s), late = drop) -> count
                    -> for_each(|_| if take() == 3_000_000 { enough.notify_one() })
            }
        };
    }
    let job = match &*job {
        "one worker" => sliding!(),
        "two workers" => sliding!(#![parallel(2)]),
        _ => dataflow! {
            #![parallel(2)]
            elements(0u64)
                -> flat_map(|first| first..)
                -> key_by(|n| *n % 100)
                -> count
                -> for_each(|_|
                    if take() == 3_000_000 {
                        enough.notify_one()
                    }
                )
        },
    };
    std::thread::scope(|scope| {
        scope.spawn(|| {
            futures::executor::block_on(enough.notified());
            eprintln!("{}", peak_kib());
            std::process::exit(0);
        });
        job.run().unwrap();
    });
}

#[test]
#[ignore = "slow: .ci/checks/parallel runs it"]
fn a_step_that_yields_without_end_is_slowed() {
    let [one, two, endless] = ["one worker", "two workers", "flat_map"].map(|job| {
        let said = command("memory::fan_out", "", 0).env("JOB", job).output().unwrap().stderr;
        String::from_utf8(said).unwrap().trim().parse::<u64>().unwrap()
    });
    assert!(two <= 4 * one && endless < 64 << 10, "{one}, {two} and {endless} KiB");
}
