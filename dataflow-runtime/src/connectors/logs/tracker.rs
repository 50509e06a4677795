//! The table of a source's logs, and the quick look for changes that keeps it true.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::path::PathBuf;
use std::task::Waker;
use std::time::{Duration, Instant};

use super::generation::{Generation, Place, Tracked};
use super::listing::{Listed, Watched};
use crate::connectors::disk::{Descriptors, FileId, Stat};
use crate::connectors::text::Position;

/// How long a file that has changed is looked at on every tick, or kept open once it is deleted.
const ACTIVE: Duration = Duration::from_secs(5);
/// How many quiet files one tick looks at, which bounds what thousands of them cost.
const QUIET_PER_TICK: usize = 100;
const ACTIVE_PER_TICK: usize = 500;
const FOLDERS_PER_TICK: usize = 8;

#[derive(Default, PartialEq)]
pub(super) enum State {
    /// The job has no split for it yet.
    #[default]
    New,
    Open,
    /// Its split has ended, but stays in checkpoints so that its files are not read again.
    Ended,
}

#[derive(Default)]
pub(super) struct Log {
    /// Oldest first.
    pub files: Vec<Tracked>,
    /// Whether a file stands at its name, even an empty one, to which a program may write.
    pub has_current: bool,
    pub state: State,
    pub waker: Option<Waker>,
}

impl Log {
    pub fn position(&self) -> Position {
        Position::Log { files: self.files.iter().map(|file| file.saved.clone()).collect() }
    }

    pub fn file(&mut self, number: u64) -> Option<&mut Tracked> {
        self.files.iter_mut().find(|file| file.number == number)
    }

    /// Whether more may be written to it.
    pub fn is_live(&self) -> bool {
        self.has_current || self.files.iter().any(|file| file.is_current)
    }
}

/// A file as it was last seen.
pub(super) struct Probe {
    pub listed: Listed,
    /// Its log and its number, unless it is empty or a copy.
    pub owner: Option<(String, u64)>,
}

pub(super) struct Tracker {
    pub watched: Watched,
    pub descriptors: Descriptors,
    pub logs: HashMap<String, Log>,
    /// Whether the job has never listed its files before, and whether it then skips their lines.
    pub is_first_start: bool,
    pub starts_at_end: bool,
    /// The logs without an open split that have changed, and the enumerator that is told of them.
    pub news: BTreeSet<String>,
    pub enumerator: Option<Waker>,
    pub failure: Option<io::Error>,
    /// When the folders are to be listed again.
    pub lists_at: Option<Instant>,
    /// Listing costs more than a look at each file, so large folders are listed less often.
    pub rests_until: Instant,
    pub probes: Vec<Probe>,
    pub folders: Vec<(PathBuf, Option<Stat>)>,
    /// The probes that have changed lately.
    pub active: HashMap<usize, Instant>,
    /// The logs that have a deleted file open.
    pub lingering: HashSet<String>,
    /// Since when each of these files could not be read.
    pub unreadable: HashMap<PathBuf, Instant>,
    /// The rotated files that cannot be read, and have been warned of.
    pub ignored: HashSet<FileId>,
    ticks: usize,
}

impl Tracker {
    pub fn new(watched: Watched, starts_at_end: bool) -> Self {
        Self {
            descriptors: match watched {
                Watched::File(_) => Descriptors::of_process(),
                Watched::Pattern(_) => Descriptors::of_pattern(),
            },
            watched,
            logs: HashMap::new(),
            is_first_start: true,
            starts_at_end,
            news: BTreeSet::new(),
            enumerator: None,
            failure: None,
            lists_at: None,
            rests_until: Instant::now(),
            probes: Vec::new(),
            folders: Vec::new(),
            active: HashMap::new(),
            lingering: HashSet::new(),
            unreadable: HashMap::new(),
            ignored: HashSet::new(),
            ticks: 0,
        }
    }

    /// Takes over what a checkpoint has of a log.
    pub fn restore(&mut self, name: &str, position: &Position, state: State) {
        let files = match position {
            Position::Log { files } => files.clone(),
            Position::File(bookmark) if bookmark.bytes_read == 0 => return,
            Position::File(bookmark) => {
                let (name, bookmark) = (name.to_owned(), Some(bookmark.clone()));
                vec![Generation { name, bookmark, ..Generation::default() }]
            }
        };
        self.is_first_start = false;
        let files = files.into_iter().map(Tracked::new).collect();
        self.logs.insert(name.to_owned(), Log { files, state, ..Log::default() });
    }

