//! Matches a listing with the tracker's table: finds each generation, or a copy of it, and then
//! admits the files that are new.
//!
//! Rotation goes on meanwhile, so a listing may be out of date at once. Nothing is therefore given
//! up on, or taken for new, until another listing agrees.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use super::generation::{Generation, Opened, Place, Tracked};
use super::head::{Fit, Head};
use super::listing::{Listed, Listing};
use super::names::{Age, without_compression};
use super::tracker::{Log, Probe, Tracker};
use crate::connectors::disk::{Descriptors, FileId, KnownBytes};

/// After so many listings without it, a generation is gone.
const SEARCHES: u32 = 3;
/// A folder's time may be too coarse to show a change that comes so soon after the last.
const COARSE: Duration = Duration::from_secs(2);
/// Rotation sets the owner and the mode of a file after making it.
const UNREADABLE: Duration = Duration::from_secs(5);

/// For each file that is a generation, its log and its number.
type Owners = HashMap<FileId, (String, u64)>;

/// One listing, as it is being matched.
struct Round<'l> {
    listing: &'l Listing,
    /// For each file, its best name.
    by_id: HashMap<FileId, &'l Listed>,
    by_path: HashMap<&'l Path, &'l Listed>,
    /// Oldest first.
    by_log: HashMap<&'l str, Vec<&'l Listed>>,
    owners: Owners,
    changed: BTreeSet<String>,
    is_torn: bool,
    /// The logs whose files have been found out of date.
    unsettled: HashSet<String>,
    failure: Option<io::Error>,
}

impl<'l> Round<'l> {
    fn new(listing: &'l Listing) -> Self {
        let mut files = Vec::from_iter(&listing.files);
        // A file comes before its compressed copy, which may be half written.
        files.sort_by_key(|file| (file.log.is_none(), &file.age, file.path.as_os_str()));
        let (mut by_id, mut by_log) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for &file in &files {
            let best: &Listed = by_id.entry(file.stat.id).or_insert(file);
            if let Some(log) = file.log.as_deref().filter(|_| std::ptr::eq(best, file)) {
                by_log.entry(log).or_default().push(file);
            }
        }
        Self {
            listing,
            by_id,
            by_path: files.iter().map(|&file| (&*file.path, file)).collect(),
            by_log,
            owners: HashMap::new(),
            changed: BTreeSet::new(),
            is_torn: listing.is_torn,
            unsettled: HashSet::new(),
            failure: None,
        }
    }

    /// Finds a generation by its inode.
    fn locate(&mut self, log: &str, file: &mut Tracked, descriptors: &Descriptors) {
        let before = file.place;
        match self.by_id.get(&file.saved.id).filter(|it| !self.owners.contains_key(&it.stat.id)) {
            Some(listed) if before == Place::At(listed.stat) => {
                if listed.path != file.path {
                    file.rename(listed);
                    file.changed_at = Instant::now();
                    self.changed.insert(log.to_owned());
                }
            }
            Some(listed) if before != Place::Gone => {
                if file.check(listed, descriptors).is_err() {
                    file.lose();
                }
            }
            _ => file.lose(),
        }
        self.note(log, file, before);
    }

    fn note(&mut self, log: &str, file: &Tracked, before: Place) {
        if let Place::At(stat) = file.place {
            self.owners.insert(stat.id, (log.to_owned(), file.number));
        }
        if file.place != before {
            self.changed.insert(log.to_owned());
        }
    }

    /// Finds a copy of a generation that has been truncated or deleted, or else gives it up.
    fn adopt(&mut self, log: &str, file: &mut Tracked, descriptors: &Descriptors) {
        let before @ Place::Missing(searches) = file.place else { return };
        let is_last_search = searches + 1 >= SEARCHES;
        let is_truncated = self.by_id.contains_key(&file.saved.id);
        // A new file of another log may begin like a deleted one, as CSV files do.
        let compressed = [".gz", ".zst"].map(|ending| format!("{}{ending}", file.saved.name));
        let compressed = compressed.iter().filter_map(|name| self.by_path.get(Path::new(name)));
        let own = self.by_log.get(log).into_iter().flatten();
        let others = self.listing.files.iter().take(if is_truncated && searches > 0 {
            usize::MAX
        } else {
            0
        });
        let others = others
            .filter(|it| it.log.as_deref() != Some(log) && it.path.parent() == file.path.parent());
        let (mut best, mut is_sure) = (None, !self.is_torn);
        for listed in own.chain(compressed).copied().chain(others) {
            let is_rotated = listed.age != Age::Current;
            // The same name with the same start is a file that was restored or moved to another disk.
            let is_early = !is_rotated && listed.log.as_deref() == Some(log) && !is_last_search;
            if listed.stat.length == 0 || is_early || self.owners.contains_key(&listed.stat.id) {
                continue;
            }
            match Opened::new(listed, descriptors).and_then(|it| Ok((file.fit(&it)?, it))) {
                Ok((Fit::Whole, opened)) => {
                    best = Some(opened);
                    break;
                }
                Ok((Fit::Short, opened)) if is_rotated && searches > 0 => {
                    best = best.or(Some(opened))
                }
                Ok(_) => {}
                Err(error) if error.kind() == io::ErrorKind::NotFound => is_sure = false,
                // To give it up would be to read it again once it can be opened.
                Err(error) if listed.stat.id == file.saved.id => {
                    let error =
                        io::Error::new(error.kind(), format!("{}: {error}", listed.path.display()));
                    if file.changed_at.elapsed() > UNREADABLE {
                        self.failure = Some(error);
                    }
                    return;
                }
                Err(error) => is_sure &= error.raw_os_error().is_none(),
            }
        }
        match best {
            Some(opened) => drop(file.settle(&opened)),
            None if !is_sure && file.changed_at.elapsed() < UNREADABLE => {}
            None if !is_last_search => file.place = Place::Missing(searches + 1),
            None => give_up(file),
        }
        self.note(log, file, before);
    }

