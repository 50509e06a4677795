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
use super::flat::Flat;
use super::schema::Layout;

pub struct Rows<T> {
    layout: Option<Arc<Layout>>,
    columns: Vec<Column>,
    /// Their indices in the file.
    pub(super) rows: Range<u64>,
    record: PhantomData<fn() -> T>,
}

impl<T> Default for Rows<T> {
    fn default() -> Self {
        Self { layout: None, columns: Vec::new(), rows: 0..0, record: PhantomData }
    }
}

impl<T> Rows<T> {
    /// The columns to read rows of this layout into. Their memory serves from batch to batch.
    pub(super) fn start(&mut self, layout: &Arc<Layout>) -> &mut [Column] {
        self.columns.resize_with(layout.columns.len(), Column::default);
        self.layout = Some(Arc::clone(layout));
        &mut self.columns
    }
}

impl<T: RecordType> Rows<T> {
    /// Reads the row with this index in the batch, at which the cursors stand.
    #[inline(never)]
    fn read_row<'b>(
        &self,
        index: usize,
        layout: &'b Layout,
        cursors: &mut Cursors<'b>,
    ) -> Result<Record<'b, T>, Box<(BadRecord, Severity)>> {
        Record::<T>::deserialize(Value { node: &layout.root, cursors }).map_err(|error| {
            cursors.go_to(index + 1);
            // Dropping every row of a file for its types would lose them in silence.
            let severity = if error.is_of_schema() { Severity::Fatal } else { Severity::Error };
            let cause = error.explain(type_name::<Record<T>>(), &layout.names);
            let number = self.rows.start + index as u64 + 1;
            Box::new((BadRecord::new(format_args!("row {number}: {cause}")), severity))
        })
    }
}

impl<T: RecordType + 'static> Batch for Rows<T> {
    type Record<'b> = Record<'b, T>;

    fn clear(&mut self) {
        (self.layout, self.rows) = (None, 0..0);
        self.columns.iter_mut().for_each(Column::clear);
    }

    fn len(&self) -> usize {
        (self.rows.end - self.rows.start) as usize
    }

    fn bytes(&self) -> usize {
        self.columns.iter().map(Column::bytes).sum()
    }

    #[inline(always)]
    fn feed<'b>(&'b self, collector: &mut impl Collector<Self::Record<'b>>) -> Result<(), Stop> {
        let Some(layout) = &self.layout else { return Ok(()) };
        let mut cursors = Cursors::new(&self.columns, layout);
        let flat = Flat::new(&self.columns, layout);
        for index in 0..self.len() {
            let record = match flat.as_ref().and_then(|flat| flat.read(index)) {
                Some(record) => record,
                None => {
                    if flat.is_some() {
                        cursors.go_to(index);
                    }
                    match self.read_row(index, layout, &mut cursors) {
                        Ok(record) => record,
                        Err(bad) => {
                            collector.reject(bad.0, bad.1)?;
                            continue;
                        }
                    }
                }
            };
            collector.collect(record)?;
        }
        Ok(())
    }
}
