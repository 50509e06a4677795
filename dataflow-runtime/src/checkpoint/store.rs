//! The manifests in a place. Each appears whole or not at all, and no two jobs write the same.
//!
//! A folder is locked. Elsewhere a job that starts adds a manifest, and so takes the number that
//! a running job would use next, which makes that one fail before it commits or removes anything.

use std::collections::HashSet;
use std::io;
use std::sync::Arc;

use dataflow_core::{GiveUp, Objects, warn};

use super::folder::Folder;
use super::{Checkpoint, Files, Place, trace_saving};

const MAGIC: &[u8; 8] = b"dataflow";
pub(super) const MANIFEST: &str = "checkpoint-";

pub(crate) struct Store {
    pub objects: Arc<dyn Objects>,
    is_locked: bool,
    /// The last manifest that is known to be whole, and the files that it names.
    good: Option<(u64, HashSet<String>)>,
    next: u64,
}

fn number_of(name: &str) -> Option<u64> {
    name.strip_prefix(MANIFEST)?.parse().ok()
}

fn taken_over() -> io::Error {
    io::Error::other("another job has taken that place over")
}

impl Store {
    pub fn for_writing(place: &Place, give_up: GiveUp) -> io::Result<Self> {
        let objects = match place {
            Place::Folder(folder) => Arc::new(Folder::for_writing(folder)?),
            Place::Url(url, open) => Place::open_url(url, *open, give_up)?,
        };
        Ok(Self { objects, is_locked: place.url().is_none(), good: None, next: 1 })
    }

    pub(super) fn for_reading(place: &Place, give_up: GiveUp) -> io::Result<Self> {
        let Place::Folder(folder) = place else { return Self::for_writing(place, give_up) };
        let objects = Arc::new(Folder::for_reading(folder));
        Ok(Self { objects, is_locked: false, good: None, next: 1 })
    }

    /// The number of the next manifest.
    pub fn next(&self) -> u64 {
        self.next
    }

    /// The newest checkpoint that is whole, with its number. `None` if there are no checkpoints.
    /// If a sink `commits`, only the newest of all will do.
    pub fn load(&mut self, commits: bool) -> io::Result<Option<(u64, Checkpoint)>> {
        let mut numbers =
            Vec::from_iter(self.objects.list()?.iter().filter_map(|it| number_of(it)));
        numbers.sort_unstable_by(|a, b| b.cmp(a));
        let Some(newest) = numbers.first() else { return Ok(None) };
        self.next = newest + 1;
        for &number in &numbers {
            let name = format!("{MANIFEST}{number}");
            let file = match self.objects.read(&name, None) {
                // A job that is running there has saved two more since the listing.
                Err(error)
                    if error.kind() == io::ErrorKind::NotFound
                        && !self.objects.list()?.contains(&name) =>
                {
                    return self.load(commits);
                }
                file => file?,
            };
            let Some((format, contents)) = verified(&file) else {
                if commits {
                    return Err(io::Error::other(format!(
                        "{name} is damaged, and the one before it would write again what a sink has \
                         committed since. Restore the file from a backup, or to accept that, delete it"
                    )));
                }
                warn(format_args!("{name} is damaged; trying the checkpoint before it"));
                continue;
            };
            let checkpoint = Checkpoint::decode(format, contents).map_err(io::Error::other)?;
            self.good = Some((number, checkpoint.files().cloned().collect()));
            return Ok(Some((number, checkpoint)));
        }
        Err(io::Error::other(
            "every checkpoint in it is damaged. Restore one from a backup, or to start afresh, name \
             another place",
        ))
    }

    /// Shuts out any job that is still running on this place. `loaded` is its last checkpoint.
    pub fn take_over(&mut self, loaded: &Checkpoint) -> io::Result<()> {
        if self.is_locked {
            return Ok(());
        }
        // Its number is far ahead, so that the other job does not prune it between the two calls.
        let probe = Files::new_name(self.next + 1000);
        self.objects.create(&probe, b"first")?;
        match self.objects.create(&probe, b"second") {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                self.objects.remove(&probe)?;
                self.save(loaded).map(drop)
            }
            Err(error) => Err(error),
            Ok(()) => self.objects.remove(&probe).and(Err(io::Error::other(
                "its server has no conditional writes, so two jobs could corrupt it",
            ))),
        }
    }

    /// Adds a manifest, then removes what neither it nor the good one before it needs. Returns its size.
    pub fn save(&mut self, checkpoint: &Checkpoint) -> io::Result<u64> {
        let mut file = [MAGIC, &Checkpoint::FORMAT.to_le_bytes()[..]].concat();
        file = postcard::to_extend(checkpoint, file).map_err(io::Error::other)?;
        file.extend(crc32fast::hash(&file).to_le_bytes());
        let number = self.next;
        let created = self.objects.create(&format!("{MANIFEST}{number}"), &file);
        created.map_err(|it| {
            if it.kind() == io::ErrorKind::AlreadyExists { taken_over() } else { it }
        })?;

        // The other job may be so far ahead that it has removed its manifest of this number.
        let names = self.objects.list()?;
        if names.iter().any(|name| number_of(name) > Some(number)) {
            return Err(taken_over());
        }
        let files: HashSet<String> = checkpoint.files().cloned().collect();
        let (before, its_files) = self.good.take().unzip();
        let is_needed = |name: &String| match (number_of(name), Files::number_of(name)) {
            (Some(own), _) => own == number || Some(own) == before,
            // A later one belongs to a job that is taking over.
            (_, Some(own)) => {
                own > number || its_files.iter().chain([&files]).any(|it| it.contains(name))
            }
            _ => true,
        };
        let mut unneeded = Vec::from_iter(names.iter().filter(|name| !is_needed(name)));
        // Manifests go first, so that each that is left has its files.
        unneeded.sort_unstable();
        for name in unneeded {
            trace_saving("removing an old file");
            self.objects.remove(name)?;
        }
        (self.good, self.next) = (Some((number, files)), number + 1);
        Ok(file.len() as u64)
    }
}

/// The format and contents of a file whose checksum holds.
fn verified(file: &[u8]) -> Option<(u32, &[u8])> {
    let (checked, checksum) = file.split_last_chunk()?;
    let (format, contents) = checked.strip_prefix(MAGIC)?.split_first_chunk()?;
    let is_whole = crc32fast::hash(checked) == u32::from_le_bytes(*checksum);
    is_whole.then_some((u32::from_le_bytes(*format), contents))
}
