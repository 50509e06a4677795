//! Decoded columns, which become records as they are fed to the job.

use std::any::type_name;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use dataflow_core::record::{Record, RecordType};
use dataflow_core::{BadRecord, Batch, Collector, Severity, Stop};
use serde::Deserialize;

use super::columns::Column;
use super::deserializer::{Cursors, Value};
use super::schema::Layout;

pub struct Rows<T> {
    layout: Option<Arc<Layout>>,
    columns: Vec<Column>,
    /// Their indices in the file.
    rows: Range<u64>,
    record: PhantomData<fn() -> T>,
}

impl<T> Default for Rows<T> {
    fn default() -> Self {
        Self { layout: None, columns: Vec::new(), rows: 0..0, record: PhantomData }
    }
}

impl<T> Rows<T> {
    pub(super) fn fill(&mut self, layout: Arc<Layout>, columns: Vec<Column>, rows: Range<u64>) {
        (self.layout, self.columns, self.rows) = (Some(layout), columns, rows);
    }
}

impl<T: RecordType + 'static> Batch for Rows<T> {
    type Record<'b> = Record<'b, T>;

    fn clear(&mut self) {
        *self = Self::default();
    }

    fn len(&self) -> usize {
        (self.rows.end - self.rows.start) as usize
    }

    fn feed<'b>(&'b self, collector: &mut impl Collector<Self::Record<'b>>) -> Result<(), Stop> {
        let Some(layout) = &self.layout else { return Ok(()) };
        let mut cursors = Cursors::new(&self.columns, layout);
        for row in self.rows.clone() {
            match Record::<T>::deserialize(Value { node: &layout.root, cursors: &mut cursors }) {
                Ok(record) => collector.collect(record)?,
                Err(error) => {
                    cursors.skip_past(row - self.rows.start);
                    // Dropping every row of a file for its types would lose them in silence.
                    let severity =
                        if error.is_of_schema() { Severity::Fatal } else { Severity::Error };
                    let cause = error.explain(type_name::<Record<T>>(), &layout.names);
                    collector.reject(
                        BadRecord::new(format_args!("row {}: {cause}", row + 1)),
                        severity,
                    )?;
                }
            }
        }
        Ok(())
    }
}
