//! One table of a checkpoint: its sections, and how they are compacted.
//!
//! Once a third of its bytes are outdated, each checkpoint rewrites a slice of its key groups,
//! until all have had their turn. A slice is a few times the size of that checkpoint's changes, so
//! no checkpoint takes long, and the table stays well below three times its live size.

use std::io;
use std::sync::Arc;

use dataflow_core::Objects;
use serde::{Deserialize, Serialize};

use super::Files;
use super::section::{Section, SectionWriter};
use crate::state::{EVERYTHING, Groups, Merge};

/// So many sections of changes may lie on top of each other before the newest are merged.
const MAX_DEPTH: u64 = 24;

const MIN_SLICE: u64 = if cfg!(test) { 4 << 10 } else { 8 << 20 };

/// What all the sections of a table read ahead together.
const READ_AHEAD: u64 = 8 << 20;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct SavedTable {
    pub name: String,
    /// Whether each value starts with a number that orders the keys by their arrival.
    pub has_arrivals: bool,
    pub entries: u64,
    /// Where two have the same key, the later one counts. Bases come first.
    pub sections: Vec<Section>,
    /// The first group of the next slice, while it is being compacted.
    next_slice: Option<u32>,
}

impl SavedTable {
    pub fn new(name: String, has_arrivals: bool) -> Self {
        Self { name, has_arrivals, ..Self::default() }
    }

    pub fn bytes(&self) -> u64 {
        self.sections.iter().map(|section| section.bytes).sum()
    }

    /// Removes the entries of `groups` that are below `floor`, and then applies `section`.
    pub fn add(&mut self, groups: Groups, floor: i64, section: Option<Section>) {
        self.sections.retain_mut(|older| older.raise_floor(groups, floor));
        match section {
            Some(base) if base.is_base => self.sections.insert(0, base),
            changes => self.sections.extend(changes),
        }
    }

    /// Its rows in `groups`. Some say only that a key has been removed.
    pub fn rows(&self, objects: &Arc<dyn Objects>, groups: Groups) -> io::Result<Merge> {
        merge(&self.sections, objects, groups)
    }

    /// Does this checkpoint's share of compaction. Returns the bytes that it has written.
    pub fn compact(&mut self, files: &Files, added_bytes: u64) -> io::Result<u64> {
        if self.entries == 0 {
            self.sections.clear();
        }
        let (mut written, total) = (0, self.bytes());
        if let Some(start) = self.next_slice.take().or(self.is_wasteful().then_some(0)) {
            let slice = MIN_SLICE.max(total / 16).max(4 * added_bytes);
            let width = (u64::from(Groups::ALL.end) * slice).div_ceil(total.max(slice)) as u32;
            let groups = Groups { start, end: Groups::ALL.end.min(start + width) };
            let base = rewrite(&self.sections, files, groups, true)?;
            written += base.as_ref().map_or(0, |base| base.bytes);
            self.add(groups, EVERYTHING, base);
            self.next_slice = Some(groups.end).filter(|&end| end < Groups::ALL.end);
        }
        while let Some(first) = self.newest_to_merge() {
            let merged = rewrite(&self.sections[first..], files, Groups::ALL, false)?;
            written += merged.as_ref().map_or(0, |merged| merged.bytes);
            self.sections.splice(first.., merged);
        }
        Ok(written)
    }

    fn changes(&self) -> &[Section] {
        &self.sections[self.sections.partition_point(|section| section.is_base)..]
    }

    fn is_wasteful(&self) -> bool {
        let size = |all: &[Section]| {
            all.iter().fold((0, 0), |sum, it| (sum.0 + it.rows, sum.1 + it.bytes))
        };
        let ((rows, bytes), (new_rows, new_bytes)) = (size(&self.sections), size(self.changes()));
        let outdated = rows.saturating_sub(self.entries);
        // Outdated rows are taken to be as large as those that have replaced them. The last test
        // is for a few huge values, which that would miss.
        let outdated_bytes = outdated as f64 * new_bytes as f64 / new_rows.max(1) as f64;
        3 * outdated > rows
            || 3.0 * outdated_bytes > bytes as f64
            || outdated > 0 && 3 * new_bytes > 2 * bytes
    }

