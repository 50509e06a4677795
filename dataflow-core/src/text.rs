//! Messages for people.

use std::fmt::Display;
use std::io::{self, Write};

use tracing::subscriber::NoSubscriber;

/// Reports trouble that the job outlives: to `tracing`, or to standard error if the program has
/// no subscriber.
#[cold]
pub fn warn(message: impl Display) {
    tracing::warn!(target: "dataflow", "{message}");
    if tracing::dispatcher::get_default(|subscriber| subscriber.is::<NoSubscriber>()) {
        let line = format!("dataflow: {message}\n");
        let _nowhere_to_report = io::stderr().write_all(line.as_bytes());
    }
}

/// The first `chars` characters of `text`, with an ellipsis if there are more.
pub fn shorten(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
