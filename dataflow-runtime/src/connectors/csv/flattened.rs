//! Matches the header to a struct with `#[serde(flatten)]`, which does not tell its fields' names.

use dataflow_core::record::RecordType;

use super::candidate::plain;
use super::cells::Cells;
use super::deserializer::{Key, RowReader};
use super::error::Kind;
use super::untyped::Forms;

/// Spells each key as its field, as far as reading `cells` shows how.
#[cold]
pub(super) fn respell<R: RecordType>(keys: &mut [Key], cells: &Cells, forms: &Forms) {
    let (mut forms, mut missed) = (forms.clone(), Vec::new());
    // A needed field names itself when it is missing.
    while let Err(error) = RowReader::by_name::<R>(cells, keys, &mut forms) {
        let Kind::MissingField(field) = error.0.kind else { return };
        if missed.contains(&field) || !respell_as(keys, field) {
            return;
        }
        missed.push(field);
    }
    // An optional one does not, but a struct refuses to get a field twice.
    for at in 0..keys.len() {
        let is_field = |name: &str| {
            let twice = [0, 1].map(|_| Key { name: name.to_owned(), column: keys[at].column });
            let keys = [&keys[..at], &twice, &keys[at + 1..]].concat();
            RowReader::by_name::<R>(cells, &keys, &mut forms.clone()).is_err()
        };
        let name = snake_case(&keys[at].name);
        let is_new = keys.iter().all(|key| key.name != name);
        if is_new && !is_field(&keys[at].name) && is_field(&name) {
            keys[at].name = name;
        }
    }
}

/// Renames the one column that differs from `field` only in case, spacing or punctuation.
pub(super) fn respell_as(keys: &mut [Key], field: &str) -> bool {
    let mut alike = keys.iter_mut().filter(|key| plain(&key.name) == plain(field));
    let (Some(key), None) = (alike.next(), alike.next()) else { return false };
    field.clone_into(&mut key.name);
    true
}

/// `Paid On` and `paidOn` become `paid_on`.
fn snake_case(name: &str) -> String {
    let mut spaced = String::new();
    for c in name.chars() {
        if c.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(if c.is_alphanumeric() { c } else { ' ' });
    }
    Vec::from_iter(spaced.split_whitespace()).join("_").to_lowercase()
}
