//! `Job::progress`: a line on the terminal that says how far the job has read.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::protocol::Control;

const EVERY: Duration = Duration::from_millis(250);

/// Shows the line until it is dropped.
pub(super) struct Shown(Option<(Sender<()>, JoinHandle<()>)>);

pub(super) fn show(control: Arc<Control>) -> Shown {
    let (sender, ended) = mpsc::channel();
    let draw = move || {
        // A resumed job has not read its first bytes in this run.
        let mut first = None;
        while ended.recv_timeout(EVERY) == Err(RecvTimeoutError::Timeout) {
            let metrics = control.metrics();
            let inputs = || metrics.inputs.iter();
            let read = inputs().filter_map(|input| input.bytes).sum();
            let (since, before) = *first.get_or_insert((metrics.elapsed, read));
            let figures = Figures {
                records: inputs().map(|input| input.records).sum(),
                read,
                size: inputs().map(|input| input.size).sum(),
                rate: read.saturating_sub(before) as f64 / (metrics.elapsed - since).as_secs_f64(),
            };
            // The cursor goes back, so that whatever is printed next takes the line's place.
            let _nowhere_to_report = write!(io::stderr().lock(), "\x1b[K{}\r", figures.line());
        }
        let _nowhere_to_report = first.map(|_| write!(io::stderr(), "\x1b[K"));
    };
    let thread = io::stderr()
        .is_terminal()
        .then(|| thread::Builder::new().name("progress".into()).spawn(draw));
    Shown(thread.and_then(Result::ok).map(|thread| (sender, thread)))
}

impl Drop for Shown {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.0.take() {
            drop(sender);
            let _has_nothing_to_say = thread.join();
        }
    }
}

struct Figures {
    records: u64,
    read: u64,
    /// `None` unless every input is a file.
    size: Option<u64>,
    /// Bytes a second. It is not a number at first.
    rate: f64,
}

impl Figures {
    fn line(&self) -> String {
        let Self { records, read, size, rate } = *self;
        let size = size.filter(|&size| size > 0);
        let mut parts =
            Vec::from_iter(size.map(|size| {
                format!("{}% of {}", 100 * read.min(size) / size, in_units(size as f64))
            }));
        parts.push(format!("{records} records"));
        if rate > 0.0 {
            parts.push(format!("{}/s", in_units(rate)));
            let left = size
                .filter(|&size| size > read)
                .map(|size| ((size - read) as f64 / rate).ceil() as u64);
            parts.extend(left.map(|seconds| format!("{}:{:02} left", seconds / 60, seconds % 60)));
        }
        parts.join(", ")
    }
}

fn in_units(bytes: f64) -> String {
    let power = (bytes.max(1.0).log10() as usize / 3).min(4);
    format!("{:.1} {}", bytes / 1000f64.powi(power as i32), ["B", "kB", "MB", "GB", "TB"][power])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_has_what_is_known() {
        let file = Figures { records: 7, read: 500_000_000, size: Some(2_000_000_000), rate: 2e7 };
        assert_eq!(file.line(), "25% of 2.0 GB, 7 records, 20.0 MB/s, 1:15 left");
        assert_eq!(Figures { size: None, rate: f64::NAN, ..file }.line(), "7 records");
    }
}
