//! A source's tracker, with the thread that keeps it up to date.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use dataflow_core::{Context, Enumerator, Error, Result, Split, Splits, Status};

use super::listing::Watched;
use super::tracker::{Log, State, Tracker};
use crate::connectors::text::Position;
use crate::sys::lock;

/// How often it looks for changes.
const TICK: Duration = Duration::from_millis(25);

#[derive(Clone)]
pub struct Watcher(Arc<Shared>);

struct Shared {
    name: String,
    tracker: Mutex<Tracker>,
    started: OnceLock<()>,
}

impl Watcher {
    /// A split that has no lines. A checkpoint that has it shows that the job has started before,
    /// even if it has found no file.
    pub(crate) const STARTED: &str = "(the first listing)";

    pub(crate) fn new(name: String, watched: Watched, starts_at_end: bool) -> Self {
        let tracker = Mutex::new(Tracker::new(watched, starts_at_end));
        Self(Arc::new(Shared { name, tracker, started: OnceLock::new() }))
    }

    pub(crate) fn resume(&self, splits: &[Split<Position>]) {
        let mut tracker = self.tracker();
        for Split { name, position, has_ended, .. } in splits {
            let state = if *has_ended { State::Ended } else { State::Open };
            match position {
                _ if name == Self::STARTED => tracker.is_first_start = false,
                Some(position) => {
                    let name = tracker.log_of(name);
                    tracker.restore(&name, position, state);
                }
                None => {}
            }
        }
    }

    pub(super) fn tracker(&self) -> MutexGuard<'_, Tracker> {
        lock(&self.0.tracker)
    }

    /// The tracker, once it has listed the files, unless it has failed.
    pub(super) fn running(&self) -> Result<MutexGuard<'_, Tracker>> {
        let mut tracker = self.tracker();
        if self.0.started.set(()).is_ok() {
            tracker.failure = self.start(&mut tracker).err();
        }
        match &tracker.failure {
            Some(error) => {
                let error = io::Error::new(error.kind(), error.to_string());
                Err(Error::io(format_args!("cannot read {}", self.0.name), error).into())
            }
            None => Ok(tracker),
        }
    }

    fn start(&self, tracker: &mut Tracker) -> io::Result<()> {
        if let Watched::File(path) = &tracker.watched {
            std::path::absolute(path)?.parent().map(std::fs::metadata).transpose()?;
            let name = tracker.log_of(&self.0.name);
            tracker
                .logs
                .entry(name)
                .or_insert_with(|| Log { state: State::Open, ..Log::default() });
        }
        tracker.list()?;
        let (shared, subscriber) =
            (Arc::downgrade(&self.0), tracing::dispatcher::get_default(Clone::clone));
        let watch = move || {
            let _subscribed = tracing::dispatcher::set_default(&subscriber);
            while let Some(shared) = shared.upgrade() {
                lock(&shared.tracker).tick();
                drop(shared);
                std::thread::sleep(TICK);
            }
        };
        std::thread::Builder::new().name("watch".into()).spawn(watch).map(drop)
    }
}

impl Tracker {
    /// The name of a split's log. A listing spells `a//b` as `a/b`.
    pub(super) fn log_of(&self, split: &str) -> String {
        match &self.watched {
            Watched::File(path) => {
                let (folder, name) =
                    (path.parent().unwrap_or(path), path.file_name().unwrap_or_default());
                folder.join(name).to_string_lossy().into_owned()
            }
            Watched::Pattern(_) => split.to_owned(),
        }
    }
}

impl Enumerator<Position> for Watcher {
    fn discover(&mut self, splits: &mut Splits<Position>, cx: &Context<'_>) -> Result<Status> {
        let tracker = &mut *self.running()?;
        if tracker.enumerator.replace(cx.waker().clone()).is_none() {
            splits.add(Self::STARTED);
        }
        for name in std::mem::take(&mut tracker.news) {
            let Some(log) = tracker.logs.get_mut(&name).filter(|log| log.state != State::Open)
            else {
                continue;
            };
            log.files.retain(|file| !file.is_over());
            let has_work = log.is_live() || log.files.iter().any(|file| !file.saved.is_done);
            if log.state == State::Ended && (has_work || log.files.is_empty()) {
                splits.remove(&name);
            }
            if has_work || log.state == State::New && !log.files.is_empty() {
                log.state = State::Open;
                splits.add_at(name, log.position());
            } else if log.files.is_empty() {
                tracker.logs.remove(&name);
            }
        }
        Ok(Status::CaughtUp)
    }

    fn is_local(&self) -> bool {
        true
    }
}
