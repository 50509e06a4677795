//! The bytes of one generation, from whichever file holds them now.

use std::io::{self, Read as _};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use dataflow_core::Error;
use tokio::time::Sleep;

use super::generation::{Generation, Place};
use super::head::Fit;
use super::watcher::Watcher;
use crate::connectors::disk::{Contents, Handle, KnownBytes};
use crate::connectors::lines::{ByteSource, Mark, Read};

/// How long a file that has been rotated away waits for the rest of a line, or for its successor.
pub(super) const QUIET: Duration = Duration::from_secs(1);

/// Wakes the job when a file may have been quiet for long enough.
#[derive(Default)]
pub(super) struct Pause(Option<Pin<Box<Sleep>>>);

impl Pause {
    pub fn start(&mut self, cx: &mut Context<'_>) {
        let _wakes_the_job =
            self.0.insert(Box::pin(tokio::time::sleep(QUIET / 5))).as_mut().poll(cx);
    }
}

/// What the tracker knew just before a read.
struct View {
    saved: Generation,
    /// `None` if the bytes are gone.
    handle: Option<Handle>,
    is_current: bool,
    /// Whether a newer generation has lines.
    is_superseded: bool,
    is_quiet: bool,
}

pub(super) struct GenerationBytes {
    watcher: Watcher,
    log: String,
    number: u64,
    position: u64,
    /// What has been read up to `position`, once the file has been opened.
    known: Option<KnownBytes>,
    contents: Option<Contents>,
    /// The length at which a compressed file was found cut short.
    cut_at: Option<u64>,
    is_behind: bool,
    pause: Pause,
}

/// The file is no longer what the tracker takes it for.
fn stale() -> io::Error {
    io::ErrorKind::NotFound.into()
}

impl GenerationBytes {
    pub fn new(watcher: &Watcher, log: &str, number: u64) -> Self {
        Self {
            watcher: watcher.clone(),
            log: log.to_owned(),
            number,
            position: 0,
            known: None,
            contents: None,
            cut_at: None,
            is_behind: false,
            pause: Pause::default(),
        }
    }

    /// `None` while the tracker looks for the file.
    fn view(&self) -> io::Result<Option<View>> {
        let tracker = &mut *self.watcher.tracker();
        let files = &tracker.logs[&self.log].files;
        let at = files.iter().position(|file| file.number == self.number).expect("it is not done");
        let (file, open) = (&files[at], self.contents.as_ref().map(|it| &it.handle));
        let handle = match (file.place, &file.held) {
            (Place::Missing(_), _) => return Ok(None),
            (_, Some(held)) => Some(held.clone()),
            (Place::Gone, None) => {
                open.filter(|it| file.saved.is_compressed && it.is_kept_open()).cloned()
            }
            (Place::At(stat), None) => match open.filter(|open| open.id == stat.id) {
                Some(open) => Some(open.clone()),
                None => {
                    let (handle, _) = Handle::open(&file.path, &tracker.descriptors)?;
                    Some((handle.id == stat.id).then_some(handle).ok_or_else(stale)?)
                }
            },
        };
        Ok(Some(View {
            saved: file.saved.clone(),
            handle,
            is_current: file.is_current,
            is_superseded: at + 1 < files.len(),
            is_quiet: file.changed_at.elapsed() > QUIET,
        }))
    }

    /// Has the tracker look for the file again, and wake the reader then.
    fn search(&mut self) {
        let mut tracker = self.watcher.tracker();
        if let Some(file) = tracker.logs.get_mut(&self.log).and_then(|log| log.file(self.number)) {
            file.held = None;
            file.lose();
        }
        tracker.list_within(Duration::ZERO);
        tracker.announce(&self.log);
        self.contents = None;
    }

