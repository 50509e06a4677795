//! Writes a record as text: a string as it is, else by `Display`, else by `Debug`.
//!
//! The choice is made by method resolution, as in `protocol/owning.rs`.

use std::fmt::{self, Debug, Display, Write};

use crate::protocol::{NotYetInferred, Tag};

/// Picks the way to write the type that a [`Tag`] names.
pub trait Show {
    /// Has `write(record, line)`.
    type Way: Default;

    /// The way.
    #[inline(always)]
    fn dataflow_show(&self) -> Self::Way {
        Default::default()
    }
}

#[derive(Default)]
pub struct Verbatim;

#[diagnostic::do_not_recommend]
impl Show for &&Tag<&str> {
    type Way = Verbatim;
}

impl Verbatim {
    #[inline(always)]
    pub fn write(self, record: &&str, line: &mut String) -> fmt::Result {
        line.push_str(record);
        Ok(())
    }
}

#[derive(Default)]
pub struct ByDisplay;

#[diagnostic::do_not_recommend]
impl<T: Display> Show for &Tag<T> {
    type Way = ByDisplay;
}

impl ByDisplay {
    #[inline]
    pub fn write(self, record: &impl Display, line: &mut String) -> fmt::Result {
        write!(line, "{record}")
    }
}

#[derive(Default)]
pub struct ByDebug;

#[diagnostic::do_not_recommend]
impl<T> Show for Tag<T> {
    type Way = ByDebug;
}

impl<T: NotYetInferred> Show for &&&Tag<T> {
    type Way = ByDebug;
}

impl ByDebug {
    #[inline]
    pub fn write(self, record: &impl Printable, line: &mut String) -> fmt::Result {
        record.debug(line)
    }
}

#[diagnostic::on_unimplemented(
    message = "cannot write `{Self}` as a line: it implements neither `Display` nor `Debug`",
    label = "this writes each record as text",
    note = "add `#[derive(Debug)]` to the type, or format it first: `-> map(|r| format!(…))`"
)]
pub trait Printable {
    fn debug(&self, line: &mut String) -> fmt::Result;
}

#[diagnostic::do_not_recommend]
impl<T: Debug> Printable for T {
    fn debug(&self, line: &mut String) -> fmt::Result {
        write!(line, "{self:?}")
    }
}

/// The way to write `record`, a reference.
#[doc(hidden)]
#[macro_export]
macro_rules! __show {
    ($record:ident) => {{
        use $crate::wiring::Show as _;
        (&&&&$crate::wiring::Tag::of($record)).dataflow_show()
    }};
}
