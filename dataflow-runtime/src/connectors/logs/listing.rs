//! Lists the files that a source watches, and the older generations beside them.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use glob::Pattern;

use super::names::{Age, rotated_from, without_compression};
use crate::connectors::disk::Stat;
use crate::connectors::files::AS_A_SHELL;

pub(crate) enum Watched {
    /// One log, whose folder must exist.
    File(PathBuf),
    /// A glob, a folder or a file, none of which need exist yet.
    Pattern(PathBuf),
}

pub(super) struct Listed {
    pub path: PathBuf,
    pub stat: Stat,
    /// The log to which its name says that it belongs. `None` if the source does not want it.
    pub log: Option<String>,
    pub age: Age,
    /// Whether the source names it, and not only its log.
    pub is_named: bool,
}

#[derive(Default)]
pub(super) struct Listing {
    pub files: Vec<Listed>,
    /// Every folder that was looked at or for.
    pub folders: Vec<(PathBuf, Option<Stat>)>,
    /// Whether a file has left while it was being made.
    pub is_torn: bool,
    /// How many names have been looked at.
    pub names: usize,
}

enum Name {
    Exact(OsString),
    Glob(Pattern),
}

impl Name {
    /// `None` for `**`.
    fn of(component: &std::ffi::OsStr) -> Option<Self> {
        let text = component.to_string_lossy();
        let glob = Pattern::new(&text).ok().filter(|_| text.contains(['*', '?', '[']));
        (text != "**").then(|| glob.map_or_else(|| Self::Exact(component.into()), Self::Glob))
    }

    fn any() -> Self {
        Self::Glob(Pattern::new("*").expect("it is a pattern"))
    }

    fn matches(&self, name: &str) -> bool {
        match self {
            Self::Exact(exact) => exact.to_string_lossy() == name,
            Self::Glob(glob) => glob.matches_with(name, AS_A_SHELL),
        }
    }
}

fn or_here(folder: &Path) -> &Path {
    if folder.as_os_str().is_empty() { Path::new(".") } else { folder }
}

impl Listing {
    /// `is_known` says whether the tracker has a log. With `everything`, the files that the source
    /// does not want are listed too, since a generation may have been renamed to anything.
    pub fn of(
        watched: &Watched,
        is_known: &dyn Fn(&str) -> bool,
        everything: bool,
    ) -> io::Result<Self> {
        let mut listing = Self::default();
        let (Watched::File(path) | Watched::Pattern(path)) = watched;
        let (parent, last) = (path.parent().unwrap_or(path), path.file_name().unwrap_or_default());
        let (folders, name) = match watched {
            Watched::Pattern(_) if path.is_dir() => (vec![path.clone()], Name::any()),
            Watched::Pattern(_) if !path.exists() => match Name::of(last) {
                Some(name) => (listing.expand(parent)?, name),
                None => (listing.expand(path)?, Name::any()),
            },
            _ => (vec![parent.to_owned()], Name::Exact(last.into())),
        };
        let mut linked = HashSet::new();
        for folder in &folders {
            listing.add(folder, Some(&name), is_known, everything, &mut linked)?;
        }
        // A log that is a symbolic link is rotated where it leads.
        for folder in linked.into_iter().filter(|_| everything) {
            listing.add(&folder, None, is_known, true, &mut HashSet::new())?;
        }
        Ok(listing)
    }

    fn names_in(
        &mut self,
        folder: &Path,
    ) -> io::Result<Vec<(OsString, Option<std::fs::FileType>)>> {
        use io::ErrorKind::{NotADirectory, NotFound};
        self.folders.push((or_here(folder).to_owned(), Stat::at(or_here(folder))));
        let entries = or_here(folder).read_dir().and_then(|entries| {
            entries.map(|entry| entry.map(|it| (it.file_name(), it.file_type().ok()))).collect()
        });
        entries.or_else(|error| match error.kind() {
            NotFound | NotADirectory => Ok(Vec::new()),
            kind => Err(io::Error::new(kind, format!("{}: {error}", or_here(folder).display()))),
        })
    }

