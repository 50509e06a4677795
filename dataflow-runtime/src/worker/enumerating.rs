//! Runs the enumerators on worker 0, and deals the splits that they find out among the processes.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::Ordering;
use std::sync::{Arc, MutexGuard};
use std::task::Waker;

use dataflow_core::{Splits, Status, Volume};

use super::splits::State;
use super::{Split, Stages, Worker};
use crate::protocol::{AnyValue, Event, Flow, InputKind, NewSplit, Phase, ReadReport, Task};

/// Gives each split its index in the table of inputs, and the process that reads it.
pub(super) struct Assigner {
    /// The places of each source's splits, by name.
    known: HashMap<(usize, Arc<str>), usize>,
    removals: HashMap<(usize, Arc<str>), Removal>,
    /// The sources that have had splits.
    connected: HashSet<usize>,
    inputs: usize,
    clients: u64,
    /// The places of clients and removed splits that have ended, but that operators may still know.
    left: Vec<(usize, InputKind)>,
    vacant: Vec<usize>,
}

/// A split that its enumerator has removed, until every stage has seen it end.
struct Removal {
    input: usize,
    /// The position of a new split that takes its name.
    successor: Option<Option<AnyValue>>,
    /// The enumerator's.
    waker: Option<Waker>,
}

/// Whether an input has ended, and none of its records is on its way.
fn is_spent(input: usize, completed: &Task<'_>) -> bool {
    completed.inputs().get(input).is_some_and(|input| input.phase == Phase::Ended)
        && !completed.in_flight().holds(completed.origin_of_input(input))
}

impl Assigner {
    pub fn new(task: &Task<'_>) -> Self {
        let inputs = task.inputs();
        let known = inputs.iter().zip(0..).filter_map(|(input, place)| {
            Some(((input.kind.source()?, Arc::clone(&input.name)), place))
        });
        let vacant = (0..inputs.len()).filter(|&input| inputs[input].kind == InputKind::Vacant);
        Self {
            known: known.collect(),
            removals: HashMap::new(),
            connected: HashSet::new(),
            inputs: inputs.len(),
            clients: 0,
            left: Vec::new(),
            vacant: vacant.collect(),
        }
    }

    pub fn note_end(&mut self, split: &Split) {
        if !split.kind.lasts() {
            tracing::debug!(target: "dataflow", client = &*split.name, "a client is closed");
            self.left.push((split.input, split.kind));
        }
    }

    /// Frees the places that no record refers to. `completed` must just have been advanced.
    pub fn free_places(&mut self, completed: &Task<'_>) {
        let is_free = |(place, kind): &mut (usize, InputKind)| {
            is_spent(*place, completed) && completed.inputs()[*place].kind == *kind
        };
        self.vacant.extend(self.left.extract_if(.., is_free).map(|(place, _)| place));
        let due = self.removals.values_mut().filter(|it| is_spent(it.input, completed));
        due.filter_map(|removal| removal.waker.take()).for_each(Waker::wake);
    }

    /// The index and kind of a split that `enumerator` has found. `None` if it is known already.
    fn assign(
        &mut self,
        enumerator: &Split,
        name: &Arc<str>,
        processes: usize,
    ) -> Option<(usize, InputKind)> {
        let source = enumerator.source;
        let (place, kind) = if enumerator.kind == (InputKind::Enumerator { accepts_clients: true })
        {
            self.clients += 1;
            (self.vacant.pop(), InputKind::Client { source, number: self.clients })
        } else {
            (!self.known.contains_key(&(source, Arc::clone(name)))).then_some(())?;
            (self.vacant.pop(), InputKind::Split { source, process: self.known.len() % processes })
        };
        let place = place.unwrap_or(self.inputs);
        self.inputs = self.inputs.max(place + 1);
        if kind.lasts() {
            self.known.insert((source, Arc::clone(name)), place);
        }
        Some((place, kind))
    }
}

impl<'a, S: Stages<'a>> Worker<'_, 'a, S> {
    pub(super) fn enumerate(
        &mut self,
        enumerator: &Split,
        mut state: MutexGuard<'_, State>,
    ) -> Flow {
        let (process, source) = (self.process, &self.process.job.sources[enumerator.source]);
        self.stages.enter(self.stages.next_chunk_id());
        let found = self.call(enumerator, |cx| match self.is_closing(enumerator) {
            true => Ok((Status::Ended, Splits::default())),
            false => source.source.discover(cx),
        });
        let fail = |error| self.stages.reader().fail(enumerator.node, error);
        let (status, found) = found.map_err(fail)?;
        let found = self.remove_splits(enumerator, found)?;
        let is_first_answer = (status != Status::Pending || !found.is_empty())
            && self.assigner.connected.insert(enumerator.source);
        for (name, position) in found {
            if let Some((input, kind)) =
                self.assigner.assign(enumerator, &name, process.readers_of(source))
            {
                let is_start = is_first_answer && position.is_some() && status != Status::Ended;
                process.has_unsaved_start.fetch_or(is_start, Ordering::Relaxed);
                let split = NewSplit { input, name, kind, position };
                self.stages.note(enumerator, Event::Found(split.clone()))?;
                process.add_split(split);
            }
        }
        let report = self.settle(enumerator, &mut state, &Ok(status)).map_err(fail)?;
        let mut volume = Volume::default();
        volume.is_connecting = !self.assigner.connected.contains(&enumerator.source);
        self.stages.note(enumerator, Event::Read(ReadReport { volume: Some(volume), ..report }))
    }

    /// Forgets the removed splits that have ended. Returns the splits that can be added now.
    fn remove_splits(
        &mut self,
        enumerator: &Split,
        mut splits: Splits<AnyValue>,
    ) -> Flow<Vec<(Arc<str>, Option<AnyValue>)>> {
        let (Assigner { known, removals, left, .. }, source) =
            (&mut self.assigner, enumerator.source);
        for key in splits.take_removed().into_iter().map(|name| (source, Arc::from(name))) {
            let Some(&input) = known.get(&key) else { continue };
            let waker = Some(Waker::from(Arc::clone(&enumerator.signal)));
            removals.insert(key, Removal { input, successor: None, waker });
        }
        let mut found = Vec::new();
        for (name, position) in splits {
            let name = Arc::from(name);
            match removals.get_mut(&(source, Arc::clone(&name))) {
                Some(removal) => removal.successor = Some(position),
                None => found.push((name, position)),
            }
        }
        let completed = self.stages.completed();
        let due = removals.extract_if(|key, it| key.0 == source && is_spent(it.input, completed));
        for (key, Removal { input, successor, .. }) in Vec::from_iter(due) {
            known.remove(&key);
            let vacancy =
                NewSplit { input, name: "".into(), kind: InputKind::Vacant, position: None };
            self.stages.note(enumerator, Event::Found(vacancy))?;
            // The first stages of other workers would go on with the old split's watermark.
            left.extend((!S::HAS_LATER_STAGES).then_some((input, InputKind::Vacant)));
            found.extend(successor.map(|position| (key.1, position)));
        }
        Ok(found)
    }
}
