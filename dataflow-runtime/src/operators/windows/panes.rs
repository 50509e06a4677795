//! A table of keys for each open span of time.

use std::collections::BTreeMap;

use crate::operators::windows::grid::Grid;
use crate::state::{GrowingTable, Key, Outcome, Persist, Saved, SavedKey, StateVisitor};

/// Names a pane. Panes close in the order of their ids.
pub(crate) trait PaneId: Ord + Copy {
    /// Differs between neighbours in its low bits.
    fn spread(self) -> usize;

    /// The first and last window that it is part of.
    fn windows(self) -> (i64, i64);
}

impl PaneId for i64 {
    #[inline(always)]
    fn spread(self) -> usize {
        self as usize
    }

    fn windows(self) -> (i64, i64) {
        (self, self)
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
        let position = *self.open.entry(id).or_insert_with(|| {
            self.free.pop().unwrap_or_else(|| {
                self.tables.push(GrowingTable::default());
                self.tables.len() - 1
            })
        });
        self.recent[id.spread() % RECENT] = Some((id, position));
        position
    }

    pub fn iter(&mut self) -> impl Iterator<Item = (I, &mut GrowingTable<K, S>)> {
        let mut tables: Vec<_> = self.tables.iter_mut().map(Some).collect();
        self.open.iter().filter_map(move |(&id, &position)| Some((id, tables[position].take()?)))
    }

    pub fn first(&self) -> Option<I> {
        self.open.first_key_value().map(|(&id, _)| id)
    }

    /// Closes the first pane, if `is_due` holds for it, and returns its entries.
    pub fn close_if(
        &mut self,
        is_due: impl FnOnce(I) -> bool,
    ) -> Option<(I, impl Iterator<Item = (K, S)>)> {
        let (id, position) =
            self.open.first_entry().filter(|first| is_due(*first.key()))?.remove_entry();
        self.recent[id.spread() % RECENT] = None;
        if self.latest.position == position {
            self.latest = Latest::NONE;
        }
        if let Some(&spare) = self.free.last() {
            self.tables[spare] = GrowingTable::default();
        }
        self.free.push(position);
        Some((id, self.tables[position].drain()))
    }
}

impl<I: PaneId + Saved, K: SavedKey, S: Saved> Persist for Panes<I, K, S> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        visitor
            .save_each(self.iter().flat_map(|(id, table)| {
                table.iter().map(move |(key, state)| (key, (id, state)))
            }))?;
        visitor.restore_keyed(|_, key: K, (id, state)| _ = self.table(id).entry(&key, || state))
    }
}
