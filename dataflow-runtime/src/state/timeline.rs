//! One key's values in order of time, at a cost that does not depend on the order of their arrival.

use std::collections::{BTreeMap, VecDeque};
use std::hint::select_unpredictable;

/// A queue becomes a tree before a change would shift more values than this.
const MAX_SHIFT: usize = 128;

/// Values of one time keep the order of their arrival.
pub(crate) enum Timeline<V> {
    /// For values that are few, or come nearly in order.
    Queue(VecDeque<(i64, V)>),
    Tree(Box<Tree<V>>),
}

pub(crate) struct Tree<V> {
    /// By time and arrival.
    values: BTreeMap<(i64, usize), V>,
    arrivals: usize,
}

impl<V> Default for Timeline<V> {
    fn default() -> Self {
        Self::Queue(VecDeque::new())
    }
}

/// How many values of `queue` are at or before `time`.
#[inline]
fn count_until<V>(queue: &VecDeque<(i64, V)>, time: i64) -> usize {
    match queue.back() {
        Some((last, _)) if *last > time => queue.partition_point(|(held, _)| *held <= time),
        _ => queue.len(),
    }
}

/// How many values of `queue`, which is not empty, are before `time`. Unlike `partition_point`, it
/// takes no branch on where the queue wraps around, which no processor could predict.
#[inline(always)]
fn count_before<V>(queue: &VecDeque<(i64, V)>, time: i64) -> usize {
    let (mut start, mut length) = (0, queue.len());
    while length > 1 {
        let middle = start + length / 2;
        start = select_unpredictable(queue[middle].0 < time, middle, start);
        length -= length / 2;
    }
    start + usize::from(queue[start].0 < time)
}

impl<V> Timeline<V> {
    #[inline(always)]
    pub fn insert(&mut self, time: i64, value: V) {
        match self {
            Self::Queue(queue) if queue.back().is_none_or(|(last, _)| *last <= time) => {
                queue.push_back((time, value));
            }
            _ => self.insert_earlier(time, value),
        }
    }

    #[inline(never)]
    fn insert_earlier(&mut self, time: i64, value: V) {
        if let Self::Queue(queue) = self {
            let index = count_until(queue, time);
            if index.min(queue.len() - index) <= MAX_SHIFT {
                return queue.insert(index, (time, value));
            }
        }
        let tree = self.as_tree();
        tree.values.insert((time, tree.arrivals), value);
        tree.arrivals += 1;
    }

    fn as_tree(&mut self) -> &mut Tree<V> {
        if let Self::Queue(queue) = self {
            let (arrivals, values) = (queue.len(), queue.drain(..).enumerate());
            let values = values.map(|(arrival, (time, value))| ((time, arrival), value)).collect();
            *self = Self::Tree(Box::new(Tree { values, arrivals }));
        }
        let Self::Tree(tree) = self else { unreachable!("it has just been made one") };
        tree
    }

    /// Whether it holds so little memory that it is worth keeping for another key.
    pub fn is_small(&self) -> bool {
        matches!(self, Self::Queue(queue) if queue.capacity() * size_of::<(i64, V)>() <= 4096)
    }

    #[inline]
    pub fn first(&self) -> Option<(i64, &V)> {
        match self {
            Self::Queue(queue) => queue.front().map(|(time, value)| (*time, value)),
            Self::Tree(tree) => tree.values.first_key_value().map(|(key, value)| (key.0, value)),
        }
    }

    #[inline]
    pub fn pop_first_if(&mut self, is_due: impl FnOnce(i64, &V) -> bool) -> Option<(i64, V)> {
        self.first().filter(|&(time, value)| is_due(time, value))?;
        match self {
            Self::Queue(queue) => queue.pop_front(),
            Self::Tree(tree) => tree.values.pop_first().map(|(key, value)| (key.0, value)),
        }
    }

    /// The last value at or before `time`.
    #[inline]
    pub fn last_until(&mut self, time: i64) -> Option<(i64, &mut V)> {
        match self {
            Self::Queue(queue) => {
                let (time, value) = queue.get_mut(count_until(queue, time).checked_sub(1)?)?;
                Some((*time, value))
            }
            Self::Tree(tree) => {
                let (key, value) = tree.values.range_mut(..=(time, usize::MAX)).next_back()?;
                Some((key.0, value))
            }
        }
    }

