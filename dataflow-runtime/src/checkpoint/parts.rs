//! One task's share of a checkpoint, on its way from its worker to the coordinator.

use std::io;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use super::section::{Section, SectionWriter};
use super::table::SavedTable;
use super::{Files, SavedStep};
use crate::state::{Changes, EVERYTHING, Groups, StepSnapshot};
use crate::sys::lock;

/// One worker's state for one step, whose rows have been written.
#[derive(Serialize, Deserialize)]
pub(crate) struct Part {
    pub node: usize,
    groups: Groups,
    #[serde(with = "serde_bytes")]
    values: Vec<u8>,
    has_results: bool,
    tables: Vec<TablePart>,
}

#[derive(Serialize, Deserialize)]
struct TablePart {
    name: String,
    has_arrivals: bool,
    floor: i64,
    entries: u64,
    section: Option<Section>,
}

/// A task's parts, or why they could not be written: the node, if its types are at fault.
pub(crate) type Delivery = Result<Vec<Part>, (Option<usize>, io::Error)>;

/// Sorts, checks and writes the changes of a snapshot.
pub(crate) fn write_parts(steps: Vec<StepSnapshot>, files: &Files) -> Delivery {
    let write_step = |StepSnapshot { node, groups, values, has_results, tables }| {
        let tables = tables.into_iter().filter_map(|table| {
            let (name, has_arrivals, changes) =
                (table.name.to_owned(), table.has_arrivals, table.changes?);
            let (floor, entries) = (changes.floor, changes.entries);
            let section = write_changes(changes, (node, groups), files);
            Some(section.map(|section| TablePart { name, has_arrivals, floor, entries, section }))
        });
        Ok(Part {
            node,
            groups,
            values: values.bytes,
            has_results,
            tables: tables.collect::<Result<_, _>>()?,
        })
    };
    steps.into_iter().map(write_step).collect()
}

fn write_changes(
    changes: Changes,
    (node, groups): (usize, Groups),
    files: &Files,
) -> Result<Option<Section>, (Option<usize>, io::Error)> {
    let (verify, of_disk) = (changes.verify, |error| (None, error));
    let mut writer = SectionWriter::new(files, groups, changes.floor == EVERYTHING);
    let mut rows = changes.into_sorted().map_err(of_disk)?;
    while let Some((key, value)) = rows.first() {
        if !value.is_empty() {
            verify(key, value).map_err(|cause| (Some(node), io::Error::other(cause)))?;
        }
        writer.push(key, value).and_then(|()| rows.advance()).map_err(of_disk)?;
    }
    writer.finish().map_err(of_disk)
}

impl SavedStep {
    /// Makes it the step that `parts` have saved, and compacts it. Returns the bytes that have
    /// been written for it, and whether any of them were by compaction.
    pub fn update(&mut self, parts: Vec<Part>, files: &Files) -> io::Result<(u64, bool)> {
        (self.values, self.has_results, self.format_1) = (Vec::new(), false, None);
        self.tables.iter_mut().for_each(|table| table.entries = 0);
        let mut added = vec![0; self.tables.len()];
        for part in parts {
            self.values.push(part.values);
            self.has_results |= part.has_results;
            for TablePart { name, has_arrivals, floor, entries, section } in part.tables {
                let index =
                    self.tables.iter().position(|table| table.name == name).unwrap_or_else(|| {
                        self.tables.push(SavedTable::new(name, has_arrivals));
                        added.push(0);
                        added.len() - 1
                    });
                added[index] += section.as_ref().map_or(0, |section| section.bytes);
                self.tables[index].entries += entries;
                self.tables[index].add(part.groups, floor, section);
            }
        }
        // Workers that have no keys of their own save the same watermarks.
        self.values.dedup();
        let mut compacted = 0;
        for (table, &added) in self.tables.iter_mut().zip(&added) {
            compacted += table.compact(files, added)?;
        }
        Ok((added.iter().sum::<u64>() + compacted, compacted > 0))
    }
}

/// Where the coordinator finds what the tasks have delivered.
pub(crate) struct Inbox {
    deliveries: Mutex<Vec<Delivery>>,
    on_delivery: Box<dyn Fn() + Send + Sync>,
}

impl Inbox {
    pub fn new(on_delivery: impl Fn() + Send + Sync + 'static) -> Self {
        Self { deliveries: Mutex::default(), on_delivery: Box::new(on_delivery) }
    }

    pub fn deliver(&self, delivery: Delivery) {
        lock(&self.deliveries).push(delivery);
        (self.on_delivery)();
    }

    pub fn len(&self) -> usize {
        lock(&self.deliveries).len()
    }

    /// The parts that have been delivered, or the first failure.
    pub fn take(&self) -> Delivery {
        let deliveries = std::mem::take(&mut *lock(&self.deliveries)).into_iter();
        Ok(deliveries.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    }
}
