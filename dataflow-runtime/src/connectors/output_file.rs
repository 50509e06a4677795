//! A file as the destination of lines, through rotation and restarts.

use std::fs::{File, OpenOptions};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use dataflow_core::{Context, Ending, Error, ErrorKind};
use serde::{Deserialize, Serialize};

use super::disk::{Contents, Descriptors, FileId, Handle, KnownBytes, Stat};
use super::line_sink::{Destination, Opened};
use super::logs::rotated_copies;
use super::output::{Pipe, write};
use crate::sys::{lock, sync_folder};

/// How far a file has been written.
#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Written {
    /// With the checksum of its first and last bytes.
    Marked { length: u64, mark: u32 },
    /// In format 1, and for a file that the job has not touched or that has no contents.
    Length(u64),
}

pub struct OutputFile {
    path: PathBuf,
    appends: bool,
    /// What an earlier run has written. `None` if no checkpoint says.
    kept: Option<KnownBytes>,
    /// The file into which rotation has moved that, and how long it was at the checkpoint.
    rotated: Option<(PathBuf, u64)>,
    /// To sync it by, while the job goes on writing.
    opened: Arc<Mutex<Option<Arc<File>>>>,
}

impl OutputFile {
    pub fn new(path: &Path, appends: bool) -> Self {
        Self { path: path.to_owned(), appends, kept: None, rotated: None, opened: Arc::default() }
    }

    /// Looks beside the output for a file that starts with what was written.
    fn find_rotated(&mut self, length: u64, mark: u32) -> bool {
        let holds_it = |path: &PathBuf| -> io::Result<bool> {
            let mut contents = Contents::open(Handle::open(path, &Descriptors::of_process())?.0)?;
            let is_same = contents.skip_to(length)? && contents.known.checksum() == mark;
            // The lines since the checkpoint cannot be cut off a compressed file.
            Ok(is_same && (contents.compression.is_none() || !contents.skip_to(length + 1)?))
        };
        let found = rotated_copies(&self.path).into_iter().find(|it| holds_it(it).unwrap_or(false));
        self.rotated = found.map(|path| (path, length));
        self.kept = Some(KnownBytes::default());
        self.rotated.is_some()
    }
}

/// It appends, so that a truncation by rotation leaves no hole before the next line.
fn open_to_write(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).append(cfg!(unix)).create(true).truncate(false).open(path)
}

impl Destination for OutputFile {
    type Opened = OpenFile;

    fn name(&self) -> String {
        self.path.display().to_string()
    }

    fn path(&self) -> Option<&Path> {
        Some(&self.path)
    }

    fn open(&mut self, cx: &Context<'_>) -> io::Result<OpenFile> {
        if let Some((path, length)) = self.rotated.take() {
            let (handle, stat) = Handle::open(&path, &Descriptors::of_process())?;
            if stat.length > length && Contents::open(handle)?.compression.is_none() {
                open_to_write(&path)?.set_len(length)?;
            }
        }
        let path = self.path.clone();
        // Opening a named pipe waits for its reader.
        let file = if self.path.metadata().is_ok_and(|old| !old.is_file()) {
            let open = move || OpenOptions::new().write(true).open(path);
            let opening = cx.block_on(async { tokio::task::spawn_blocking(open).await? });
            opening.map_err(|_| io::ErrorKind::Interrupted)??
        } else {
            open_to_write(&path)?
        };
        let (found, pipe, file) = (file.metadata()?, Pipe::of(&file), Arc::new(file));
        let mut opened = OpenFile {
            path: std::path::absolute(&self.path)?,
            id: found.is_file().then(|| Stat::of(&found).id),
            file,
            pipe,
            synced: cx.is_checkpointed().then(|| Arc::clone(&self.opened)),
            known: self.kept.clone().unwrap_or_default(),
            appends: self.appends,
            is_trimmed: self.appends && self.kept.is_none(),
            is_written: false,
        };
        opened.share();
        if opened.is_trimmed {
            opened.follow_rotation()?;
        }
        Ok(opened)
    }

    fn sync(&mut self, _: &Written) -> io::Result<()> {
        let Some(file) = lock(&self.opened).clone() else { return Ok(()) };
        file.sync_data()?;
        std::path::absolute(&self.path)?.parent().map_or(Ok(()), sync_folder)
    }

    fn baseline(&self) -> io::Result<Option<Written>> {
        let known = match self.path.metadata() {
            _ if !self.appends => return Ok(None),
            Ok(old) if !old.is_file() => return Ok(None),
            Ok(old) => KnownBytes::of(&File::open(&self.path)?, old.len())?,
            Err(_) => KnownBytes::default(),
        };
        Ok(Some(Written::Marked { length: known.position, mark: known.checksum() }))
    }

