//! Formats records as lines.

/// A writer of lines, into whose buffer a record can be formatted without a copy.
pub trait WriteLine: dataflow_core::Writer {
    /// Writes the line that `format` appends, with a line break.
    fn write_line(
        &mut self,
        cx: &dataflow_core::Context<'_>,
        format: impl FnOnce(&mut String) -> std::fmt::Result,
    ) -> dataflow_core::Result<()>;
}

/// Why a record whose `Display` or `Debug` has failed is bad.
pub(crate) const CANNOT_FORMAT: &str = "formatting the record returned an error";
