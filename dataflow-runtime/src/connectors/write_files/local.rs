//! Parts on a file system. They are staged as hidden files in the folder, and published by renaming.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::PathBuf;

use super::folder::Store;
use crate::sys::sync_folder;

pub(super) struct Local(pub PathBuf);

impl Local {
    fn staged(&self, name: &str) -> PathBuf {
        self.0.join(format!(".staged-{name}"))
    }

    /// Opens a staged file that has at least `length` bytes.
    fn reopen(&self, name: &str, length: u64) -> io::Result<File> {
        let path = self.staged(name);
        let file = File::options().read(true).write(true).open(&path).map_err(|error| {
            let advice = match error.kind() {
                ErrorKind::NotFound => ". A cluster with checkpoints needs a folder that all share",
                _ => "",
            };
            io::Error::new(error.kind(), format!("{}: {error}{advice}", path.display()))
        })?;
        match file.metadata()?.len() {
            found if found < length => Err(io::Error::other(format!(
                "{} has {found} bytes, but {length} were written",
                path.display()
            ))),
            _ => Ok(file),
        }
    }

    /// Makes the sub-folders of `target`. It follows no link, which could lead out of the folder.
    fn make_parents(&self, target: &str) -> io::Result<PathBuf> {
        let mut folder = self.0.clone();
        for name in target.rsplit_once('/').iter().flat_map(|(parents, _)| parents.split('/')) {
            let inner = folder.join(name);
            match fs::create_dir(&inner) {
                Ok(()) => sync_folder(&folder)?,
                Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
                Err(_) if inner.symlink_metadata()?.is_dir() => {}
                Err(_) => {
                    let inner = inner.display();
                    return Err(io::Error::other(format!(
                        "{inner} is a file or a link, not a folder"
                    )));
                }
            }
            folder = inner;
        }
        Ok(folder)
    }
}

impl Store for Local {
    fn open(&self) -> io::Result<()> {
        fs::create_dir_all(&self.0)
    }

    fn append(&self, name: &str, offset: u64, bytes: Vec<u8>) -> io::Result<()> {
        let mut file =
            if offset == 0 { File::create(self.staged(name))? } else { self.reopen(name, offset)? };
        io::Seek::seek(&mut file, io::SeekFrom::Start(offset))?;
        file.write_all(&bytes)
    }

    fn sync(&self, names: &[&str]) -> io::Result<()> {
        names.iter().try_for_each(|name| self.reopen(name, 0)?.sync_data())?;
        if names.is_empty() { Ok(()) } else { sync_folder(&self.0) }
    }

    fn has(&self, name: &str) -> io::Result<bool> {
        self.staged(name).try_exists()
    }

    fn is_published(&self, target: &str) -> io::Result<bool> {
        self.0.join(target).try_exists()
    }

    fn read(&self, name: &str, length: u64) -> io::Result<Vec<u8>> {
        let (mut file, mut bytes) = (self.reopen(name, length)?, vec![0; length as usize]);
        file.read_exact(&mut bytes).map(|()| bytes)
    }

    fn publish(&self, name: &str, length: Option<u64>, target: &str) -> io::Result<()> {
        let file = self.reopen(name, length.unwrap_or(0))?;
        length.map_or(Ok(()), |length| file.set_len(length))?;
        file.sync_data()?;
        let parent = self.make_parents(target)?;
        fs::rename(self.staged(name), self.0.join(target))?;
        sync_folder(&parent)
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.staged(name))
    }

    fn discard(&self, owner: &str) -> io::Result<()> {
        if !self.0.try_exists()? {
            return Ok(());
        }
        let prefix = self.staged(owner).into_os_string();
        self.0.read_dir()?.try_for_each(|entry| {
            let path = entry?.path();
            let is_own = path.as_os_str().as_encoded_bytes().starts_with(prefix.as_encoded_bytes());
            if is_own { fs::remove_file(path) } else { Ok(()) }
        })
    }
}