    /// The folders that a glob names. Unlike the glob crate, it tells where it has looked.
    fn expand(&mut self, glob: &Path) -> io::Result<Vec<PathBuf>> {
        let mut found = vec![PathBuf::new()];
        for component in glob {
            let (name, mut parents) = (Name::of(component), std::mem::take(&mut found));
            while let Some(parent) = parents.pop() {
                if let Some(Name::Exact(child)) = &name {
                    found.push(parent.join(child));
                    continue;
                }
                for (child, kind) in self.names_in(&parent)? {
                    let (text, path) = (child.to_string_lossy(), parent.join(&child));
                    match &name {
                        Some(name) if name.matches(&text) && path.is_dir() => found.push(path),
                        // It follows no link, which might lead back up.
                        None if !text.starts_with('.') && kind.is_some_and(|it| it.is_dir()) => {
                            parents.push(path)
                        }
                        _ => {}
                    }
                }
                found.extend(name.is_none().then_some(parent));
            }
        }
        Ok(found)
    }

    fn add(
        &mut self,
        folder: &Path,
        wanted: Option<&Name>,
        is_known: &dyn Fn(&str) -> bool,
        everything: bool,
        linked: &mut HashSet<PathBuf>,
    ) -> io::Result<()> {
        let mut entries = match (self.names_in(folder), wanted) {
            // A folder that cannot be listed may still let a file be opened by its name.
            (Err(_), Some(Name::Exact(name))) => {
                Vec::from_iter(folder.join(name).exists().then(|| (name.clone(), None)))
            }
            (Err(_), None) => Vec::new(),
            (entries, _) => entries?,
        };
        self.names += entries.len();
        if let Some(Name::Exact(own)) = wanted.filter(|_| !everything) {
            let stem = Path::new(own).file_stem().unwrap_or_default().as_encoded_bytes();
            entries.retain(|(name, _)| name.as_encoded_bytes().starts_with(stem));
        }
        let names = HashSet::<_>::from_iter(entries.iter().map(|(name, _)| name.to_string_lossy()));
        let in_folder = |name: &str| folder.join(name).to_string_lossy().into_owned();
        let matches = |name: &str| wanted.is_some_and(|wanted| wanted.matches(name));
        let is_exact = matches!(wanted, Some(Name::Exact(_)));
        let is_log = |name: &str| match is_exact {
            true => matches(name),
            false => names.contains(name) || is_known(&in_folder(name)),
        };
        for (entry, kind) in &entries {
            let (name, path) = (entry.to_string_lossy(), folder.join(entry));
            let is_named = matches(&name);
            let rotated = rotated_from(&name, is_log).filter(|_| !(is_exact && is_named));
            let is_wanted = is_named
                || matches(rotated.as_ref().map_or(without_compression(&name), |(log, _)| log));
            if !is_wanted && !everything {
                continue;
            }
            let is_link = kind.is_some_and(|kind| kind.is_symlink());
            match path.metadata() {
                Ok(file) if file.is_file() => {
                    let target =
                        (is_link && is_wanted && everything).then(|| path.canonicalize().ok());
                    linked.extend(target.flatten().and_then(|it| Some(it.parent()?.to_owned())));
                    let (log, age) = rotated.unwrap_or_else(|| (name.to_string(), Age::Current));
                    let log = is_wanted.then(|| in_folder(&log));
                    self.files.push(Listed { path, stat: Stat::of(&file), log, age, is_named });
                }
                Ok(_) => {}
                // A link's target may yet be made, which changes nothing in this folder.
                Err(_) if is_link => self.folders.push((path, None)),
                Err(error) if error.kind() == io::ErrorKind::NotFound => self.is_torn |= is_wanted,
                Err(error) if is_named => {
                    return Err(io::Error::new(
                        error.kind(),
                        format!("{}: {error}", path.display()),
                    ));
                }
                Err(_) => {}
            }
        }
        Ok(())
    }
}
