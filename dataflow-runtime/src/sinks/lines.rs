//! `print`, `eprint` and `write`: one line for each record.

use std::fmt::{self, Display};
use std::path::Path;

use super::destinations::{OutputFile, Standard};
use crate::engine::Destination;
use crate::wiring::{Flow, Setup, Step, Stream};

/// The state of a sink that writes lines.
pub struct LineSink {
    outlet: usize,
    prefix: String,
}

impl LineSink {
    pub(super) fn new(mut setup: Setup<'_>, destination: impl Destination + 'static) -> Self {
        Self { outlet: setup.outlet(destination), prefix: String::new() }
    }

    /// Starts each line with `label> `.
    pub fn label(self, label: impl Display) -> Self {
        Self { prefix: format!("{label}> "), ..self }
    }
}

/// Lines to standard output.
pub fn print(setup: Setup<'_>) -> LineSink {
    LineSink::new(setup, Standard::OUTPUT)
}

/// Lines to standard error.
pub fn eprint(setup: Setup<'_>) -> LineSink {
    LineSink::new(setup, Standard::ERROR)
}

/// Lines to a file.
pub fn write(setup: Setup<'_>, path: &(impl AsRef<Path> + ?Sized)) -> LineSink {
    LineSink::new(setup, OutputFile::new(path.as_ref()))
}

impl<T, K> Stream<T, K> {
    /// Declares a sink that writes each record as a line, by `show`.
    #[inline(always)]
    pub fn write_lines(
        self,
        step: Step<'_>,
        sink: &mut LineSink,
        show: impl Fn(&T, &mut String) -> fmt::Result,
    ) -> impl FnMut(T) -> Flow {
        step.takes::<T>();
        let (worker, index, prefix) = (step.worker(), sink.outlet, sink.prefix.as_str());
        #[inline(always)]
        move |record| {
            let mut outlet = worker.outlets[index].borrow_mut();
            if !prefix.is_empty() {
                outlet.line().push_str(prefix);
            }
            match step.call(|| show(&record, outlet.line())) {
                Ok(()) => outlet.end_line(worker),
                Err(fmt::Error) => Err(step.fail("formatting the record returned an error")),
            }
        }
    }
}
