//! One file of a log: what a checkpoint holds of it, and where it is now.

use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::head::{Fit, Head};
use super::listing::Listed;
use super::names::Age;
use crate::connectors::disk::{Contents, Descriptors, FileId, Handle, Stat};
use crate::connectors::lines::Bookmark;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Generation {
    /// Its path when it was last seen.
    pub(super) name: String,
    pub(super) id: FileId,
    /// Its length on disk.
    pub(super) length: u64,
    pub(super) is_compressed: bool,
    /// `None` until a file that an earlier run has read without following it is found again.
    pub(super) head: Option<Head>,
    /// The most bytes that it has been seen to hold while it was not compressed.
    pub(super) size: u64,
    /// How many bytes were there before the job's first start, and are not to be read.
    pub(super) skipped: u64,
    pub(super) bookmark: Option<Bookmark>,
    /// Whether it has been read to its end, and has not grown since.
    pub(super) is_done: bool,
}

impl Generation {
    /// For a job that follows the log no longer.
    pub(crate) fn of_last(files: &[Self]) -> Result<Option<&Bookmark>, String> {
        let Some((last, older)) = files.split_last() else { return Ok(None) };
        match older.iter().find(|file| !file.is_done) {
            Some(Self { name, .. }) => {
                Err(format!("{name} is not read to its end, which needs `follow = true`"))
            }
            None => Ok(last.bookmark.as_ref()),
        }
    }

    /// How many of its bytes need not be read again.
    pub(super) fn handed_out(&self) -> u64 {
        self.bookmark.as_ref().map_or(self.skipped, |it| it.bytes_read.saturating_sub(it.unread))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    At(Stat),
    /// It is looked for, and so many listings have not had it.
    Missing(u32),
    Gone,
}

pub(super) struct Tracked {
    pub number: u64,
    pub saved: Generation,
    pub path: PathBuf,
    pub place: Place,
    /// The file, kept open so that it can be read even if it is deleted. It is not compressed.
    pub held: Option<Handle>,
    pub age: Age,
    /// Whether it has a name that a program writes to.
    pub is_current: bool,
    /// Whether it has been seen in this run.
    pub was_seen: bool,
    pub changed_at: Instant,
}

/// A listed file, opened.
pub(super) struct Opened<'l> {
    pub listed: &'l Listed,
    pub handle: Handle,
    pub stat: Stat,
    pub is_compressed: bool,
}

impl<'l> Opened<'l> {
    /// It fails with `NotFound` if the listing is out of date.
    pub fn new(listed: &'l Listed, descriptors: &Descriptors) -> io::Result<Self> {
        let (handle, stat) = Handle::open(&listed.path, descriptors)?;
        if stat.id != listed.stat.id {
            return Err(io::ErrorKind::NotFound.into());
        }
        let is_compressed = Contents::open(handle.clone())?.compression.is_some();
        Ok(Self { listed, handle, stat, is_compressed })
    }

    pub fn contents(&self) -> io::Result<Contents> {
        Contents::open(self.handle.clone())
    }
}

impl Tracked {
    pub fn new(saved: Generation) -> Self {
        static NUMBERS: AtomicU64 = AtomicU64::new(0);
        Self {
            number: NUMBERS.fetch_add(1, Ordering::Relaxed),
            path: saved.name.clone().into(),
            saved,
            place: Place::Missing(0),
            held: None,
            age: Age::Current,
            is_current: false,
            was_seen: false,
            changed_at: Instant::now(),
        }
    }

    pub fn is_missing(&self) -> bool {
        matches!(self.place, Place::Missing(_))
    }

    /// Whether it can be forgotten.
    pub fn is_over(&self) -> bool {
        self.saved.is_done && self.place == Place::Gone && self.held.is_none()
    }

    /// The file that is kept open, if it is no longer where the tracker looks.
    pub fn unlisted(&self) -> Option<&Handle> {
        self.held.as_ref().filter(|held| held.id != self.saved.id || self.place == Place::Gone)
    }

    /// Whether `file` is this generation.
    pub fn fit(&self, file: &Opened<'_>) -> io::Result<Fit> {
        let saved = &self.saved;
        let by_head = saved.head.map_or(Ok(Fit::Whole), |head| head.fit(&mut file.contents()?))?;
        // Decompressing takes long, so it is done only if reading is to go on in a new copy.
        let is_costly = file.is_compressed
            && (saved.is_done || self.held.is_some() || saved.id == file.stat.id)
            && saved.head.is_some();
        let by_bookmark = match &saved.bookmark {
            Some(bookmark) if by_head == Fit::Whole && !is_costly => {
                bookmark.fits(&mut file.contents()?)?
            }
            _ => Some(true),
        };
        Ok(match by_bookmark {
            Some(true) if !file.is_compressed && file.stat.length < saved.size => {
                by_head.min(Fit::Short)
            }
            Some(true) => by_head,
            None if saved.head.is_some() => Fit::Short,
            _ => Fit::None,
        })
    }

    /// Notes that `file` is this generation.
    pub fn settle(&mut self, file: &Opened<'_>) -> io::Result<()> {
        let (saved, stat, is_compressed) = (&mut self.saved, file.stat, file.is_compressed);
        if saved.head.is_none_or(|head| !head.is_full()) {
            // Asked in this order, a truncation in between cannot pass for growth.
            let head = Head::of(&mut file.contents()?)?;
            if saved.head.map_or(Ok(Fit::Whole), |old| old.fit(&mut file.contents()?))?
                == Fit::Whole
            {
                saved.head = head.or(saved.head);
            }
        }
        let has_more = match (saved.is_compressed, is_compressed) {
            _ if saved.skipped == u64::MAX => false,
            (_, false) => stat.length > saved.size,
            (true, true) => stat.length != saved.length,
            // It may have grown just before it was compressed.
            (false, true) => self.held.is_none() && !file.contents()?.states_size(saved.size)?,
        };
        saved.is_done &= !has_more;
        if !is_compressed {
            saved.size = saved.size.max(stat.length);
            self.held = self.held.take().or(Some(file.handle.clone()).filter(Handle::is_kept_open));
        }
        (saved.id, saved.length, saved.is_compressed) = (stat.id, stat.length, is_compressed);
        (self.place, self.was_seen, self.changed_at) = (Place::At(stat), true, Instant::now());
        self.rename(file.listed);
        Ok(())
    }

    pub fn rename(&mut self, Listed { path, age, is_named, .. }: &Listed) {
        (self.path, self.saved.name) = (path.clone(), path.display().to_string());
        self.is_current = *age == Age::Current && *is_named && !self.saved.is_compressed;
        self.age = age.clone();
    }

    /// Notes that the file has grown, or else that it is no longer this generation.
    pub fn check(&mut self, listed: &Listed, descriptors: &Descriptors) -> io::Result<()> {
        let file = Opened::new(listed, descriptors)?;
        if self.fit(&file)? == Fit::Whole {
            return self.settle(&file);
        }
        self.held.take_if(|held| held.id == listed.stat.id);
        self.lose();
        Ok(())
    }

    pub fn lose(&mut self) {
        if let Place::At(_) = self.place {
            (self.place, self.changed_at) = (Place::Missing(0), Instant::now());
        }
    }
}
