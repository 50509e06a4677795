//! Fits the last checkpoint to the job as it is now, or refuses to.

use std::collections::{HashMap, HashSet};

use super::refusals::Refusals;
use crate::checkpoint::{
    Checkpoint, Identities, Identity, SavedInput, SavedOutput, SavedStep, pair,
};
use crate::graph::{Role, Timing};
use crate::protocol::{Event, Flow, InputKind, NewSplit, Phase, ReadReport};
use crate::state::Origins;
use crate::worker::Process;

/// A step remembers so many of its inputs, to tell it from one of another pipeline.
const REMEMBERED_INPUTS: usize = 16;

/// A checkpoint whose steps, inputs and outputs are those of the job, in its order. Retired
/// inputs come last.
pub(super) struct Resumed {
    pub checkpoint: Checkpoint,
    pub origins: Origins,
    /// The events that bring the inputs to where the checkpoint has them.
    pub events: Vec<Event>,
    /// For each source and each sink: what the checkpoint knew it as, unless it is new.
    pub sources: Vec<Option<Identity>>,
    pub sinks: Vec<Option<Identity>>,
}

struct Resumer<'a> {
    process: &'a Process<'a>,
    refusals: &'a Refusals<'a>,
    identities: Identities<'a>,
    saved: &'a Checkpoint,
    resumed: Resumed,
}

/// `steps` are the nodes that have state, each with its setting.
pub(super) fn resume(
    process: &Process<'_>,
    refusals: &Refusals<'_>,
    saved: &Checkpoint,
    steps: &[(usize, Option<String>)],
) -> Flow<Resumed> {
    let job = process.job;
    let sources =
        job.sources.chunk_by(|a, b| a.node == b.node).filter_map(|members| match members {
            [only] if only.identity.contains('(') => Some((only.node, &*only.identity)),
            _ => None,
        });
    let files =
        job.sinks.iter().filter(|sink| sink.path.is_some()).map(|sink| (sink.node, &*sink.name));
    let identities = Identities::new(&process.control.graph, sources.chain(files).collect());
    let resumed = Resumed {
        checkpoint: Checkpoint::default(),
        origins: Origins::starting_at(saved.next_origin),
        events: Vec::new(),
        sources: Vec::new(),
        sinks: Vec::new(),
    };
    let mut resumer = Resumer { process, refusals, identities, saved, resumed };
    resumer.inputs()?;
    resumer.outputs()?;
    resumer.steps(steps)?;
    let mut resumed = resumer.resumed;
    resumed.checkpoint.is_finished =
        saved.is_finished && resumed.sources.iter().all(Option::is_some);
    Ok(resumed)
}

/// The indices of the `count` saved ones that are in no pair.
fn unclaimed(pairs: &[Option<usize>], count: usize) -> impl Iterator<Item = usize> + use<> {
    let claimed = HashSet::<usize>::from_iter(pairs.iter().flatten().copied());
    (0..count).filter(move |old| !claimed.contains(old))
}

/// The indices of those that have no pair, and are of the same kind as `saved`.
fn candidates<'a>(
    saved: &'a Identity,
    job: &'a [Identity],
    pairs: &'a [Option<usize>],
) -> impl Iterator<Item = usize> + 'a {
    (0..job.len()).filter(|&new| pairs[new].is_none() && job[new].base_kind() == saved.base_kind())
}

