//! `write_files`: part files, from every worker.
//!
//! A writer appends each part's records to a hidden *staged* file. A checkpoint holds the length of
//! every staged file, so a part can stay open across checkpoints. Once a part is closed and a
//! checkpoint says so, it is *published* under its final name. After a crash, all parts in the
//! checkpoint are cut back to their lengths and published, and all others are discarded.

mod folder;
mod local;
mod remote;
mod sub_folder;
mod writer;

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::marker::PhantomData;
use std::path::Path;
use std::time::Duration;

use dataflow_core::{Context, FileFormat, OpenRemote, Result, Sink, Transaction, warn};
use serde::{Deserialize, Serialize};

use folder::{Folder, Store};
pub use writer::PartWriter;

/// The sink of `write_files`, in the format `F`.
pub struct PartFiles<F> {
    folder: io::Result<Folder>,
    roll: Duration,
    /// Starts the names of this process's staged files. Process 0 keeps its own from run to run.
    owner: String,
    format: PhantomData<fn() -> F>,
}

/// What one writer has staged.
#[derive(Clone, Serialize, Deserialize)]
pub struct Staged {
    owner: String,
    worker: usize,
    parts: Vec<Part>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Part {
    /// The name of its staged file.
    name: String,
    length: u64,
    /// Its final path within the folder.
    target: String,
    is_closed: bool,
    /// Whether it differs from what the last checkpoint has.
    has_changed: bool,
}

impl Part {
    /// The staged file that is to be published.
    fn finished<F: FileFormat>(&self) -> String {
        match F::CONVERT {
            Some(_) => format!("{}-{}", self.name, self.length),
            None => self.name.clone(),
        }
    }

    /// Makes that file, once the part is closed.
    fn finish<F: FileFormat>(&self, store: &dyn Store) -> Result<()> {
        let Some(convert) = F::CONVERT else { return Ok(()) };
        let converted = convert(store.read(&self.name, self.length)?)?;
        Ok(store.append(&self.finished::<F>(), 0, converted)?)
    }

    fn publish<F: FileFormat>(&self, store: &dyn Store) -> Result<()> {
        let length = F::CONVERT.is_none().then_some(self.length);
        store.publish(&self.finished::<F>(), length, &self.target)?;
        if F::CONVERT.is_some() {
            store.remove(&self.name)?;
        }
        Ok(())
    }
}

impl<F> PartFiles<F> {
    /// Part files in a folder or under an `s3://` URL, each closed once it is `roll` old.
    pub fn new(folder: &Path, roll: Duration, open_remote: OpenRemote) -> Self {
        let (folder, owner) = (Folder::new(folder, open_remote), random_name());
        Self { folder, roll, owner, format: PhantomData }
    }

    /// Publishes every record in the transaction that has it.
    pub(crate) fn roll_at_once(&mut self) {
        self.roll = Duration::ZERO;
    }

    fn folder(&self) -> Result<&Folder> {
        self.folder.as_ref().map_err(super::refusal)
    }
}

impl<F: FileFormat> Sink for PartFiles<F> {
    type Writer = PartWriter<F>;

    const IS_PARALLEL: bool = true;
    const SPAWNS: bool = false;

    fn open(&mut self, cx: &Context<'_>) -> Result<PartWriter<F>> {
        self.folder()?.each(cx, [()], |store, ()| Ok(store.open()?))?;
        Ok(PartWriter::new(self.folder()?.clone(), self.owner.clone(), self.roll))
    }

    fn sync(&mut self, staged: &Staged, _: &Context<'_>) -> Result<()> {
        let changed = staged.parts.iter().filter(|part| part.has_changed);
        Ok(self.folder()?.store().sync(&Vec::from_iter(changed.map(|part| &*part.name)))?)
    }

    fn commit(&mut self, _: Transaction, staged: Staged, cx: &Context<'_>) -> Result<()> {
        let closed = staged.parts.iter().filter(|part| part.is_closed);
        self.folder()?.each(cx, closed, |store, part| part.publish::<F>(store))
    }

    fn recover(&mut self, saved: Vec<(Transaction, Staged)>, cx: &Context<'_>) -> Result<()> {
        let mut saved = Vec::from_iter(saved.into_iter().map(|(_, staged)| staged));
        let folder = self.folder()?;
        folder.each(cx, saved.iter().flat_map(|staged| &staged.parts), |store, part| {
            if store.has(&part.name)? {
                part.finish::<F>(store)?;
                part.publish::<F>(store)?;
            } else if !store.is_published(&part.target)? {
                // That is no failure, since a consumer may take the files that are published.
                warn(format_args!(
                    "{}/{} is missing, and so is its staged file. Unless it was moved away, its \
                     records are lost",
                    folder.name(),
                    part.target
                ));
            }
            Ok(())
        })?;
        saved.sort_by_key(|staged| staged.worker);
        saved.dedup_by(|a, b| a.owner == b.owner);
        folder.each(cx, &saved, |store, staged| Ok(store.discard(&staged.owner)?))?;
        // So the next recovery finds this run's files, even if this run never saves a checkpoint.
        if let Some(first) = saved.into_iter().next() {
            self.owner = first.owner;
        }
        Ok(())
    }

    fn name(&self) -> Option<String> {
        Some(format!("{}/*.{}", self.folder.as_ref().ok()?.name(), F::EXTENSION))
    }

    fn validate(&self) -> Result<()> {
        self.folder().map(drop)
    }
}

fn random_name() -> String {
    // Its keys come from the system's source of randomness, and differ each time.
    format!("{:016x}", RandomState::new().hash_one(0))
}
