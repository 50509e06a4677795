//! One worker's open parts.

use std::collections::HashMap;
use std::fmt::{Display, Write as _};
use std::pin::Pin;
use std::time::{Duration, SystemTime};
use std::{io, mem};

use dataflow_core::{Context, Error, ErrorKind, FileFormat, Result, Writer};
use tokio::time::{Instant, Sleep};

use super::folder::Folder;
use super::sub_folder::sub_folder;
use super::{Part, Staged, random_name};

/// A part is closed once so much is staged for it.
const LARGEST_PART: u64 = 128 << 20;
/// How much all parts together keep in memory.
const BUFFERED: usize = 8 << 20;

/// Stages records in the format `F`.
pub struct PartWriter<F> {
    format: F,
    folder: Folder,
    owner: String,
    roll: Duration,
    /// Those that are not yet in a transaction as closed.
    parts: Vec<OpenPart>,
    /// For each text that `path` has given, its index in `parts`.
    by_path: HashMap<String, usize, foldhash::fast::RandomState>,
    /// The sum of the parts' buffers.
    buffered: usize,
    /// The path and the bytes of the record in hand.
    scratch: (String, Vec<u8>),
    has_input: bool,
    /// Wakes an idle job when a part is due, so that it takes a snapshot.
    timer: Option<Pin<Box<Sleep>>>,
}

struct OpenPart {
    part: Part,
    path: String,
    /// What follows the `part.length` bytes that are staged.
    buffer: Vec<u8>,
    /// The version of the format's header that it has.
    header: Option<u64>,
    opened_at: Instant,
}

impl OpenPart {
    fn is_full(&self) -> bool {
        self.part.length + self.buffer.len() as u64 >= LARGEST_PART
    }
}

impl<F: FileFormat> PartWriter<F> {
    pub(super) fn new(folder: Folder, owner: String, roll: Duration) -> Self {
        let (format, parts, by_path, scratch) = Default::default();
        let (buffered, has_input, timer) = (0, true, None);
        Self { format, folder, owner, roll, parts, by_path, buffered, scratch, has_input, timer }
    }

    /// Adds what `encode` makes of a record to the part for the sub-folder `path`.
    #[inline]
    pub(crate) fn write(
        &mut self,
        path: impl Display,
        encode: impl FnOnce(&mut F, &mut Vec<u8>) -> io::Result<()>,
        cx: &Context<'_>,
    ) -> Result<()> {
        let (text, bytes) = &mut self.scratch;
        text.clear();
        bytes.clear();
        write!(text, "{path}")?;
        encode(&mut self.format, bytes).map_err(|cause| {
            Error::new(ErrorKind::BadRecord, format_args!("cannot write the record ({cause})"))
        })?;
        self.add_scratch(cx)
    }

    fn add_scratch(&mut self, cx: &Context<'_>) -> Result<()> {
        let known = self.by_path.get(&self.scratch.0).filter(|&&at| !self.parts[at].is_full());
        let index = known.copied().unwrap_or_else(|| self.open_part());
        let (open, (version, header)) = (&mut self.parts[index], self.format.header());
        let before = open.buffer.len();
        if open.header.replace(version) != Some(version) {
            open.buffer.extend_from_slice(header);
        }
        open.buffer.extend_from_slice(&self.scratch.1);
        self.buffered += open.buffer.len() - before;
        if self.buffered > BUFFERED { self.stage(cx) } else { Ok(()) }
    }

    #[cold]
    fn open_part(&mut self) -> usize {
        let (path, id) = (self.scratch.0.clone(), random_name());
        let millis = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
        let part = Part {
            name: format!("{}-{id}", self.owner),
            length: 0,
            target: format!("{}part-{millis}-{id}.{}", sub_folder(&path), F::EXTENSION),
            is_closed: false,
            has_changed: false,
        };
        self.by_path.insert(path.clone(), self.parts.len());
        let opened_at = Instant::now();
        self.parts.push(OpenPart { part, path, buffer: Vec::new(), header: None, opened_at });
        self.parts.len() - 1
    }

    /// Moves the buffers to the staged files.
    fn stage(&mut self, cx: &Context<'_>) -> Result<()> {
        self.buffered = 0;
        let grown = self.parts.iter_mut().filter(|open| !open.buffer.is_empty());
        self.folder.each(cx, grown, |store, OpenPart { part, buffer, .. }| {
            let offset = part.length;
            (part.length, part.has_changed) = (offset + buffer.len() as u64, true);
            Ok(store.append(&part.name, offset, mem::take(buffer))?)
        })
    }

    fn wake_when_due(&mut self, cx: &Context<'_>) {
        let due = self.parts.first().and_then(|oldest| oldest.opened_at.checked_add(self.roll));
        self.timer = due.map(|due| Box::pin(tokio::time::sleep_until(due)));
        if self.timer.as_mut().is_some_and(|timer| timer.as_mut().poll(&mut cx.task()).is_ready()) {
            cx.waker().wake_by_ref();
        }
    }
}

impl<F: FileFormat> Writer for PartWriter<F> {
    type Prepared = Staged;

    fn prepare(&mut self, cx: &Context<'_>) -> Result<Staged> {
        self.stage(cx)?;
        let is_last = !self.has_input || cx.ending().is_some();
        for open in &mut self.parts {
            open.part.is_closed =
                is_last || open.is_full() || open.opened_at.elapsed() >= self.roll;
        }
        let parts = Vec::from_iter(self.parts.iter().map(|open| open.part.clone()));
        let closed = parts.iter().filter(|part| part.is_closed && F::CONVERT.is_some());
        self.folder.each(cx, closed, |store, part| part.finish::<F>(store))?;

        self.parts.retain(|open| !open.part.is_closed);
        self.by_path.clear();
        for (index, open) in self.parts.iter_mut().enumerate() {
            open.part.has_changed = false;
            self.by_path.insert(open.path.clone(), index);
        }
        self.wake_when_due(cx);
        Ok(Staged { owner: self.owner.clone(), worker: cx.worker(), parts })
    }

    fn end_input(&mut self, _: &Context<'_>) -> Result<()> {
        self.has_input = false;
        Ok(())
    }
}