impl Resumer<'_> {
    fn inputs(&mut self) -> Flow {
        let (sources, saved) = (&self.process.job.sources, &self.saved.inputs);
        let in_loops: HashSet<usize> =
            sources.iter().filter(|it| it.member > 0).map(|it| it.node).collect();
        let job = Vec::from_iter(sources.iter().map(|it| match in_loops.contains(&it.node) {
            true => self.identities.of_member(it.node, it.member, it.identity.clone()),
            false => self.identities.of(it.node, it.identity.clone()),
        }));
        let pairs = pair(&Vec::from_iter(saved.iter().map(|it| &it.identity)), &job, |old, new| {
            !saved[old].is_retired
                || job[new].kind.contains('(')
                || saved[old].identity.has_same_text(&job[new])
        });

        let mut retired = Vec::new();
        for old in
            unclaimed(&pairs, saved.len()).map(|old| &saved[old]).filter(|it| it.has_position())
        {
            // One that has only been renamed would be read twice.
            let new =
                candidates(&old.identity, &job, &pairs).filter(|&new| sources[new].is_checkpointed);
            let nodes = Vec::from_iter(new.map(|new| sources[new].node).take(8));
            if !old.is_retired && !nodes.is_empty() {
                return Err(self.refusals.unclaimed("position", &old.identity, &nodes));
            }
            retired.push(SavedInput { is_retired: true, ..old.clone() });
        }

        let first_origin = self.process.control.graph.nodes.len();
        for (index, (mut identity, old)) in job.into_iter().zip(pairs).enumerate() {
            let old = old.map(|old| &saved[old]);
            old.inspect(|old| self.resumed.origins.keep(first_origin + index, old.origin));
            let origin = self.resumed.origins.number_of(first_origin + index);
            identity.name_after(origin);
            let input = SavedInput {
                identity,
                origin,
                is_retired: false,
                ..old.cloned().unwrap_or_default()
            };
            self.resumed.checkpoint.inputs.push(input);
            self.resumed.sources.push(old.map(|old| old.identity.clone()));
        }
        self.go_to_positions();
        self.resumed.checkpoint.inputs.extend(retired);
        Ok(())
    }

    fn go_to_positions(&mut self) {
        let (process, Resumed { checkpoint, origins, events, sources, .. }) =
            (self.process, &mut self.resumed);
        let read = |input, source: usize, records, has_ended, position: &Option<_>| {
            let phase = if has_ended { Phase::Ended } else { Phase::Ready };
            let position = position.clone().filter(|_| process.job.sources[source].is_checkpointed);
            Event::Read(ReadReport { input, phase, records, volume: None, position })
        };
        let saved =
            || checkpoint.inputs.iter().enumerate().filter(|&(index, _)| sources[index].is_some());
        let splits =
            saved().flat_map(|(source, input)| input.splits.iter().map(move |it| (source, it)));
        let mut dealt = 0..;
        for ((source, split), input) in splits.zip(sources.len()..) {
            let turn = if split.has_ended { None } else { dealt.next() };
            let reader = turn.unwrap_or(0) % process.readers_of(&process.job.sources[source]);
            let (name, kind) =
                (split.name.as_str().into(), InputKind::Split { source, process: reader });
            origins.keep(process.control.graph.nodes.len() + input, split.origin);
            events.push(Event::Found(NewSplit { input, name, kind, position: None }));
            events.push(read(input, source, 0, split.has_ended, &split.position));
        }
        events.extend(
            saved().map(|(index, it)| read(index, index, it.records, it.has_ended, &it.position)),
        );
    }

    fn outputs(&mut self) -> Flow {
        let (sinks, saved) = (&self.process.job.sinks, &self.saved.outputs);
        let own = Vec::from_iter(sinks.iter().filter(|sink| sink.identity.is_some()));
        let job = own
            .iter()
            .filter_map(|sink| Some(self.identities.of(sink.node, sink.identity.clone()?)));
        let job = Vec::from_iter(job);
        let pairs = pair(&Vec::from_iter(saved.iter().map(|it| &it.identity)), &job, |_, _| true);
        // A file that is no longer written keeps what it has.
        if let Some(old) =
            unclaimed(&pairs, saved.len()).map(|old| &saved[old]).find(|it| it.commits)
        {
            let nodes =
                Vec::from_iter(candidates(&old.identity, &job, &pairs).map(|new| own[new].node));
            return Err(self.refusals.unclaimed("last transaction", &old.identity, &nodes));
        }
        let mut paired = job.into_iter().zip(pairs);
        for sink in sinks {
            let Some((mut identity, old)) = sink.identity.as_ref().and_then(|_| paired.next())
            else {
                self.resumed.sinks.push(None);
                continue;
            };
            let old = old.map(|old| &saved[old]);
            match old.filter(|old| !old.identity.has_id && !identity.has_id) {
                Some(old) => identity.name.clone_from(&old.identity.name),
                None => identity.name_after(self.resumed.origins.number_of(sink.node)),
            }
            let prepared = old.map_or(Vec::new(), |old| old.prepared.clone());
            self.resumed.checkpoint.outputs.push(SavedOutput {
                identity,
                commits: sink.commits,
                prepared,
            });
            self.resumed.sinks.push(old.map(|old| old.identity.clone()));
        }
        Ok(())
    }

    fn steps(&mut self, steps: &[(usize, Option<String>)]) -> Flow {
        let (graph, saved) = (&self.process.control.graph, &self.saved.steps);
        let job = steps
            .iter()
            .map(|&(node, _)| self.identities.of(node, graph.nodes[node].kind.to_owned()));
        let (job, before) =
            (Vec::from_iter(job), Vec::from_iter(steps.iter().map(|it| self.sources_before(it.0))));
        let inputs = &self.resumed.checkpoint.inputs;
        let known: HashSet<u64> = inputs.iter().map(|input| input.origin).collect();
        let pairs = pair(&Vec::from_iter(saved.iter().map(|it| &it.identity)), &job, |old, new| {
            let (then, mut now) =
                (&saved[old].inputs, before[new].iter().map(|&it| inputs[it].origin));
            !then.iter().any(|input| known.contains(input))
                || now.any(|input| then.contains(&input))
        });
        if let Some(old) =
            unclaimed(&pairs, saved.len()).map(|old| &saved[old]).find(|it| it.is_worth_keeping())
        {
            let nodes =
                Vec::from_iter(candidates(&old.identity, &job, &pairs).map(|new| steps[new].0));
            return Err(self.refusals.unclaimed("state", &old.identity, &nodes));
        }

        for (((node, setting), mut identity), (old, before)) in
            steps.iter().zip(job).zip(pairs.into_iter().zip(before))
        {
            let old = match old {
                Some(old) => self.check(&saved[old], (*node, &identity, setting), &before)?,
                None => None,
            };
            old.inspect(|old| self.resumed.origins.keep(*node, old.origin));
            let origin = self.resumed.origins.number_of(*node);
            identity.name_after(origin);
            let inputs = before.iter().map(|&it| self.resumed.checkpoint.inputs[it].origin);
            let (inputs, setting) = (inputs.take(REMEMBERED_INPUTS).collect(), setting.clone());
            let step =
                SavedStep { identity, origin, inputs, setting, ..old.cloned().unwrap_or_default() };
            self.resumed.checkpoint.steps.push(step);
        }
        Ok(())
    }

    /// The indices of the sources whose records can reach a node.
    fn sources_before(&self, node: usize) -> Vec<usize> {
        let nodes =
            self.process.control.graph.nearest_upstream(node, |it, _| it.role == Role::Source);
        let sources = self.process.job.sources.iter().enumerate();
        sources
            .filter(|(_, it)| nodes.binary_search(&it.node).is_ok())
            .map(|(index, _)| index)
            .collect()
    }

    /// Returns `old` if the step can go on from it, and `None` if it loses nothing by starting empty.
    fn check<'s>(
        &self,
        old: &'s SavedStep,
        (node, identity, setting): (usize, &Identity, &Option<String>),
        sources: &[usize],
    ) -> Flow<Option<&'s SavedStep>> {
        let own = &self.process.control.graph.nodes[node];
        let refuse =
            |change: &str, remedy| self.refusals.changed(node, &old.identity.name, change, remedy);
        let has_new_input = sources.iter().any(|&source| self.resumed.sources[source].is_none());
        if old.has_ended && own.behavior.timing >= Timing::Holds && has_new_input {
            let change = "has seen the end of its inputs, so it cannot take a new one";
            return Err(refuse(change, "give the new input steps of its own"));
        }
        // A new file needs a header of its own.
        let sinks = self.process.job.sinks.iter().zip(&self.resumed.sinks);
        let by_node: HashMap<usize, bool> =
            sinks.map(|(sink, old)| (sink.node, old.is_none())).collect();
        if by_node.get(&node) == Some(&true) {
            return Ok(None);
        }

        let (then, now) =
            (old.setting.as_deref().unwrap_or_default(), setting.as_deref().unwrap_or_default());
        let (then, is_same) = match &old.format_1 {
            Some(it) => {
                (&*it.description, now.is_empty() || it.description.split(", ").next() == Some(now))
            }
            None => (then, then == now),
        };
        let change = match () {
            _ if old.identity.kind != identity.kind => {
                format!("has the `id` of a `{}`", old.identity.kind)
            }
            _ if !is_same => format!("was saved with {then}; now it has {now}"),
            _ if old.identity.has_swapped_sides(identity) => "has its two sides swapped".to_owned(),
            _ => return Ok(Some(old)),
        };
        if old.is_worth_keeping() { Err(refuse(&change, "change that back")) } else { Ok(None) }
    }
}
