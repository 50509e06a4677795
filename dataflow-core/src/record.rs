//! The type of the records of `csv`, `json_file` and `parquet`, which may borrow from their batch.
//!
//! A source outlives its batches, so it cannot name `Row<'b>`. The expansion names
//! `fn(&()) -> Row` instead, in which lifetime elision makes `Row` generic over its lifetime.

use serde::Deserialize;

#[diagnostic::on_unimplemented(
    message = "cannot read `{Self}` from a file",
    label = "expected a type that implements `serde::Deserialize`",
    note = "add `#[derive(serde::Deserialize)]`"
)]
pub trait FromFile<'b>: Deserialize<'b> {}

#[diagnostic::do_not_recommend]
impl<'b, T: Deserialize<'b>> FromFile<'b> for T {}

/// Gives the type that borrows for `'b`.
pub trait Borrowing<'b> {
    type Record: Deserialize<'b>;
}

impl<'b, T: FromFile<'b>, F: FnOnce(&'b ()) -> T> Borrowing<'b> for F {
    type Record = T;
}

pub trait RecordType: for<'b> Borrowing<'b> {}

impl<R: for<'b> Borrowing<'b>> RecordType for R {}

pub type Record<'b, R> = <R as Borrowing<'b>>::Record;

/// Whether serde has derived the visitor `V`. Only then is it known what it does with a field.
pub fn is_derived<V>() -> bool {
    let mut depth = 0;
    let without_generics = std::any::type_name::<V>().trim_end_matches(|c| {
        depth += i32::from(c == '>') - i32::from(c == '<');
        depth > 0 || c == '<'
    });
    without_generics.ends_with("::__Visitor")
}
