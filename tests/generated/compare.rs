//! Compares what a run wrote with what is expected, as far as its order is promised.

use std::fs;
use std::path::Path;

use crate::closures::Record;
use crate::model::Events;
use crate::promise::{Order, Promise};

/// The records that a run has written for a stream.
pub fn written(folder: &Path, id: usize) -> Result<Vec<Record>, String> {
    let text =
        fs::read_to_string(folder.join(format!("s{id}"))).map_err(|e| format!("s{id}: {e}"))?;
    let parse = |line: &str| {
        let fields = line.strip_prefix('(')?.strip_suffix(')')?.split(", ");
        let fields: Vec<i64> = fields.map(|field| field.parse().ok()).collect::<Option<_>>()?;
        Some(<[i64; 3]>::try_from(fields).ok()?.into())
    };
    text.lines().map(|line| parse(line).ok_or(format!("s{id} has the line {line:?}"))).collect()
}

/// Holds `found` against the model, and against the run on one worker where the model cannot say.
pub fn compare(
    found: &[Record],
    model: &Events,
    one_worker: &[Record],
    promise: Promise,
) -> Result<(), String> {
    let modelled = Vec::from_iter(model.events.iter().map(|event| event.record));
    let is_modelled = promise.is_modelled && !model.is_open;
    let (expected, who) =
        if is_modelled { (&modelled[..], "the model") } else { (one_worker, "one worker") };
    let same = |what: &str, arrange: &dyn Fn(&mut [Record])| {
        let [mut found, mut expected] = [found.to_vec(), expected.to_vec()];
        arrange(&mut found);
        arrange(&mut expected);
        difference(&found, &expected).map_or(Ok(()), |it| Err(format!("{what} {who}'s: {it}")))
    };

    same("its records, sorted, are not", &|records| records.sort_unstable())?;
    match promise.order {
        Order::Total => same("its order is not", &|_| {})?,
        Order::PerKey => same("its order by key is not", &|records| records.sort_by_key(|r| r.1))?,
        Order::None => {}
    }
    if is_modelled {
        same("its order of time is not", &|mut records| {
            for ties in model.events.chunk_by(|a, b| a.rank == b.rank) {
                records.split_off_mut(..ties.len()).unwrap().sort_unstable();
            }
        })?;
    }
    Ok(())
}

fn difference(found: &[Record], expected: &[Record]) -> Option<String> {
    let at = (0..found.len().max(expected.len())).find(|&at| found.get(at) != expected.get(at))?;
    let show = |records: &[Record]| {
        format!("{:?} of {}", &records[at..records.len().min(at + 4)], records.len())
    };
    Some(format!("from record {at} on,\n     found {}\n  expected {}", show(found), show(expected)))
}