    /// Calls `read` with the contents from their start. `None` if they cannot be had now, or ever.
    pub fn with_contents<R>(
        &mut self,
        read: impl FnOnce(&mut Contents) -> io::Result<R>,
    ) -> io::Result<Option<R>> {
        let result = self.view().and_then(|view| {
            let Some(View { handle: Some(handle), saved, .. }) = view else { return Ok(None) };
            let result = read(&mut Contents::open(handle.clone())?)?;
            verify_head(&saved, &handle).map(|()| Some(result))
        });
        match result {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                self.search();
                Ok(None)
            }
            result => result,
        }
    }

    fn read(&mut self, view: &View, handle: &Handle, buffer: &mut [u8]) -> io::Result<usize> {
        let mut contents = match self.contents.take().filter(|it| it.handle.id == handle.id) {
            Some(contents) => contents,
            None if self.cut_at == Some(view.saved.length) => {
                return Err(io::Error::new(
                    io::ErrorKind::UnexpectedEof,
                    "its compressed data is cut short",
                ));
            }
            None => {
                let mut contents = Contents::open(handle.clone())?;
                if !contents.skip_to(self.position)? {
                    // A copy lacks what was added between copying and truncating.
                    return if view.is_current { Err(stale()) } else { Ok(0) };
                }
                contents
            }
        };
        let before = self.known.get_or_insert_with(|| contents.known.clone());
        let is_same = *before == contents.known;
        let count = contents.read(buffer)?;
        let is_plain = contents.compression.is_none();
        // Checked after the read, so that bytes from the middle of new contents never pass.
        if !is_same || is_plain && handle.with(|it| KnownBytes::of(it, self.position))? != *before {
            return Err(stale());
        }
        if is_plain {
            verify_head(&view.saved, handle)?;
        }
        before.clone_from(&contents.known);
        self.position += count as u64;
        self.contents = Some(contents).filter(|_| count > 0);
        Ok(count)
    }

    /// Ends the generation, and says what it had that has not been read.
    fn end(&mut self, saved: &Generation, damage: Option<io::Error>) -> Read {
        let reached = self.position.max(saved.handed_out());
        let mut tracker = self.watcher.tracker();
        let file = tracker.logs.get_mut(&self.log).and_then(|log| log.file(self.number));
        let file = file.expect("it is not done");
        let (is_gone, lost) = (file.place == Place::Gone, saved.size.saturating_sub(reached));
        if lost > 0 {
            file.saved.size = reached;
        }
        Read::Gone(match damage {
            Some(error) => format!("all after its first {reached} bytes is lost: {error}"),
            None if lost > 0 => {
                format!("at least {lost} bytes were deleted or truncated before they were read")
            }
            None if is_gone && saved.size == 0 && saved.is_compressed && self.known.is_none() => {
                format!(
                    "its {} compressed bytes were deleted when {reached} bytes had been read from them",
                    saved.length
                )
            }
            None => return Read::End,
        })
    }

    fn next(&mut self, cx: &mut Context<'_>, buffer: &mut [u8]) -> io::Result<Option<Read>> {
        use io::ErrorKind::{InvalidData, UnexpectedEof};
        let Some(view) = self.view()? else { return Ok(None) };
        let Some(handle) = &view.handle else {
            let cut = (view.saved.is_compressed && view.saved.size == 0 && self.known.is_some())
                .then(|| io::Error::other("it was deleted"));
            return Ok(Some(self.end(&view.saved, cut)));
        };
        let damage = match self.read(&view, handle, buffer) {
            Ok(count @ 1..) => return Ok(Some(Read::Bytes(count))),
            Ok(0) => None,
            Err(error) if error.kind() == InvalidData => {
                return Ok(Some(self.end(&view.saved, Some(error))));
            }
            // It may still be on its way here.
            Err(error) if error.kind() == UnexpectedEof => {
                self.cut_at = Some(view.saved.length);
                Some(error)
            }
            Err(error) => return Err(error),
        };
        self.is_behind = false;
        let is_compressed = view.saved.is_compressed && handle.id == view.saved.id;
        let ends_in_a_line =
            self.known.as_ref().and_then(KnownBytes::last).is_some_and(|last| last != b'\n');
        let waits_for_quiet = match damage {
            Some(_) if !view.is_superseded => return Ok(None),
            Some(_) => true,
            None if is_compressed => false,
            None if view.is_current && !view.is_superseded => return Ok(None),
            None => ends_in_a_line || !view.is_superseded,
        };
        if waits_for_quiet && !view.is_quiet {
            self.pause.start(cx);
            return Ok(None);
        }
        Ok(Some(self.end(&view.saved, damage)))
    }
}

fn verify_head(saved: &Generation, handle: &Handle) -> io::Result<()> {
    let fit = saved.head.map(|head| head.fit(&mut Contents::open(handle.clone())?)).transpose()?;
    if fit == Some(Fit::None) { Err(stale()) } else { Ok(()) }
}

impl ByteSource for GenerationBytes {
    fn poll_read(&mut self, cx: &mut Context<'_>, buffer: &mut [u8]) -> Poll<Result<Read, Error>> {
        self.is_behind = true;
        match self.next(cx, buffer) {
            Ok(read) => read.map_or(Poll::Pending, |read| Poll::Ready(Ok(read))),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                self.search();
                Poll::Pending
            }
            Err(error) => {
                Poll::Ready(Err(Error::io(format_args!("cannot read {}", self.log), error)))
            }
        }
    }

    fn start_at(&mut self, offset: u64) {
        self.position = offset;
    }

    fn mark(&self) -> Option<Mark> {
        self.known.as_ref().map(Mark::of)
    }

    fn progress(&self) -> Option<(u64, u64)> {
        let read = self.contents.as_ref().map_or(self.position, Contents::progress);
        Some((read, read))
    }

    fn is_behind(&self) -> bool {
        self.is_behind
    }
}
