//! A table of keys for each open span of time.

use std::collections::BTreeMap;

use crate::operators::windows::grid::Grid;
use crate::state::{
    Family, Format1, GrowingTable, Key, Outcome, Persist, Saved, SavedKey, StateVisitor, Visit,
};

/// Names a pane. Panes close in the order of their ids.
pub(crate) trait PaneId: Ord + Copy {
    /// Differs between neighbours in its low bits.
    fn spread(self) -> usize;

    /// The first and last window that it is part of.
    fn windows(self) -> (i64, i64);

    fn of_windows(first: i64, last: i64) -> Self;

    /// How saved state knows it: by its first window, and how many more it has.
    fn address(self) -> (i64, i64) {
        let (first, last) = self.windows();
        (first, last - first)
    }

    fn at((first, more): (i64, i64)) -> Self {
        Self::of_windows(first, first + more)
    }
}

impl PaneId for i64 {
    #[inline(always)]
    fn spread(self) -> usize {
        self as usize
    }

    fn windows(self) -> (i64, i64) {
        (self, self)
    }

    fn of_windows(only: i64, _: i64) -> Self {
        only
    }
}

impl PaneId for (i64, i64) {
    #[inline(always)]
    fn spread(self) -> usize {
        self.0.wrapping_add(self.1) as usize
    }

    fn windows(self) -> (i64, i64) {
        self
    }

    fn of_windows(first: i64, last: i64) -> Self {
        (first, last)
    }
}

const RECENT: usize = 8;

/// The times and position of the pane that most records fall in, which spare them all arithmetic.
#[derive(Clone, Copy)]
struct Latest {
    from: i64,
    until: i64,
    position: usize,
}

impl Latest {
    const NONE: Self = Self { from: i64::MAX, until: i64::MIN, position: usize::MAX };
}

pub(crate) struct Panes<I, K, S> {
    /// The last window of any pane that it has ever opened.
    pub last_window: i64,
    /// The position of each open pane in `tables`.
    open: BTreeMap<I, usize>,
    /// Some entries of `open`, which spare most records the tree.
    recent: [Option<(I, usize)>; RECENT],
    latest: Latest,
    tables: Vec<GrowingTable<K, S>>,
    /// Unused positions. Only the last keeps its memory, for the next pane.
    free: Vec<usize>,
    /// Set under `#![checkpoint]`.
    family: Option<Box<Family<K, S>>>,
    /// The first pane that may be open only on disk.
    first_spilled: Option<I>,
}

impl<I: PaneId, K, S> Default for Panes<I, K, S> {
    fn default() -> Self {
        Self {
            last_window: i64::MIN,
            open: BTreeMap::new(),
            recent: [None; RECENT],
            latest: Latest::NONE,
            tables: Vec::new(),
            free: Vec::new(),
            family: None,
            first_spilled: None,
        }
    }
}

impl<I: PaneId, K: Key, S> Panes<I, K, S> {
    #[inline(always)]
    pub fn table(&mut self, id: I) -> &mut GrowingTable<K, S> {
        let position = match self.recent[id.spread() % RECENT] {
            Some((recent, position)) if recent == id => position,
            _ => self.open_pane(id),
        };
        &mut self.tables[position]
    }

    /// The table of the latest pane, if `time` falls in that.
    #[inline(always)]
    pub fn latest_table(&mut self, time: i64) -> Option<&mut GrowingTable<K, S>> {
        let Latest { from, until, position } = self.latest;
        self.tables.get_mut(position).filter(|_| from <= time && time <= until)
    }

    /// As [`Self::table`], for the pane of all the windows that hold `time`. It may be the latest.
    #[inline(always)]
    pub fn table_at(&mut self, time: i64, id: I, grid: &Grid) -> &mut GrowingTable<K, S> {
        if time > self.latest.until {
            self.note_latest(id, grid);
        }
        self.table(id)
    }

    #[cold]
    fn note_latest(&mut self, id: I, grid: &Grid) {
        let (from, until) = grid.times_in(id.windows()).into_inner();
        self.latest = Latest { from, until, position: self.open_pane(id) };
    }

    #[inline(never)]
    fn open_pane(&mut self, id: I) -> usize {
        self.last_window = self.last_window.max(id.windows().1);
        if self.family.as_ref().is_some_and(|family| family.is_over_budget()) {
            self.spill();
        }
        let position = *self.open.entry(id).or_insert_with(|| {
            let position = self.free.pop().unwrap_or_else(|| {
                self.tables.push(GrowingTable::default());
                self.tables.len() - 1
            });
            self.family.iter().for_each(|it| it.adopt(&mut self.tables[position], id.address()));
            position
        });
        self.recent[id.spread() % RECENT] = Some((id, position));
        position
    }

    /// The family, and the tables of the open panes in order.
    fn tracked(&mut self) -> Option<(&Family<K, S>, Vec<&mut GrowingTable<K, S>>)> {
        let mut tables: Vec<_> = self.tables.iter_mut().map(Some).collect();
        let open = self.open.values().filter_map(|&position| tables[position].take());
        Some((self.family.as_deref()?, open.collect()))
    }

    /// Moves every pane to disk.
    #[cold]
    fn spill(&mut self) {
        self.tracked().into_iter().for_each(|(family, tables)| family.evict(tables));
        let (first_spilled, family) = (self.first(), self.family.take());
        *self = Self { last_window: self.last_window, family, first_spilled, ..Self::default() };
    }

    pub fn first(&self) -> Option<I> {
        self.open.first_key_value().map(|(&id, _)| id).into_iter().chain(self.first_spilled).min()
    }

    /// Closes the first pane, if `is_due` holds for it, and returns its entries: `by_place`, or
    /// in the order of their arrival.
    pub fn close_if(
        &mut self,
        is_due: impl FnOnce(I) -> bool,
        by_place: bool,
    ) -> Option<(I, impl Iterator<Item = (K, S)>)> {
        let id = self.first().filter(|&first| is_due(first))?;
        if self.first_spilled == Some(id) {
            self.open_pane(id);
            self.first_spilled = self.family.as_ref()?.spilled_after(id.address()).map(I::at);
        }
        let position = self.open.remove(&id)?;
        self.recent[id.spread() % RECENT] = None;
        if self.latest.position == position {
            self.latest = Latest::NONE;
        }
        if let Some(&spare) = self.free.last() {
            self.tables[spare] = GrowingTable::default();
        }
        self.free.push(position);
        Some((id, self.tables[position].drain(by_place)))
    }
}

impl<I: PaneId + Saved, K: SavedKey, S: Saved> Persist for Panes<I, K, S> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        let generation = Family::generation(self.family.as_deref(), visitor)?;
        match visitor.table("state", true) {
            Visit::Open(opening) => {
                let family = Family::new(&opening, generation, true);
                self.family = Some(Box::new(family.clone()));
                family.restore(opening, |entry| self.table(I::at(entry.at)).restore(entry))?;
            }
            Visit::Upkeep(upkeep) => {
                if self.tracked().is_some_and(|(family, tables)| family.keep_up(upkeep, tables)) {
                    self.spill();
                }
            }
            Visit::Nothing => {}
        }
        Ok(())
    }

    fn read_format_1(&mut self, old: &mut Format1<'_>) -> Outcome {
        old.holds::<S>("state")?;
        old.keyed(|key: K, (id, state)| _ = self.table(id).entry(&key, || state))
    }
}
