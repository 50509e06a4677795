//! Reads one log: always its oldest generation that has something to read.

use dataflow_core::{Context, Error, Reader, Result, Status, Volume};

use super::bytes::{GenerationBytes, Pause, QUIET};
use super::generation::{Generation, Place, Tracked};
use super::listing::Watched;
use super::tracker::{Log, State};
use super::watcher::Watcher;
use crate::connectors::lines::{Bookmark, Decoding};
use crate::connectors::text::{Format, Input, Position};

pub(crate) struct LogReader<F: Format> {
    watcher: Watcher,
    name: String,
    format: F,
    decoding: Decoding,
    /// By the number of their generation. There are several if an older one has grown.
    readers: Vec<(u64, F::Reader)>,
    /// As of the last read. Once the log has ended, the tracker may change or forget it.
    position: Position,
    volume: Volume,
    is_draining: bool,
    pause: Pause,
}

impl<F: Format> LogReader<F> {
    pub fn open(watcher: &Watcher, split: &str, format: F, decoding: Decoding) -> Result<Self> {
        let tracker = watcher.running()?;
        let name = tracker.log_of(split);
        Ok(Self {
            watcher: watcher.clone(),
            position: tracker.logs.get(&name).unwrap_or(&Log::default()).position(),
            name,
            format,
            decoding,
            readers: Vec::new(),
            volume: Volume::default(),
            is_draining: false,
            pause: Pause::default(),
        })
    }

    pub fn read(
        &mut self,
        batch: &mut <F::Reader as Reader>::Batch,
        cx: &Context<'_>,
    ) -> Result<Status> {
        if self.is_draining {
            let Some((_, reader)) = self.readers.first_mut() else { return Ok(Status::Ended) };
            if reader.read(batch, cx)? == Status::Ended {
                self.readers.remove(0);
            }
            return Ok(Status::More);
        }
        let (number, saved, is_gone) = match self.next(cx)? {
            Ok(next) => next,
            Err(status) => return Ok(status),
        };
        let at = match self.readers.iter().position(|(own, _)| *own == number) {
            Some(at) => at,
            None => {
                let Some(reader) = self.open_generation(number, saved, is_gone)? else {
                    return Ok(Status::Pending);
                };
                self.readers.push((number, reader));
                self.readers.len() - 1
            }
        };
        let reader = &mut self.readers[at].1;
        let status = reader.read(batch, cx)?;
        let bookmark = reader.position();
        if status == Status::Ended {
            self.readers.remove(at);
        }
        let watcher = self.watcher.clone();
        let mut tracker = watcher.tracker();
        let log = tracker.logs.get_mut(&self.name).expect("an open log is kept");
        let file = log.file(number).expect("it is not done");
        let is_lost = file.place == Place::Gone && file.held.is_none();
        file.saved.is_done =
            status == Status::Ended && (is_lost || file.saved.size <= bookmark.bytes_read);
        file.saved.bookmark = Some(bookmark);
        self.observe(log);
        Ok(if status == Status::Ended { Status::More } else { status })
    }

    /// The generation to read and whether it is gone, or else how the log stands.
    fn next(&mut self, cx: &Context<'_>) -> Result<Result<(u64, Generation, bool), Status>> {
        let watcher = self.watcher.clone();
        let tracker = &mut *watcher.running()?;
        let Some(log) = tracker.logs.get_mut(&self.name) else { return Ok(Err(Status::Ended)) };
        log.waker = Some(cx.waker().clone());
        log.files.retain(|file| !file.is_over());
        if let Some(file) = log.files.iter().find(|file| !file.saved.is_done) {
            return Ok(Ok((file.number, file.saved.clone(), file.place == Place::Gone)));
        }
        self.observe(log);
        if log.is_live() || matches!(tracker.watched, Watched::File(_)) {
            return Ok(Err(Status::CaughtUp));
        }
        // Between a rename and the making of the new file, a log only seems to have ended.
        let may_go_on = |file: &Tracked| {
            file.is_missing() || !file.saved.is_compressed && file.changed_at.elapsed() < QUIET
        };
        if log.files.iter().any(may_go_on) {
            self.pause.start(&mut cx.task());
            return Ok(Err(Status::CaughtUp));
        }
        log.state = State::Ended;
        tracker.announce(&self.name);
        Ok(Err(Status::Ended))
    }

    /// `None` while the tracker looks for the file.
    fn open_generation(
        &self,
        number: u64,
        saved: Generation,
        is_gone: bool,
    ) -> Result<Option<F::Reader>> {
        let Generation { name, mut bookmark, skipped, .. } = saved;
        let mut bytes = GenerationBytes::new(&self.watcher, &self.name, number);
        if bookmark.is_none() && skipped > 0 {
            bookmark = bytes
                .with_contents(|contents| {
                    Bookmark::after(contents, skipped, self.decoding.encoding)
                })
                .map_err(|error| Error::io(format_args!("cannot read {name}"), error))?;
            if bookmark.is_none() && !is_gone {
                return Ok(None);
            }
        }
        let input = Input { name, bytes: Box::new(bytes), decoding: self.decoding, bookmark };
        Ok(Some(self.format.open(input)))
    }

    fn observe(&mut self, log: &Log) {
        let wanted = || log.files.iter().filter(|it| it.saved.skipped == 0 || it.is_current);
        let read = |file: &Tracked| match self.readers.iter().find(|(own, _)| *own == file.number) {
            Some((_, reader)) => reader.volume().bytes.unwrap_or(0),
            None if file.saved.is_done => file.saved.length,
            None => 0,
        };
        self.volume.bytes = Some(wanted().map(read).sum());
        self.volume.size = Some(wanted().map(|file| file.saved.length.max(read(file))).sum());
        self.position = log.position();
    }

    pub fn position(&self) -> Position {
        self.position.clone()
    }

    pub fn drain(&mut self) -> bool {
        self.readers.retain_mut(|(_, reader)| reader.drain());
        self.is_draining = true;
        true
    }

    pub fn volume(&self) -> Volume {
        self.volume
    }
}
