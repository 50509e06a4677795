//! What `cargo dataflow state` shows of a checkpoint, and how it drops a part of one.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use dataflow_core::{GiveUp, OpenUrl};

use super::{Checkpoint, Identity, Place, Store};
use crate::cbor::Decoder;
use crate::protocol::AnyValue;
use crate::state::{Address, Groups};

/// The newest checkpoint of a place.
pub struct Inspection {
    store: Store,
    number: u64,
    checkpoint: Checkpoint,
}

/// What a checkpoint holds.
pub struct Contents {
    /// The number of its manifest.
    pub number: u64,
    /// Whether every input has ended.
    pub is_finished: bool,
    /// Its steps, inputs and outputs.
    pub items: Vec<Item>,
}

/// A step, an input or an output.
#[derive(Default)]
pub struct Item {
    /// `step`, `input`, `removed input` or `output`.
    pub role: &'static str,
    /// What an `id` claims it by.
    pub name: String,
    /// Its text, or what it reads or writes.
    pub summary: String,
    /// The size of a step's state.
    pub bytes: u64,
    /// `None` for state in format 1.
    pub tables: Option<Vec<TableSummary>>,
    /// How many records an input has given.
    pub records: u64,
    /// For each split or writer: its name, whether it has ended, and its position as CBOR.
    pub positions: Vec<(String, bool, Option<Vec<u8>>)>,
}

/// One table of a step.
pub struct TableSummary {
    /// What the step calls it.
    pub name: String,
    /// One for each key, or for each key and window or record.
    pub entries: u64,
}

/// An entry of a table, as CBOR.
pub struct Entry<'a> {
    /// The table's name.
    pub table: &'a str,
    /// The index of its window or the time of its record, or else 0.
    pub time: i64,
    /// Its key.
    pub key: &'a [u8],
    /// The state or the record, and then what else the step keeps for it.
    pub items: Vec<&'a [u8]>,
}

fn item(role: &'static str, identity: &Identity) -> Item {
    Item {
        role,
        name: identity.name.clone(),
        summary: identity.summary().to_owned(),
        ..Item::default()
    }
}

impl Inspection {
    /// Opens the newest checkpoint. To change it, no job may be using the folder.
    pub fn open(place: &Path, open_url: Option<OpenUrl>, will_change: bool) -> io::Result<Self> {
        let place = Place::new(place, open_url);
        let give_up: GiveUp = Arc::new(|waited| waited > Duration::from_secs(10));
        let load = |mut store: Store| match store.load(will_change)? {
            Some((number, checkpoint)) => Ok(Self { store, number, checkpoint }),
            None => Err(io::Error::other("it has no checkpoint")),
        };
        // Opening it for writing would make a folder that is not there.
        let found = load(Store::for_reading(&place, Arc::clone(&give_up))?)?;
        if will_change { load(Store::for_writing(&place, give_up)?) } else { Ok(found) }
    }

    /// Its steps, inputs and outputs.
    pub fn contents(&self) -> Contents {
        let bytes = |value: &AnyValue| value.to_bytes().unwrap_or_default();
        let steps = self.checkpoint.steps.iter().map(|step| {
            let tables = step
                .tables
                .iter()
                .map(|it| TableSummary { name: it.name.clone(), entries: it.entries });
            let tables = step.format_1.is_none().then(|| tables.collect());
            Item { bytes: step.bytes(), tables, ..item("step", &step.identity) }
        });
        let inputs = self.checkpoint.inputs.iter().map(|input| {
            let own = (String::new(), input.has_ended, input.position.as_ref().map(bytes));
            let splits = input
                .splits
                .iter()
                .map(|it| (it.name.clone(), it.has_ended, it.position.as_ref().map(bytes)));
            let positions = if input.splits.is_empty() { vec![own] } else { splits.collect() };
            let role = if input.is_retired { "removed input" } else { "input" };
            Item { records: input.records, positions, ..item(role, &input.identity) }
        });
        let outputs = self.checkpoint.outputs.iter().map(|output| {
            let prepared =
                output.prepared.iter().map(|(_, value)| (String::new(), false, Some(bytes(value))));
            Item { positions: prepared.collect(), ..item("output", &output.identity) }
        });
        let items = steps.chain(inputs).chain(outputs).collect();
        Contents { number: self.number, is_finished: self.checkpoint.is_finished, items }
    }

    /// Gives `show` each entry of a step. The state of a stream with no key is one, too.
    pub fn entries(
        &self,
        name: &str,
        show: &mut dyn FnMut(Entry<'_>) -> io::Result<()>,
    ) -> io::Result<()> {
        let step = self.checkpoint.steps.iter().find(|step| step.identity.name == name);
        let step = step.ok_or_else(|| io::Error::other(format!("it has no step `{name}`")))?;
        if step.format_1.is_some() {
            let advice = "format 1 has no names of fields. Run the job once, which saves format 2";
            return Err(io::Error::other(advice));
        }
        for values in step.values.iter().filter(|_| step.has_results) {
            // What the step has outside its tables ends with that state.
            let last = items_of(values)?.pop();
            show(Entry { table: "whole", time: 0, key: &[], items: Vec::from_iter(last) })?;
        }
        for table in &step.tables {
            let mut rows = table.rows(&self.store.objects, Groups::ALL)?;
            while let Some((address, value)) = rows.first() {
                if !value.is_empty() {
                    let Address { time, key, .. } =
                        Address::parse(address).map_err(io::Error::other)?;
                    let items = items_of(value)?.split_off(table.has_arrivals.into());
                    show(Entry { table: &table.name, time, key, items })?;
                }
                rows.advance()?;
            }
        }
        Ok(())
    }

    /// Saves a checkpoint that lacks these steps, inputs or outputs, and returns its number.
    pub fn drop_all(mut self, names: &[String]) -> io::Result<u64> {
        let known = self.contents().items;
        if let Some(name) = names.iter().find(|&name| known.iter().all(|item| item.name != *name)) {
            return Err(io::Error::other(format!("it has no step, input or output `{name}`")));
        }
        let Checkpoint { steps, inputs, outputs, .. } = &mut self.checkpoint;
        steps.retain(|it| !names.contains(&it.identity.name));
        inputs.retain(|it| !names.contains(&it.identity.name));
        outputs.retain(|it| !names.contains(&it.identity.name));
        let number = self.store.next();
        self.store.save(&self.checkpoint).map(|_| number)
    }
}

fn items_of(bytes: &[u8]) -> io::Result<Vec<&[u8]>> {
    let mut decoder = Decoder::new(bytes);
    let items = std::iter::from_fn(|| (!decoder.rest().is_empty()).then(|| decoder.next_encoded()));
    items.collect::<Result<_, _>>().map_err(io::Error::other)
}