    /// If there are too many sections of changes: where the newest start that are of like size.
    fn newest_to_merge(&self) -> Option<usize> {
        let widths = self.changes().iter().map(|it| u64::from(it.groups.end - it.groups.start));
        (widths.sum::<u64>() > MAX_DEPTH * u64::from(Groups::ALL.end)).then_some(())?;
        let mut sum = 0;
        let newest = self.changes().iter().rev().enumerate().take_while(|(nth, section)| {
            let is_alike = *nth < MAX_DEPTH as usize / 3 || section.bytes <= sum;
            sum += section.bytes;
            is_alike
        });
        Some(self.sections.len() - newest.count())
    }
}

fn merge(sections: &[Section], objects: &Arc<dyn Objects>, groups: Groups) -> io::Result<Merge> {
    let sections = sections.iter().filter(|section| section.groups.overlaps(groups));
    let (mut merge, total) = (Merge::default(), sections.clone().map(|it| it.bytes).sum::<u64>());
    for section in sections {
        let (blocks, filter) = section.read(objects, groups, READ_AHEAD * section.bytes / total);
        merge.add(blocks, filter)?;
    }
    Ok(merge)
}

fn rewrite(
    sections: &[Section],
    files: &Files,
    groups: Groups,
    is_base: bool,
) -> io::Result<Option<Section>> {
    let mut rows = merge(sections, &files.objects, groups)?;
    let mut writer = SectionWriter::new(files, groups, is_base);
    while let Some((key, value)) = rows.first() {
        writer.push(key, value)?;
        rows.advance()?;
    }
    writer.finish()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::sync::Arc;

    use super::{EVERYTHING, Files, Groups, SavedTable, SectionWriter};
    use crate::checkpoint::folder::Folder;
    use crate::state::Address;

    fn address(group: u16, time: u8) -> Vec<u8> {
        [&group.to_be_bytes()[..], &[time, 0, 0xf7]].concat()
    }

    #[test]
    fn any_workers_changes_read_back_and_stay_below_three_times_their_size() {
        let folder = tempfile::tempdir().unwrap();
        let objects = Arc::new(Folder::for_writing(folder.path()).unwrap());
        let files = Files { objects, number: 1, give_up: Arc::new(|_| false) };
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut table, mut model) = (SavedTable::default(), BTreeMap::<(u16, u8), Vec<u8>>::new());
        let mut slices = 0;
        for round in 0..150 {
            let (workers, before) = (1 + round / 40, table.bytes());
            let mut added = 0;
            for groups in (0..workers).map(|worker| Groups::of_worker(worker, workers)) {
                let floor = match rng.u8(..100) {
                    _ if round == 0 => EVERYTHING,
                    0..3 => rng.i64(..2),
                    _ => i64::MIN,
                };
                model.retain(|&(group, time), _| {
                    !groups.contains(group) || i64::from(time) >= floor
                });
                let changes = (0..if round == 0 { 6000 } else { rng.usize(..60) }).map(|_| {
                    let group = (rng.u32(groups.start..groups.end) & !127).max(groups.start);
                    let length = if rng.u8(..10) == 0 { 0 } else { 40 };
                    ((group as u16, rng.u8(..8)), Vec::from_iter((0..length).map(|_| rng.u8(..))))
                });
                let mut writer = SectionWriter::new(&files, groups, floor == EVERYTHING);
                for ((group, time), value) in BTreeMap::from_iter(changes) {
                    writer.push(&address(group, time), &value).unwrap();
                    model.insert((group, time), value);
                }
                let section = writer.finish().unwrap();
                added += section.as_ref().map_or(0, |section| section.bytes);
                table.add(groups, floor, section);
            }
            model.retain(|_, value| !value.is_empty());
            table.entries = model.len() as u64;
            let written = added + table.compact(&files, added).unwrap();
            slices += usize::from(table.next_slice.is_some());
            assert!(before + written < 3 * 47 * table.entries, "round {round}");
            assert!(table.sections.len() < 120, "round {round}");

            let groups = Groups::of_worker(rng.usize(..3), 3);
            let (mut rows, mut found) =
                (table.rows(&files.objects, groups).unwrap(), BTreeMap::new());
            while let Some((key, value)) = rows.first() {
                let Address { group, time, .. } = Address::parse(key).unwrap();
                found.extend((!value.is_empty()).then(|| ((group, time as u8), value.to_vec())));
                rows.advance().unwrap();
            }
            let own = model.iter().filter(|((group, _), _)| groups.contains(*group));
            assert!(found.iter().eq(own), "round {round}");
        }
        assert!(slices > 10, "it has hardly been compacted");
    }
}
