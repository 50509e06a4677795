//! Finds for each step, input or output of a job its own among those of a checkpoint.
//!
//! An `id` decides. Else two belong together if they are of one kind, and are more alike than
//! either is to any other: by their text and the steps before them, and where those do not decide,
//! by the sinks after them. What is more doubtful stays unpaired.

use std::collections::{BTreeMap, HashMap};

use super::Identity;

/// For each of `job`, the index of its own in `saved`. `may_pair` can veto all but an `id`.
pub(crate) fn pair(
    saved: &[&Identity],
    job: &[Identity],
    may_pair: impl Fn(usize, usize) -> bool,
) -> Vec<Option<usize>> {
    let mut named: HashMap<&str, usize> = saved.iter().map(|it| &*it.name).zip(0..).collect();
    let mut pairs =
        Vec::from_iter(job.iter().map(|it| it.has_id.then(|| named.remove(&*it.name))?));

    let mut kinds = BTreeMap::<&str, Unpaired>::new();
    for (index, it) in saved.iter().enumerate().filter(|(_, it)| named.contains_key(&*it.name)) {
        kinds.entry(&it.kind).or_default().saved.push(index);
    }
    for (index, it) in job.iter().enumerate().filter(|&(index, _)| pairs[index].is_none()) {
        kinds.entry(&it.kind).or_default().job.push(index);
    }
    // Another `id` says that it is another step.
    let may_pair =
        |old: usize, new: usize| !(saved[old].has_id && job[new].has_id) && may_pair(old, new);
    for mut kind in kinds.into_values() {
        let mut found = kind.take_equals(saved, job, &may_pair);
        let likeness = |old, new| may_pair(old, new).then(|| Likeness::of(saved[old], &job[new]));
        found.extend(std::iter::from_fn(|| kind.take_most_alike(&likeness)));
        found.into_iter().for_each(|(old, new)| pairs[new] = Some(old));
    }
    pairs
}

#[derive(Clone, Copy)]
struct Likeness {
    has_same_text: bool,
    /// How far upstream they agree.
    depth: usize,
    has_same_sinks: bool,
}

impl Likeness {
    fn of(old: &Identity, new: &Identity) -> Self {
        let depth =
            old.upstream.iter().zip(&new.upstream).take_while(|(old, new)| old == new).count();
        Self { has_same_text: old.text == new.text, depth, has_same_sinks: old.sinks == new.sinks }
    }

    fn exceeds(self, other: Self) -> bool {
        let votes =
            self.has_same_text.cmp(&other.has_same_text) as i8 + self.depth.cmp(&other.depth) as i8;
        votes.cmp(&0).then(self.has_same_sinks.cmp(&other.has_same_sinks)).is_gt()
    }
}

/// The indices of those of one kind.
#[derive(Default)]
struct Unpaired {
    saved: Vec<usize>,
    job: Vec<usize>,
}

impl Unpaired {
    /// Pairs those that are the same in all but their order, if there are as many now as then.
    fn take_equals(
        &mut self,
        saved: &[&Identity],
        job: &[Identity],
        may_pair: &impl Fn(usize, usize) -> bool,
    ) -> Vec<(usize, usize)> {
        let has_only_positions = self.saved.iter().all(|&old| saved[old].label.is_empty());
        let key = |it: &Identity| {
            (!has_only_positions).then(|| (it.text, it.upstream.last().copied(), it.sinks))
        };
        let mut equals = BTreeMap::<_, Self>::new();
        self.saved
            .drain(..)
            .for_each(|old| equals.entry(key(saved[old])).or_default().saved.push(old));
        self.job.drain(..).for_each(|new| equals.entry(key(&job[new])).or_default().job.push(new));
        let mut found = Vec::new();
        for Self { saved, job } in equals.into_values() {
            let in_order = || saved.iter().copied().zip(job.iter().copied());
            if saved.len() == job.len() && in_order().all(|(old, new)| may_pair(old, new)) {
                found.extend(in_order());
            } else {
                self.saved.extend(saved);
                self.job.extend(job);
            }
        }
        found
    }

    fn take_most_alike(
        &mut self,
        likeness: &impl Fn(usize, usize) -> Option<Likeness>,
    ) -> Option<(usize, usize)> {
        let is_most_alike = |&(old, new): &(usize, usize)| {
            let Some(own) = likeness(old, new) else { return false };
            let of_new = self.saved.iter().filter(|&&it| it != old).map(|&it| likeness(it, new));
            let of_old = self.job.iter().filter(|&&it| it != new).map(|&it| likeness(old, it));
            of_new.chain(of_old).flatten().all(|rival| own.exceeds(rival))
        };
        let mut all =
            self.saved.iter().flat_map(|&old| self.job.iter().map(move |&new| (old, new)));
        let (old, new) = all.find(is_most_alike)?;
        self.saved.retain(|&it| it != old);
        self.job.retain(|&it| it != new);
        Some((old, new))
    }
}