    fn recover(&mut self, written: Written, cx: &Context<'_>) -> dataflow_core::Result<()> {
        let (length, mark) = match written {
            Written::Length(0) => return Ok(()),
            Written::Length(length) => (length, None),
            Written::Marked { length, mark } => (length, Some(mark)),
        };
        let found = self.path.metadata().map(|file| file.len());
        let is_gone = found.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::NotFound);
        if (is_gone || matches!(found, Ok(0)))
            && cx.ending() != Some(Ending::Finished)
            && mark.is_some_and(|mark| length == 0 || self.find_rotated(length, mark))
        {
            self.kept = Some(KnownBytes::default());
            return Ok(());
        }
        let path = self.path.display();
        let cause = match found {
            _ if is_gone => format!("is gone, after {length} bytes had been written"),
            Ok(found) if found < length => {
                format!("has {found} bytes, but {length} had been written")
            }
            _ => {
                let kept =
                    File::open(&self.path).and_then(|file| KnownBytes::of(&file, length)).map_err(
                        |error| Error::io(format_args!("cannot read the output {path}"), error),
                    )?;
                let found = self.kept.insert(kept).checksum();
                if mark.is_none_or(|mark| mark == found) {
                    return Ok(());
                }
                format!(
                    "has been replaced: its first {length} bytes are not those that were written"
                )
            }
        };
        Err(Error::new(ErrorKind::Checkpoint, format_args!("the output {path} {cause}")).into())
    }
}

/// Keeps its old contents until there is a line to write or the job has finished, so that a job
/// which fails or is cancelled before its first result destroys nothing.
pub struct OpenFile {
    path: PathBuf,
    file: Arc<File>,
    /// `None` unless it is a regular file.
    id: Option<FileId>,
    pipe: Option<Pipe>,
    /// Where its sink finds the file, if the job has checkpoints.
    synced: Option<Arc<Mutex<Option<Arc<File>>>>>,
    /// What is to stay in it.
    known: KnownBytes,
    appends: bool,
    /// Whether the old bytes after those have been cut off.
    is_trimmed: bool,
    is_written: bool,
}

impl OpenFile {
    fn share(&self) {
        if let Some(synced) = self.synced.as_ref().filter(|_| self.id.is_some()) {
            *lock(synced) = Some(Arc::clone(&self.file));
        }
    }

    fn trim(&mut self) -> io::Result<()> {
        if !std::mem::replace(&mut self.is_trimmed, true)
            && self.id.is_some()
            && self.file.metadata()?.len() > self.known.position
        {
            self.file.set_len(self.known.position)?;
        }
        Ok(())
    }

    /// Goes on in the file that now stands at the path, after whatever that holds.
    fn follow_rotation(&mut self) -> io::Result<()> {
        let Some(id) = self.id else { return Ok(()) };
        let mut stat = Stat::at(&self.path);
        if stat.is_none_or(|stat| stat.id != id) {
            // Rotation sets the owner of the new file after making it, so this is tried again.
            let Ok(file) = open_to_write(&self.path) else { return Ok(()) };
            self.synced.iter().try_for_each(|_| self.file.sync_data())?;
            stat = Some(Stat::of(&file.metadata()?));
            (self.file, self.id, self.known) =
                (Arc::new(file), stat.map(|it| it.id), KnownBytes::default());
            self.share();
        }
        let length = stat.map_or(0, |stat| stat.length);
        if length != self.known.position {
            // A file that may only be written cannot be marked, nor resumed.
            let known = File::open(&self.path).and_then(|file| KnownBytes::of(&file, length));
            self.known = known.unwrap_or_default();
            self.known.position = length;
        }
        if cfg!(not(unix)) {
            (&*self.file).seek(SeekFrom::End(0))?;
        }
        Ok(())
    }
}

impl Opened for OpenFile {
    type Written = Written;

    fn write(&mut self, unwritten: &mut &[u8], cx: &Context<'_>) -> io::Result<()> {
        self.trim()?;
        self.follow_rotation()?;
        let is_first = !std::mem::replace(&mut self.is_written, true);
        if is_first && self.known.last().is_some_and(|last| last != b'\n') {
            (&*self.file).write_all(b"\n")?;
            self.known.note(b"\n");
        }
        self.known.note(unwritten);
        write(&*self.file, self.pipe.as_ref(), unwritten, cx)
    }

    fn written(&mut self, cx: &Context<'_>) -> io::Result<Written> {
        let is_untouched = self.known.position == 0 && !self.is_trimmed && !self.appends;
        if is_untouched && cx.ending() != Some(Ending::Finished) || self.id.is_none() {
            return Ok(Written::Length(0));
        }
        self.trim()?;
        // A finished job has nothing for a new file, and must not make one.
        if cx.ending() != Some(Ending::Finished) {
            self.follow_rotation()?;
        }
        Ok(Written::Marked { length: self.known.position, mark: self.known.checksum() })
    }

    fn close(&mut self, cx: &Context<'_>) -> io::Result<()> {
        if cx.ending() == Some(Ending::Finished) { self.trim() } else { Ok(()) }
    }
}
