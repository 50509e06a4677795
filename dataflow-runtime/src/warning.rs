//! Reports trouble that the job outlives.

use std::fmt::Display;
use std::io::{self, Write};

use tracing::subscriber::NoSubscriber;

/// Goes to `tracing`, or to standard error if the program has no subscriber.
#[cold]
pub(crate) fn warn(message: impl Display) {
    tracing::warn!(target: "dataflow", "{message}");
    if tracing::dispatcher::get_default(|subscriber| subscriber.is::<NoSubscriber>()) {
        let line = format!("dataflow: {message}\n");
        let _nowhere_to_report = io::stderr().write_all(line.as_bytes());
    }
}