    /// Removes the last value at or before `time`, if it `is_wanted`.
    #[inline]
    pub fn remove_last_until(
        &mut self,
        time: i64,
        is_wanted: impl FnOnce(i64, &V) -> bool,
    ) -> Option<(i64, V)> {
        if let Self::Queue(queue) = self {
            let index = count_until(queue, time).checked_sub(1)?;
            if index.min(queue.len() - index) <= MAX_SHIFT {
                return is_wanted(queue[index].0, &queue[index].1).then(|| queue.remove(index))?;
            }
        }
        let values = &mut self.as_tree().values;
        let (&key, value) = values.range(..=(time, usize::MAX)).next_back()?;
        is_wanted(key.0, value).then(|| Some((key.0, values.remove(&key)?)))?
    }

    /// Visits the values whose times are from `first` to `last`, in order.
    #[inline(always)]
    pub fn visit<E>(
        &self,
        (first, last): (i64, i64),
        mut visit: impl FnMut(i64, &V) -> Result<(), E>,
    ) -> Result<(), E> {
        let queue = match self {
            Self::Queue(queue) if queue.back().is_none_or(|(time, _)| *time < first) => {
                return Ok(());
            }
            Self::Queue(queue) => queue,
            Self::Tree(_) => return self.visit_tree((first, last), &mut visit),
        };
        let mut index = count_before(queue, first);
        while let Some((time, value)) = queue.get(index).filter(|(time, _)| *time <= last) {
            visit(*time, value)?;
            index += 1;
        }
        Ok(())
    }

    #[inline(never)]
    fn visit_tree<E>(
        &self,
        (first, last): (i64, i64),
        visit: &mut dyn FnMut(i64, &V) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut within = self.iter_from(first).take_while(|(time, _)| *time <= last);
        within.try_for_each(|(time, value)| visit(time, value))
    }

    /// The values from `first` on, in order.
    fn iter_from(&self, first: i64) -> impl Iterator<Item = (i64, &V)> {
        let (queue, tree) = match self {
            Self::Queue(queue) => {
                (Some(queue.range(queue.partition_point(|(time, _)| *time < first)..)), None)
            }
            Self::Tree(tree) => (None, Some(tree.values.range((first, 0)..))),
        };
        let queue = queue.unwrap_or_default().map(|(time, value)| (*time, value));
        queue.chain(tree.into_iter().flatten().map(|(key, value)| (key.0, value)))
    }
}

/// It is saved as a list of times and values.
const _: () = {
    use serde::ser::SerializeSeq;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    impl<V: Serialize> Serialize for Timeline<V> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            let mut list = serializer.serialize_seq(Some(match self {
                Self::Queue(queue) => queue.len(),
                Self::Tree(tree) => tree.values.len(),
            }))?;
            self.iter_from(i64::MIN).try_for_each(|entry| list.serialize_element(&entry))?;
            list.end()
        }
    }

    impl<'de, V: Deserialize<'de>> Deserialize<'de> for Timeline<V> {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            VecDeque::deserialize(deserializer).map(Self::Queue)
        }
    }
};

#[cfg(test)]
mod tests {
    use super::Timeline;

    #[test]
    fn acts_as_a_sorted_list_before_and_after_it_becomes_a_tree() {
        for seed in 0..8 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (mut timeline, mut model) = (Timeline::default(), Vec::<(i64, u32)>::new());
            for value in 0..2000 {
                let time = rng.i64(0..300);
                let until = model.iter().filter(|held| held.0 <= time).count();
                let last = until.checked_sub(1);
                match rng.u8(..8) {
                    0 => {
                        let first = model.first().is_some_and(|first| first.0 <= time);
                        let popped = timeline.pop_first_if(|first, _| first <= time);
                        assert_eq!(popped, first.then(|| model.remove(0)));
                    }
                    1 => {
                        let wanted = last.filter(|&last| model[last].1 % 2 == 0);
                        let removed = timeline.remove_last_until(time, |_, value| value % 2 == 0);
                        assert_eq!(removed, wanted.map(|last| model.remove(last)));
                    }
                    2 => {
                        let found = timeline.last_until(time).map(|(time, value)| (time, *value));
                        assert_eq!(found, last.map(|last| model[last]));
                        let (mut near, last) = (Vec::new(), time + rng.i64(0..50));
                        let Ok(()) = timeline.visit((time + 1, last), |time, value| {
                            near.push((time, *value));
                            Ok::<_, std::convert::Infallible>(())
                        });
                        let rest = model[until..].iter().take_while(|held| held.0 <= last);
                        assert!(near.iter().eq(rest));
                    }
                    _ => _ = (timeline.insert(time, value), model.insert(until, (time, value))),
                }
            }
            assert!(matches!(timeline, Timeline::Tree(_)));
        }
    }
}
