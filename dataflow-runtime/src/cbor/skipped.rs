//! Finds a `#[serde(skip)]` field, of which serde says nothing, by the size of its struct.

use dataflow_core::record::is_derived;
use serde::de::Visitor;

/// Whether the struct that `V` makes is larger than the fields that it has read, which take
/// `field_bytes`. One that is read by hand may well be: its author works out the rest.
#[inline]
pub(crate) fn skips_a_field<'de, V: Visitor<'de>>(field_bytes: usize) -> bool {
    size_of::<V::Value>() > field_bytes.next_multiple_of(align_of::<V::Value>())
        && is_derived::<V>()
}
