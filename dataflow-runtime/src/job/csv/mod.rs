//! What an expansion calls for CSV: the source, the step and the sink.

mod parse;

use std::path::Path;

pub use parse::parse_csv;

use super::plan::{Node, Plan};
pub use crate::connectors::csv::csv;
use crate::connectors::{LineWriter, OpenFile};
use crate::operators::setup::RowSink;

impl Plan<'_> {
    /// Rows to a file.
    pub fn write_csv(
        &mut self,
        node: Node,
        path: &(impl AsRef<Path> + ?Sized),
    ) -> RowSink<LineWriter<OpenFile>> {
        RowSink::new(self.write(node, path, false).writer)
    }
}
