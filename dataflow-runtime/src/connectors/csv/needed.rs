//! Finds a column that the type needs and the header lacks, when no row has shown it.
//!
//! serde reports a missing field only once the fields before it have values, so a row is made up.

use dataflow_core::record::RecordType;

use super::candidate::plain;
use super::cells::Cells;
use super::deserializer::{Key, RowReader};
use super::error::Kind;
use super::flattened::respell_as;
use super::untyped::Forms;

/// Tried in turn for each column.
const SAMPLES: [&str; 9] = [
    "1",
    "true",
    "",
    "2000-01-01",
    "2000-01-01T00:00:00",
    "2000-01-01T00:00:00Z",
    "00:00:00",
    "0.0.0.0",
    "00000000-0000-0000-0000-000000000000",
];

/// `None` if the header has every needed column, or if a field before the missing one takes none
/// of the samples.
pub(super) fn missing_column<R: RecordType>(
    keys: &[Key],
    width: usize,
    forms: &mut Forms,
) -> Option<&'static str> {
    let (mut keys, mut left_out, mut missed) = (keys.to_vec(), Vec::new(), Vec::new());
    let (mut samples, mut tries) = (vec![SAMPLES[0]; width], vec![0; width]);
    loop {
        let mut cells = Cells::default();
        samples.iter().for_each(|sample| cells.push(sample));
        let error = RowReader::by_name::<R>(&cells, &keys, forms).err()?.0;
        if let Kind::MissingField(field) = error.kind {
            if left_out.iter().any(|key: &Key| plain(&key.name) == plain(field)) {
                return None;
            }
            if missed.contains(&field) || !respell_as(&mut keys, field) {
                return Some(field);
            }
            missed.push(field);
            continue;
        }
        let column = error.column?;
        tries[column] += 1;
        match (SAMPLES.get(tries[column]), error.kind) {
            (Some(_), Kind::UnknownVariant(variant)) => samples[column] = variant,
            (Some(sample), _) => samples[column] = sample,
            (None, _) => {
                left_out.push(keys.remove(keys.iter().position(|key| key.column == column)?))
            }
        }
    }
}