    /// Whether `file` is a copy that rotation has made of a generation which is still there.
    fn is_copy(&self, file: &Opened<'_>, log: &Log, descriptors: &Descriptors) -> io::Result<bool> {
        let name = file.listed.path.to_string_lossy();
        if file.is_compressed {
            let plain = self.by_path.get(Path::new(without_compression(&name)));
            let Some(plain) = plain.filter(|it| it.stat.id != file.stat.id) else {
                return Ok(false);
            };
            let Some(head) = Head::of(&mut Opened::new(plain, descriptors)?.contents()?)? else {
                return Ok(false);
            };
            return Ok(head.fit(&mut file.contents()?).map_or(true, |fit| fit != Fit::None));
        }
        let originals =
            log.files.iter().filter(|it| it.age == Age::Current && !it.saved.is_compressed);
        for original in originals.filter(|_| file.listed.age != Age::Current) {
            let (Place::At(stat), Some(listed)) =
                (original.place, self.by_id.get(&original.saved.id))
            else {
                continue;
            };
            let opened = Opened::new(listed, descriptors)?;
            let known = |it: &Opened<'_>| it.handle.with(|it| KnownBytes::of(it, file.stat.length));
            if file.stat.id.created >= stat.id.created && known(file)? == known(&opened)? {
                return Ok(true);
            }
            // It has been truncated since it was found.
            if original.fit(&opened)? != Fit::Whole {
                return Err(io::ErrorKind::NotFound.into());
            }
        }
        Ok(false)
    }

    /// A new generation, unless the file has nothing of its own yet.
    fn inspect(
        &self,
        listed: &Listed,
        log: &Log,
        is_skipped: bool,
        descriptors: &Descriptors,
    ) -> io::Result<Option<Tracked>> {
        let file = Opened::new(listed, descriptors)?;
        if self.is_copy(&file, log, descriptors)? {
            return Ok(None);
        }
        let head = match Head::of(&mut file.contents()?) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => None,
            head => head?,
        };
        let mut new = Tracked::new(Generation {
            head,
            is_compressed: file.is_compressed,
            ..Generation::default()
        });
        if head.is_none() {
            return Ok(None);
        }
        new.settle(&file)?;
        if is_skipped {
            let skipped = if file.is_compressed { u64::MAX } else { file.stat.length };
            (new.saved.skipped, new.saved.is_done) = (skipped, true);
        }
        Ok(Some(new))
    }
}

fn give_up(file: &mut Tracked) {
    let Generation { name, size, is_done, .. } = &file.saved;
    // The reader reports the bytes that are known to be lost.
    if !file.was_seen && !is_done && *size <= file.saved.handed_out() {
        dataflow_core::warn(format_args!(
            "{name} was deleted or truncated while the job was down, and no copy is beside it. \
             Anything that was written after its first {} bytes is lost",
            file.saved.handed_out()
        ));
    }
    (file.place, file.is_current, file.changed_at) = (Place::Gone, false, Instant::now());
}

impl Tracker {
    /// Lists the files until the table agrees with them, or leaves that to a later tick.
    pub fn list(&mut self) -> io::Result<()> {
        // An earlier run that did not follow the log has noted nothing of its older files.
        let is_bare = |log: &Log| log.files.iter().any(|file| file.saved.head.is_none());
        let skips_older = self.logs.values().any(is_bare);
        // What is there at the first start is known only once a listing has held.
        let rounds = if self.is_first_start || skips_older { 100 } else { SEARCHES + 1 };
        let mut is_settled = false;
        self.lists_at = None;
        for _ in 0..rounds {
            let searches = self.logs.values().any(|log| log.files.iter().any(Tracked::is_missing));
            let listing =
                Listing::of(&self.watched, &|name| self.logs.contains_key(name), searches)?;
            let owners;
            (owners, is_settled) = self.take_in(&listing, skips_older)?;
            let probes = listing.files.into_iter().filter_map(|listed| {
                let owner = owners.get(&listed.stat.id).cloned();
                (owner.is_some() || listed.log.is_some()).then_some(Probe { listed, owner })
            });
            (self.probes, self.folders) = (probes.collect(), listing.folders);
            let effort = 5 * self.probes.len() + listing.names;
            self.rests_until = Instant::now() + Duration::from_micros(10) * effort as u32;
            if is_settled {
                break;
            }
        }
        self.is_first_start = false;
        self.mark_active();
        let ages =
            self.folders.iter().filter_map(|(_, stat)| stat.as_ref()?.modified?.elapsed().ok());
        match ages.min() {
            _ if !is_settled => self.list_within(Duration::ZERO),
            Some(age) if age < COARSE => self.list_within(COARSE / 4),
            _ if !self.unreadable.is_empty() => self.list_within(COARSE / 4),
            _ => {}
        }
        Ok(())
    }

