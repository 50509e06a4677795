//! `file(path)` and `files(pattern)`: which files are read, each as a split, and whether they are
//! followed.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use dataflow_core::{Context, Enumerator, Error, ErrorKind, Result, Split, Splits, Status};
use glob::{MatchOptions, Pattern};

use super::disk::Descriptors;
use super::file::{bytes_of, is_stream};
use super::lines::{Bookmark, ByteSource};
use super::logs::{Watched, Watcher};
use super::remote::RemoteFiles;
use super::text::{LineSource, Position, Transport};
use crate::sys::is_same_file;

/// As in a shell, `*` finds no hidden file, such as an editor's or one that is half written.
pub(super) const AS_A_SHELL: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: true,
};

/// The lines of a file.
pub fn file(path: &(impl AsRef<Path> + ?Sized)) -> LineSource<Files> {
    Files::source(path.as_ref(), Naming::File)
}

/// The lines of many files.
pub fn files(pattern: &(impl AsRef<Path> + ?Sized)) -> LineSource<Files> {
    Files::source(pattern.as_ref(), Naming::Pattern)
}

/// The lines of many files if `path` is a folder or a glob, and else of one.
pub(super) fn file_or_files(path: &Path) -> LineSource<Files> {
    let is_glob = || path.to_string_lossy().contains(['*', '?', '[']);
    let is_many = path.metadata().map_or_else(|_| is_glob(), |found| found.is_dir());
    Files::source(path, if is_many { Naming::Pattern } else { Naming::File })
}

#[derive(Clone, Copy, PartialEq)]
enum Naming {
    File,
    Pattern,
}

/// Where a log is read from at a job's first start.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    /// Its first line.
    Start,
    /// The first line that is written afterwards.
    End,
}

pub struct Files {
    pattern: PathBuf,
    naming: Naming,
    descriptors: Descriptors,
    follows: bool,
    from: Start,
    watcher: Option<Watcher>,
    /// For a URL. An error says what is wrong with it.
    remote: Option<Result<RemoteFiles, String>>,
}

impl<F> LineSource<Files, F> {
    /// Whether to go on through growth, truncation and rotation.
    pub fn follow(mut self, follow: bool) -> Self {
        self.transport.follows = follow;
        self
    }

    /// Whether to follow the files, and to find new ones.
    pub fn watch(mut self, watch: bool) -> Self {
        if watch && !is_pipe(&self.transport.pattern) {
            self.transport.naming = Naming::Pattern;
        }
        self.follow(watch)
    }

    /// Whether to skip what is there at the first start.
    pub fn from(mut self, from: Start) -> Self {
        self.transport.from = from;
        self
    }
}

fn is_pipe(path: &Path) -> bool {
    is_stream(path) && !path.is_dir()
}

fn not_as_it_was(name: &str, error: std::io::Error) -> dataflow_core::BoxError {
    changed(format_args!("the input {name} is not as it was: {error}"))
}

fn changed(cause: impl std::fmt::Display) -> dataflow_core::BoxError {
    Error::new(ErrorKind::Checkpoint, cause).into()
}

impl Files {
    fn source(pattern: &Path, naming: Naming) -> LineSource<Self> {
        let remote = RemoteFiles::of(pattern);
        let naming = if remote.is_some() { Naming::Pattern } else { naming };
        let descriptors = match naming {
            Naming::File => Descriptors::of_process(),
            Naming::Pattern => Descriptors::of_pattern(),
        };
        let pattern = pattern.to_owned();
        LineSource::new(Self {
            pattern,
            naming,
            descriptors,
            follows: false,
            from: Start::Start,
            watcher: None,
            remote,
        })
    }

    fn remote(&self) -> Option<&RemoteFiles> {
        self.remote.as_ref()?.as_ref().ok()
    }

    fn path_of<'p>(&'p self, split: &'p str) -> &'p Path {
        if self.naming == Naming::File { &self.pattern } else { Path::new(split) }
    }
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

impl Transport for Files {
    fn name(&self) -> String {
        self.pattern.display().to_string()
    }

    fn open(&mut self, split: &str) -> Box<dyn ByteSource> {
        match self.remote() {
            Some(remote) => remote.bytes_of(split, None),
            None => bytes_of(self.path_of(split), &self.descriptors),
        }
    }