    /// Wakes whoever reads this log, or will.
    pub fn announce(&mut self, name: &str) {
        let waker = match self.logs.get(name) {
            Some(log) if log.state == State::Open => &log.waker,
            _ => {
                self.news.insert(name.to_owned());
                &self.enumerator
            }
        };
        waker.iter().for_each(Waker::wake_by_ref);
    }

    pub fn list_within(&mut self, wait: Duration) {
        let due = (Instant::now() + wait).max(self.rests_until);
        self.lists_at = Some(self.lists_at.map_or(due, |other| other.min(due)));
    }

    pub fn tick(&mut self) {
        let ticks = self.ticks;
        self.ticks += 1;
        let share =
            |count: usize, most| (0..count.min(most)).map(move |n| (ticks * most + n) % count);
        let has_changed = |index: usize| Stat::at(&self.folders[index].0) != self.folders[index].1;
        if share(self.folders.len(), FOLDERS_PER_TICK).any(has_changed) {
            self.list_within(Duration::ZERO);
        }
        for (index, _) in
            Vec::from_iter(self.active.extract_if(|_, since| since.elapsed() > ACTIVE))
        {
            self.release(index);
        }
        let active = Vec::from_iter(self.active.keys().copied());
        let active = share(active.len(), ACTIVE_PER_TICK).map(|index| active[index]);
        for index in active.chain(share(self.probes.len(), QUIET_PER_TICK)) {
            self.probe(index);
        }
        for name in std::mem::take(&mut self.lingering) {
            self.linger(name);
        }
        if self.lists_at.is_some_and(|due| due <= Instant::now())
            && let Err(error) = self.list()
        {
            self.failure = Some(error);
            let readers = self.logs.values().filter_map(|log| log.waker.as_ref());
            readers.chain(&self.enumerator).for_each(Waker::wake_by_ref);
        }
    }

    /// Notes growth. Any other change takes a listing to explain.
    fn probe(&mut self, index: usize) {
        let Probe { listed, owner } = &mut self.probes[index];
        let stat = Stat::at(&listed.path);
        if stat == Some(listed.stat) {
            return;
        }
        let grown = stat.filter(|stat| stat.id == listed.stat.id).zip(owner.as_ref()).and_then(
            |(stat, (log, number))| {
                let file = self.logs.get_mut(log)?.file(*number).filter(|it| !it.is_missing())?;
                file.check(listed, &self.descriptors).ok().filter(|()| !file.is_missing())?;
                listed.stat = stat;
                Some(log.clone())
            },
        );
        match grown {
            Some(log) => {
                self.active.insert(index, Instant::now());
                self.announce(&log);
            }
            None => self.list_within(Duration::ZERO),
        }
    }

    /// Leaves the descriptor of a file that has fallen quiet to the others.
    fn release(&mut self, index: usize) {
        if let Some((log, number)) = &self.probes[index].owner
            && let Some(file) = self.logs.get_mut(log).and_then(|log| log.file(*number))
            && file.unlisted().is_none()
            && self.descriptors.are_used_up()
        {
            file.held = None;
        }
    }

    /// Looks at the deleted files of a log, to which a slow writer may still add.
    fn linger(&mut self, name: String) {
        let Some(log) = self.logs.get_mut(&name) else { return };
        let (newest, mut has_changed) = (log.files.last().map(|file| file.number), false);
        for file in &mut log.files {
            let Some(length) = file.unlisted().map(|held| held.length().unwrap_or(0)) else {
                continue;
            };
            // Until the new file has lines, its writer may not have moved on.
            let may_be_written = log.has_current && Some(file.number) == newest;
            if length > file.saved.size {
                (file.saved.size, file.saved.is_done) = (length, false);
                (file.changed_at, has_changed) = (Instant::now(), true);
            } else if file.saved.is_done && file.changed_at.elapsed() > ACTIVE && !may_be_written {
                file.held = None;
                has_changed |= file.place == Place::Gone;
            }
        }
        let lingers = log.files.iter().any(|file| file.unlisted().is_some());
        if has_changed {
            self.announce(&name);
        }
        self.lingering.extend(lingers.then_some(name));
    }

    pub fn mark_active(&mut self) {
        let is_recent = |probe: &Probe| {
            probe.listed.stat.modified.is_some_and(|it| it.elapsed().is_ok_and(|age| age < ACTIVE))
        };
        let recent = self.probes.iter().enumerate().filter(|(_, probe)| is_recent(probe));
        self.active = recent.map(|(index, _)| (index, Instant::now())).collect();
    }
}
