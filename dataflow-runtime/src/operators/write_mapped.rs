//! Hands a sink's writer what a closure of the user's makes of each record.

use dataflow_core::Write;

use crate::protocol::{Flow, Output, Step, Stream, WriterKey};

impl<T, K> Stream<T, K> {
    /// Declares `postgres`.
    #[inline(always)]
    pub fn write_mapped<'b, M, W: Write<M>>(
        self,
        step: Step<'b>,
        writer: &'b mut WriterKey<W>,
        mut map: impl FnMut(T) -> M,
    ) -> impl FnMut(T) -> Flow {
        step.takes::<T>();
        let output = Output::new(step, writer);
        move |record| output.write(step.call(|| map(record)))
    }
}
