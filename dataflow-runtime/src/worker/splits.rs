//! The splits that this process reads. Its workers take turns with each.

use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::task::Wake;

use super::{Epoch, Process};
use crate::graph::Site;
use crate::protocol::{
    AnyBatch, AnyValue, Chunk, Event, InputKind, NewSplit, Phase, Task, Unparker,
};
use crate::sys::lock;
use crate::time::BEGINNING;

#[derive(Default)]
pub(crate) struct Splits {
    open: Mutex<Vec<Arc<Split>>>,
    /// Grows when a split is added or closed.
    version: AtomicU64,
}

/// A split, or an enumerator.
pub(crate) struct Split {
    pub input: usize,
    pub name: Arc<str>,
    pub kind: InputKind,
    /// Its source's index among the job's sources, its node, and its index in a `union(for …)`.
    pub source: usize,
    pub node: usize,
    member: usize,
    /// Whether only worker 0 reads it.
    pub is_pinned: bool,
    /// The highest watermark that any worker here has stamped on it.
    pub reached: AtomicI64,
    pub(super) signal: Arc<Signal>,
    /// Whether its last read said that there is more.
    pub(super) has_more: AtomicBool,
    pub(super) is_draining: AtomicBool,
    is_closed: AtomicBool,
    /// An epoch that every stage must have finished before it is read again.
    pub(super) awaits: Mutex<Option<Epoch>>,
    /// Held while it is read.
    pub(super) state: Mutex<State>,
}

pub(super) enum State {
    Unopened(Option<AnyValue>),
    Open,
    Closed,
}

/// The waker of one split, so that a round reads only those that have news.
pub(super) struct Signal {
    is_woken: AtomicBool,
    unparker: Arc<Unparker>,
}

impl Signal {
    pub fn clear(&self) {
        self.is_woken.swap(false, Ordering::AcqRel);
    }
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.is_woken.store(true, Ordering::Release);
        self.unparker.unpark();
    }
}

impl Split {
    pub fn chunk<'b>(&self, records: &'b dyn AnyBatch) -> Chunk<'b> {
        Chunk { input: self.input, node: self.node, member: self.member, records }
    }

    /// The event that adds it to a task's inputs. It does nothing unless an enumerator found the split.
    pub fn introduction(&self) -> Event {
        Event::Found(NewSplit {
            input: self.input,
            name: Arc::clone(&self.name),
            kind: self.kind,
            position: None,
        })
    }

    fn is_woken(&self) -> bool {
        self.signal.is_woken.load(Ordering::Acquire)
    }

    /// Whether it is to be read. `completed` gives the first epoch that some stage has not finished.
    pub(super) fn is_due(&self, is_closing: bool, completed: impl FnOnce() -> Epoch) -> bool {
        let has_news = self.has_more.load(Ordering::Acquire)
            || self.is_woken()
            || is_closing && !self.is_draining.load(Ordering::Acquire);
        has_news
            && !self.is_closed.load(Ordering::Acquire)
            && lock(&self.awaits).is_none_or(|epoch| epoch < completed())
    }
}

impl Splits {
    pub(super) fn if_changed(&self, version: &mut u64) -> Option<Vec<Arc<Split>>> {
        let current = self.version.load(Ordering::Acquire);
        (std::mem::replace(version, current) != current).then(|| {
            let mut open = lock(&self.open);
            open.retain(|split| !split.is_closed.load(Ordering::Acquire));
            open.clone()
        })
    }

    /// The inputs that have had news since they were last read.
    pub fn woken(&self) -> Vec<usize> {
        lock(&self.open).iter().filter(|split| split.is_woken()).map(|split| split.input).collect()
    }
}

impl Process<'_> {
    /// Takes on those of a task's inputs that this process is to read.
    pub(super) fn open_splits(&self, task: &Task<'_>) {
        for (input, known) in
            task.inputs().iter().enumerate().filter(|(_, it)| it.phase != Phase::Ended)
        {
            let (name, position) = (Arc::clone(&known.name), known.position.clone());
            self.add_split(NewSplit { input, name, kind: known.kind, position });
        }
    }

    /// Takes on a split, if it has been dealt to this process.
    pub fn add_split(&self, NewSplit { input, name, kind, position }: NewSplit) {
        if self.index != if let InputKind::Split { process, .. } = kind { process } else { 0 } {
            return;
        }
        let index = kind.source().unwrap_or(input);
        let source = &self.job.sources[index];
        let is_shared = self.control.graph.nodes[source.node].behavior.site == Site::Any
            && matches!(kind, InputKind::Whole | InputKind::Split { .. })
            && !source.is_lazy;
        let unparker = Arc::clone(&self.control.unparkers[0]);
        lock(&self.splits.open).push(Arc::new(Split {
            input,
            name,
            kind,
            source: index,
            node: source.node,
            member: source.member,
            is_pinned: !is_shared,
            reached: AtomicI64::new(BEGINNING),
            signal: Arc::new(Signal { is_woken: AtomicBool::new(false), unparker }),
            has_more: AtomicBool::new(true),
            is_draining: AtomicBool::new(false),
            is_closed: AtomicBool::new(false),
            awaits: Mutex::new(None),
            state: Mutex::new(State::Unopened(position)),
        }));
        self.splits.version.fetch_add(1, Ordering::Release);
        self.control.unpark_all();
    }

    /// Drops the split's reader or enumerator. `state` is the split's, which the caller has locked.
    pub(super) fn close_split(&self, split: &Split, state: &mut State) {
        let source = &self.job.sources[split.source].source;
        *state = State::Closed;
        split.is_closed.store(true, Ordering::Release);
        self.splits.version.fetch_add(1, Ordering::Release);
        match split.kind {
            InputKind::Enumerator { .. } => source.drop_enumerator(),
            _ => source.drop_reader(split.input),
        }
    }

    /// Closes the splits that no worker is reading.
    pub(super) fn close_splits(&self) {
        let open = lock(&self.splits.open).clone();
        for split in open {
            if let Ok(mut state) = split.state.try_lock() {
                self.close_split(&split, &mut state);
            }
        }
    }
}