    /// Returns the generation that each file is, and whether nothing is left open.
    fn take_in(&mut self, listing: &Listing, skips_older: bool) -> io::Result<(Owners, bool)> {
        let mut round = Round::new(listing);
        for step in [Round::locate, Round::adopt] {
            for (name, log) in &mut self.logs {
                log.files
                    .iter_mut()
                    .for_each(|file| step(&mut round, name, file, &self.descriptors));
            }
        }
        round.failure.take().map_or(Ok(()), Err)?;
        let unreadable = std::mem::take(&mut self.unreadable);
        // The copy of a truncated file may have any name.
        let is_truncated =
            |file: &Tracked| file.is_missing() && round.by_id.contains_key(&file.saved.id);
        let admits = !self.logs.values().flat_map(|log| &log.files).any(is_truncated);
        for (name, files) in round.by_log.clone().into_iter().filter(|_| admits) {
            self.admit(&mut round, name, &files, skips_older, &unreadable)?;
        }
        for (name, log) in &mut self.logs {
            let current = round.by_path.get(Path::new(name)).filter(|it| it.is_named);
            let has_current = current.is_some_and(|it| {
                !round.owners.contains_key(&it.stat.id) && without_compression(name) == name
            });
            if std::mem::replace(&mut log.has_current, has_current) != has_current {
                round.changed.insert(name.clone());
            }
            if log.files.iter().any(Tracked::is_missing) {
                round.unsettled.insert(name.clone());
            }
            if log.files.iter().any(|file| file.unlisted().is_some()) {
                self.lingering.insert(name.clone());
            }
        }
        round.changed.iter().for_each(|name| self.announce(name));
        Ok((round.owners, round.unsettled.is_empty() && !round.is_torn))
    }

    /// Adds the new files of a log.
    fn admit(
        &mut self,
        round: &mut Round<'_>,
        name: &str,
        files: &[&Listed],
        skips_older: bool,
        unreadable: &HashMap<std::path::PathBuf, Instant>,
    ) -> io::Result<()> {
        let new = Vec::from_iter(files.iter().filter(|it| !round.owners.contains_key(&it.stat.id)));
        if new.is_empty()
            || self.logs.get(name).is_some_and(|log| log.files.iter().any(Tracked::is_missing))
        {
            return Ok(());
        }
        if !self.logs.contains_key(name) {
            round.changed.insert(name.to_owned());
        }
        let log = self.logs.entry(name.to_owned()).or_default();
        let resumed = log.files.first().filter(|_| skips_older).map(|file| file.age.clone());
        let known = log.files.len();
        // The newest first, so that a copy finds its original.
        for &&listed in new.iter().rev().filter(|listed| listed.stat.length > 0) {
            let is_skipped = self.is_first_start && (self.starts_at_end || !listed.is_named)
                || resumed.as_ref().is_some_and(|resumed| listed.age < *resumed);
            let error = match round.inspect(listed, log, is_skipped, &self.descriptors) {
                Ok(file) => {
                    log.files.extend(file);
                    continue;
                }
                Err(error) => error,
            };
            let since = unreadable.get(&listed.path).copied().unwrap_or_else(Instant::now);
            let is_lasting = error.kind() == io::ErrorKind::Unsupported || self.is_first_start;
            let explained = format!("{}: {error}", listed.path.display());
            if error.kind() == io::ErrorKind::NotFound {
                // An older generation may have been renamed, and must come before these.
                log.files.truncate(known);
                round.unsettled.insert(name.to_owned());
                return Ok(());
            } else if is_skipped && listed.age != Age::Current {
                self.ignored.insert(listed.stat.id);
            } else if self.ignored.contains(&listed.stat.id) {
            } else if !is_lasting && since.elapsed() < UNREADABLE {
                self.unreadable.insert(listed.path.clone(), since);
            } else if listed.is_named {
                return Err(io::Error::new(error.kind(), explained));
            } else {
                dataflow_core::warn(format_args!("cannot read the rotated file {explained}"));
                self.ignored.insert(listed.stat.id);
            }
        }
        for file in log.files.split_off(known).into_iter().rev() {
            round.note(name, &file, Place::Gone);
            // It comes before those at their own names, if it was found after them.
            let is_newer = |it: &&Tracked| {
                it.is_current && !file.is_current || skips_older && it.age > file.age
            };
            let newer = log.files.iter().rev().take_while(is_newer).count();
            log.files.insert(log.files.len() - newer, file);
        }
        Ok(())
    }
}