    fn watcher(&mut self) -> Option<&Watcher> {
        if self.watcher.is_none() && self.follows && self.remote.is_none() {
            let watched = match self.naming {
                // A pipe has no length to watch, and ends when its writer says so.
                Naming::File if is_stream(&self.pattern) => return None,
                Naming::File => Watched::File(self.pattern.clone()),
                Naming::Pattern => Watched::Pattern(self.pattern.clone()),
            };
            self.watcher = Some(Watcher::new(self.name(), watched, self.from == Start::End));
        }
        self.watcher.as_ref()
    }

    fn enumerator(&mut self) -> Option<Box<dyn Enumerator<Position>>> {
        (self.naming == Naming::Pattern).then_some(())?;
        if let Some(remote) = self.remote() {
            return Some(remote.enumerator(self.follows));
        }
        if let Some(watcher) = self.watcher() {
            return Some(Box::new(watcher.clone()));
        }
        let pattern = self.pattern.clone();
        Some(Box::new(move |splits: &mut Splits<Position>, _: &Context<'_>| {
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

    fn reopen(&mut self, split: &str, bookmark: &Bookmark) -> Result<Box<dyn ByteSource>> {
        if let Some(remote) = self.remote() {
            return Ok(remote.bytes_of(split, Some(bookmark)));
        }
        bookmark.check(self.path_of(split), false).map_err(|error| not_as_it_was(split, error))?;
        Ok(self.open(split))
    }

    fn resume(&mut self, splits: &[Split<Position>], is_finished: bool) -> Result<()> {
        let (name, is_one) = (self.name(), self.naming == Naming::File);
        if is_one && is_stream(&self.pattern) {
            return Err(super::refusal(format_args!(
                "{name} is not a regular file, so it cannot be read again. Say `replay = false`"
            )));
        }
        let was_watched = splits.iter().any(|split| split.name == Watcher::STARTED);
        self.remote().inspect(|remote| remote.resume(splits));
        if self.remote.is_none() && !splits.is_empty() && was_watched != (self.follows && !is_one) {
            let then = if was_watched { "with" } else { "without" };
            return Err(changed(format_args!("the input {name} was read {then} `watch = true`")));
        }
        if let Some(watcher) = self.watcher().filter(|_| !is_finished) {
            watcher.resume(splits);
            return Ok(());
        }
        // A `take` may have ended the job, which then has no use for more input.
        let mut has_read_all = is_finished && !self.follows;
        for Split { name, position, has_ended, .. } in splits {
            let position =
                position.as_ref().filter(|it| !is_finished || matches!(it, Position::File(_)));
            let bookmark = position.map(Position::bookmark).transpose()?.flatten();
            has_read_all &= bookmark.is_some_and(|bookmark| bookmark.is_at_end);
            // A file that is not here may have been deleted once it was read, or be another
            // process's. Its reader checks it again.
            let path = self.path_of(name);
            if let Some(bookmark) = bookmark.filter(|_| path.exists() || is_one && !has_ended) {
                bookmark.check(path, is_finished).map_err(|error| not_as_it_was(name, error))?;
            }
        }
        let known = HashSet::<&String>::from_iter(splits.iter().map(|split| &split.name));
        let found = (has_read_all && !is_one).then(|| match self.remote() {
            Some(remote) => remote.list().unwrap_or_default(),
            None => find(&self.pattern).unwrap_or_default(),
        });
        match found.unwrap_or_default().iter().find(|name| !known.contains(name)) {
            Some(new) => {
                Err(changed(format_args!("the job has finished, and the input {new} is new since")))
            }
            None => Ok(()),
        }
    }

    fn refusal(&self) -> Option<String> {
        match &self.remote {
            Some(Ok(_)) if self.from == Start::End => {
                return Some("`s3://` takes no `from = end`".into());
            }
            Some(remote) => return remote.as_ref().err().cloned(),
            None => {}
        }
        if self.from == Start::End && !self.follows {
            let option = if self.naming == Naming::File { "`follow = true` or " } else { "" };
            return Some(format!("`from = end` would read nothing without {option}`watch = true`"));
        }
        (self.naming == Naming::Pattern).then_some(())?;
        let checked = glob_of(&self.pattern)
            .and_then(|glob| Pattern::new(&glob).map_err(|error| error.to_string()));
        checked.err().map(|cause| format!("{} is no pattern: {cause}", self.name()))
    }

    fn reads(&self, path: &Path) -> bool {
        if self.naming == Naming::File {
            return is_same_file(path, &self.pattern);
        }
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
