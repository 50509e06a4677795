//! `files(pattern)`: the lines of every file that a glob or a folder names, each file a split.

use std::collections::HashMap;
use std::fs::File;
use std::hash::BuildHasher;
use std::io::{self, Read as _, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::task::{Context, Poll};

use dataflow_core::{Enumerator, Error, ErrorKind, Splits, Status};
use foldhash::quality::FixedState;
use glob::{MatchOptions, Pattern};
use same_file::Handle;

use super::lines::{Bookmark, ByteSource, LineSource, Origin, Read};
use crate::sys::is_same_file;

/// So many files stay open between reads. The others are opened for each.
const MOST_OPEN: usize = 128;

/// As in a shell, `*` finds no hidden file, such as an editor's or one that is half written.
const AS_A_SHELL: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: true,
};

/// The lines of many files.
pub fn files(pattern: &(impl AsRef<Path> + ?Sized)) -> LineSource<Files> {
    LineSource::new(Files { pattern: pattern.as_ref().to_owned(), open_files: Arc::default() })
}

pub struct Files {
    pattern: PathBuf,
    /// Each open file holds a copy.
    open_files: Arc<()>,
}

/// The glob for what the user has named. A path that exists is taken as it is, brackets and all.
fn glob_of(pattern: &Path) -> Result<String, String> {
    let text = pattern.to_str().ok_or("the pattern is not UTF-8")?;
    Ok(match pattern.metadata() {
        Ok(found) if found.is_dir() => format!("{}/*", Pattern::escape(text.trim_end_matches('/'))),
        Ok(_) => Pattern::escape(text),
        Err(_) => text.to_owned(),
    })
}

/// The regular files that `pattern` names, in order. One that has several names is given once.
fn find(pattern: &Path) -> Result<Vec<String>, String> {
    let found =
        glob::glob_with(&glob_of(pattern)?, AS_A_SHELL).map_err(|error| error.to_string())?;
    let mut names = HashMap::new();
    for path in found {
        let path = path.map_err(|error| error.to_string())?;
        let unreadable = |error| format!("{}: {error}", path.display());
        if path.metadata().map_err(unreadable)?.is_file() {
            let name = path
                .to_str()
                .ok_or_else(|| format!("the name of {} is not UTF-8", path.display()))?;
            names
                .entry(path.canonicalize().map_err(unreadable)?)
                .or_insert_with(|| name.to_owned());
        }
    }
    let mut names: Vec<String> = names.into_values().collect();
    names.sort_unstable();
    Ok(names)
}

impl Origin for Files {
    fn name(&self) -> String {
        self.pattern.display().to_string()
    }

    fn open(&mut self, split: &str) -> Box<dyn ByteSource> {
        let open_files = Arc::downgrade(&self.open_files);
        Box::new(FileSplit {
            path: split.into(),
            offset: 0,
            identity: None,
            file: None,
            open_files,
        })
    }

    fn enumerator(&mut self) -> Option<Box<dyn Enumerator<Bookmark>>> {
        let pattern = self.pattern.clone();
        Some(Box::new(move |splits: &mut Splits<Bookmark>, _: &dataflow_core::Context<'_>| {
            let found = find(&pattern).and_then(|names| match names.is_empty() {
                true => Err("no file matches".to_owned()),
                false => Ok(names),
            });
            let cannot_read = |cause| {
                Error::new(
                    ErrorKind::Io,
                    format_args!("cannot read {}: {cause}", pattern.display()),
                )
            };
            found.map_err(cannot_read)?.into_iter().for_each(|name| splits.add(name));
            Ok(Status::Ended)
        }))
    }

    fn files(&self) -> Vec<String> {
        find(&self.pattern).unwrap_or_default()
    }

    fn refusal(&self) -> Option<String> {
        let checked = glob_of(&self.pattern)
            .and_then(|glob| Pattern::new(&glob).map_err(|error| error.to_string()));
        checked.err().map(|cause| format!("{} is no pattern: {cause}", self.name()))
    }

    fn reads(&self, path: &Path) -> bool {
        // The output may not exist yet, and its folder may go by another name in the pattern.
        let matches = |glob: String| {
            let glob = Path::new(&glob);
            let is_named = |name: &std::ffi::OsStr| {
                let pattern = Pattern::new(&name.to_string_lossy());
                pattern.is_ok_and(|it| {
                    path.file_name()
                        .is_some_and(|own| it.matches_path_with(own.as_ref(), AS_A_SHELL))
                })
            };
            let folders = glob
                .parent()
                .filter(|folder| !folder.as_os_str().is_empty())
                .unwrap_or(Path::new("."));
            let mut folders = glob::glob_with(&folders.to_string_lossy(), AS_A_SHELL)
                .into_iter()
                .flatten()
                .flatten();
            glob.file_name().is_some_and(is_named)
                && folders.any(|folder| {
                    is_same_file(path, &folder.join(path.file_name().unwrap_or_default()))
                })
        };
        glob_of(&self.pattern).is_ok_and(matches)
            || find(&self.pattern)
                .is_ok_and(|names| names.iter().any(|name| is_same_file(path, name.as_ref())))
    }
}

/// One of the files.
struct FileSplit {
    path: PathBuf,
    offset: u64,
    /// A hash of which file the path led to when it was first opened.
    identity: Option<u64>,
    file: Option<(File, Arc<()>)>,
    open_files: std::sync::Weak<()>,
}

impl FileSplit {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (mut file, token) = match self.file.take() {
            Some((file, token)) => (file, Some(token)),
            None => {
                let mut file = File::open(&self.path)?;
                let identity =
                    FixedState::default().hash_one(Handle::from_file(file.try_clone()?)?);
                if *self.identity.get_or_insert(identity) != identity {
                    return Err(io::Error::other("it was replaced while it was being read"));
                }
                file.seek(SeekFrom::Start(self.offset))?;
                (file, self.open_files.upgrade().filter(|all| Arc::strong_count(all) <= MOST_OPEN))
            }
        };
        let count = file.read(buffer)?;
        self.offset += count as u64;
        self.file = token.map(|token| (file, token));
        Ok(count)
    }
}

impl ByteSource for FileSplit {
    fn poll_read(&mut self, _: &mut Context<'_>, buffer: &mut [u8]) -> Poll<Result<Read, Error>> {
        let read = self.read(buffer).map(Read::from_count);
        Poll::Ready(
            read.map_err(|error| {
                Error::io(format_args!("cannot read {}", self.path.display()), error)
            }),
        )
    }

    fn path(&self) -> Option<&Path> {
        Some(&self.path)
    }

    fn start_at(&mut self, offset: u64) {
        self.offset = offset;
    }
}
