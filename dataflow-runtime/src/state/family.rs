//! The [`GrowingTable`]s of one step, one for each open pane, which are saved and spilled together.

use std::sync::{Arc, Mutex};

use super::backend::Meter;
use super::codec::Codec;
use super::opening::{Opening, Restored};
use super::spilled::evict;
use super::tracker::{Backing, Entries, Tracker, Tracking, keep_up};
use super::{AsIs, GrowingTable, Key, Outcome, Saved, SavedKey, StateVisitor, Upkeep};
use crate::sys::lock;

pub(crate) struct Family<K, S> {
    backing: Arc<Mutex<Backing>>,
    meter: Arc<Meter>,
    codec: Codec<K, S>,
    keeps_arrivals: bool,
    first_generation: u64,
}

impl<K, S> Clone for Family<K, S> {
    fn clone(&self) -> Self {
        Self { backing: Arc::clone(&self.backing), meter: Arc::clone(&self.meter), ..*self }
    }
}

impl<K: SavedKey, S: Saved> Family<K, S> {
    /// Saves or restores the generation from which a run counts arrivals, and returns it.
    pub fn generation(family: Option<&Self>, visitor: &mut StateVisitor<'_>) -> Outcome<u64> {
        let mut generation = family.map_or(0, |family| lock(&family.backing).generation + 1);
        visitor.highest(&mut generation).map(|()| generation)
    }

    pub fn new(opening: &Opening<'_>, generation: u64, keeps_arrivals: bool) -> Self {
        let verify = match keeps_arrivals {
            true => Codec::<K, S>::verifier::<AsIs, 1>(),
            false => Codec::<K, S>::verifier::<AsIs, 0>(),
        };
        let (meter, codec) = (opening.meter(), Codec::of::<AsIs>());
        let backing = Backing::new(Arc::clone(&meter), verify, generation);
        Self { backing, meter, codec, keeps_arrivals, first_generation: generation }
    }

    pub fn restore(
        &self,
        opening: Opening<'_>,
        insert: impl FnMut(Restored<K, S>) -> Outcome,
    ) -> Outcome {
        let remove_row = |address: &[u8]| lock(&self.backing).log.remove_row(address);
        opening.restore(self.codec, self.keeps_arrivals, remove_row, insert)
    }
}

impl<K: Key, S> Family<K, S> {
    /// Makes an empty table that of a pane.
    pub fn adopt(&self, table: &mut GrowingTable<K, S>, pane: (i64, i64)) {
        let tracker = Tracker::new(&self.backing, pane, self.keeps_arrivals);
        table.track(Box::new(Tracking { tracker, codec: self.codec }));
    }

    /// A number between the arrivals of earlier runs and those of later ones, on every worker.
    pub fn arrival_of_run(&self) -> u64 {
        self.first_generation << 32 | u64::from(u32::MAX)
    }

    pub fn is_over_budget(&self) -> bool {
        self.meter.is_far_over()
    }

    /// The first pane after `closed` that has entries on disk.
    pub fn spilled_after(&self, closed: (i64, i64)) -> Option<(i64, i64)> {
        lock(&self.backing).spilled.pane_after(closed)
    }

    /// Returns whether the tables are to be spilled.
    pub fn keep_up(&self, upkeep: Upkeep<'_>, tables: Vec<&mut GrowingTable<K, S>>) -> bool {
        with_entries(tables, |tables| keep_up(&self.backing, upkeep, tables))
    }

    /// Spills tables, which come in the order of their panes, and must then be dropped.
    pub fn evict(&self, tables: Vec<&mut GrowingTable<K, S>>) {
        with_entries(tables, |tables| evict(&self.backing, tables));
    }
}

fn with_entries<K: Key, S, R>(
    tables: Vec<&mut GrowingTable<K, S>>,
    call: impl FnOnce(&mut [(&mut Tracker, &dyn Entries)]) -> R,
) -> R {
    let mut typed = Vec::from_iter(tables.into_iter().filter_map(GrowingTable::tracked));
    let erased = typed.iter_mut().map(|(tracker, entries)| (&mut **tracker, &*entries as _));
    call(&mut Vec::from_iter(erased))
}
