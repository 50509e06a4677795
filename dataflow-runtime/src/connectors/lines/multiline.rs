//! `multiline = |line| …`: joins the lines that start no record to the one before them.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use dataflow_core::{BadRecord, Batch, Context, Lines, Reader, Result, Severity, Status, Volume};
use tokio::time::Sleep;

use super::{Bookmark, LineReader, Texts, quoted};
use crate::connectors::text::{Format, Input};

/// How long a record waits for another line.
const QUIET: Duration = Duration::from_secs(1);

/// The format whose records start at the lines that `F` picks.
pub struct Multiline<F>(pub(in crate::connectors) Arc<F>);

impl<F> Clone for Multiline<F> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<F: Fn(&str) -> bool + Send + Sync> Format for Multiline<F> {
    type Reader = Joiner<F>;

    fn open(&self, input: Input) -> Joiner<F> {
        Joiner {
            starts: Arc::clone(&self.0),
            name: input.name.clone(),
            max_length: input.decoding.max_line,
            reader: LineReader::new(input),
            lines: Lines::default(),
            open: None,
            text: String::new(),
            quiet: None,
        }
    }
}

pub struct Joiner<F> {
    starts: Arc<F>,
    name: String,
    max_length: usize,
    reader: LineReader,
    lines: Lines,
    /// The number of the first line of the record that has begun, and a bookmark before that line.
    open: Option<(u64, Arc<Bookmark>)>,
    /// That record. It grows no further once it is too long.
    text: String,
    /// Runs from the first read that has nothing for it.
    quiet: Option<Pin<Box<Sleep>>>,
}

impl<F> Joiner<F> {
    fn close_record(&mut self, batch: &mut Texts) {
        let Some((line, _)) = self.open.take() else { return };
        if self.text.len() > self.max_length {
            let limit = self.max_length;
            let mut bad = BadRecord::new(format_args!(
                "the record is longer than `max_line`, which is {limit} bytes"
            ));
            (bad.input, bad.line, bad.text) =
                (Some(self.name.clone()), Some(line), quoted(&self.text));
            batch.reject(bad, Severity::Error);
        } else {
            batch.push(line, &self.text);
        }
        self.text.clear();
    }
}

impl<F: Fn(&str) -> bool + Send + Sync> Reader for Joiner<F> {
    type Batch = Texts;
    type Position = Bookmark;

    fn read(&mut self, batch: &mut Texts, cx: &Context<'_>) -> Result<Status> {
        let (before, mut lines) =
            (Arc::new(self.reader.position()), std::mem::take(&mut self.lines));
        lines.clear();
        let status = self.reader.read(&mut lines, cx)?;
        for (line, number) in lines.text().lines().zip(before.lines_read + 1..) {
            if (self.starts)(line) || self.open.is_none() {
                self.close_record(batch);
                self.open = Some((number, Arc::clone(&before)));
                self.text.push_str(line);
            } else if self.text.len() <= self.max_length {
                self.text.extend(["\n", line]);
            }
            self.quiet = None;
        }
        let is_quiet = status == Status::CaughtUp && self.open.is_some() && {
            let quiet = self.quiet.get_or_insert_with(|| Box::pin(tokio::time::sleep(QUIET)));
            quiet.as_mut().poll(&mut cx.task()).is_ready()
        };
        if is_quiet || status == Status::Ended || lines.rejected().is_some() {
            self.close_record(batch);
        }
        if let Some((bad, severity)) = lines.rejected() {
            batch.reject(bad.clone(), *severity);
        }
        // One of thousands of quiet files must not keep a buffer.
        if status == Status::More {
            self.lines = lines;
        }
        Ok(if status == Status::CaughtUp && self.open.is_some() { Status::Pending } else { status })
    }

    /// Before the record that has begun.
    fn position(&self) -> Bookmark {
        let mut here = self.reader.position();
        if let Some((line, before)) = &self.open {
            (here.offset, here.lines_before) = (before.offset, before.lines_before);
            (here.lines_read, here.is_at_end) = (line - 1, false);
            here.unread += self.text.len() as u64;
        }
        here
    }

    fn drain(&mut self) -> bool {
        self.reader.drain()
    }

    fn volume(&self) -> Volume {
        self.reader.volume()
    }
}
