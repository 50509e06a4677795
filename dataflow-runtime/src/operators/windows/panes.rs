//! A table of keys for each open span of time.

use std::collections::BTreeMap;
use std::hash::Hash;

use crate::keys::Table;

/// Names a pane. Panes close in the order of their ids.
pub(crate) trait PaneId: Ord + Copy {
    /// Differs between neighbours in its low bits.
    fn spread(self) -> usize;

    /// The last window that it is part of.
    fn last_window(self) -> i64;
}

impl PaneId for i64 {
    #[inline(always)]
    fn spread(self) -> usize {
        self as usize
    }

    fn last_window(self) -> i64 {
        self
    }
}

impl PaneId for (i64, i64) {
    #[inline(always)]
    fn spread(self) -> usize {
        self.0.wrapping_add(self.1) as usize
    }

    fn last_window(self) -> i64 {
        self.1
    }
}

const RECENT: usize = 8;

pub(crate) struct Panes<I, K, S> {
    /// The last window of any pane that it has ever opened.
    pub last_window: i64,
    /// The position of each open pane in `tables`.
    open: BTreeMap<I, usize>,
    /// Some entries of `open`, which spare most records the tree.
    recent: [Option<(I, usize)>; RECENT],
    tables: Vec<Table<K, S>>,
    /// Unused positions. Only the last keeps its memory, for the next pane.
    free: Vec<usize>,
}

impl<I: PaneId, K, S> Default for Panes<I, K, S> {
    fn default() -> Self {
        Self {
            last_window: i64::MIN,
            open: BTreeMap::new(),
            recent: [None; RECENT],
            tables: Vec::new(),
            free: Vec::new(),
        }
    }
}

impl<I: PaneId, K: Hash + Eq + Clone, S> Panes<I, K, S> {
    #[inline(always)]
    pub fn table(&mut self, id: I) -> &mut Table<K, S> {
        let position = match self.recent[id.spread() % RECENT] {
            Some((recent, position)) if recent == id => position,
            _ => self.open_pane(id),
        };
        &mut self.tables[position]
    }

    #[inline(never)]
    fn open_pane(&mut self, id: I) -> usize {
        self.last_window = self.last_window.max(id.last_window());
        let position = *self.open.entry(id).or_insert_with(|| {
            self.free.pop().unwrap_or_else(|| {
                self.tables.push(Table::default());
                self.tables.len() - 1
            })
        });
        self.recent[id.spread() % RECENT] = Some((id, position));
        position
    }

    #[cfg(feature = "checkpoint")]
    pub fn iter(&self) -> impl Iterator<Item = (I, &Table<K, S>)> {
        self.open.iter().map(|(&id, &position)| (id, &self.tables[position]))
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
        if let Some(&spare) = self.free.last() {
            self.tables[spare] = Table::default();
        }
        self.free.push(position);
        Some((id, self.tables[position].drain()))
    }
}
