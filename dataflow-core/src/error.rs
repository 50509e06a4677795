//! Why a job fails, and what is wrong with a record.

use std::any::Any;
use std::{fmt, io};

use serde::{Deserialize, Serialize};

/// Any error.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Why a job failed: the step, the input and the cause.
///
/// `Debug` gives the same readable message as `Display`, because that is what `main` prints.
/// [`source`](std::error::Error::source) gives the error that a closure or a connector returned,
/// or the [`io::Error`] of an input or output.
pub struct Error {
    kind: ErrorKind,
    message: String,
    /// The step's text and location.
    step: Option<String>,
    source: Option<BoxError>,
    is_private: bool,
    is_quiet: bool,
}

/// What sort of failure an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An input or an output failed.
    Io,
    /// A record could not be read, converted or written, and its step has no `errors`.
    BadRecord,
    /// A closure of `try_for_each` or `process` returned an error.
    User,
    /// A closure, a connector, or a trait method of a record, panicked.
    Panic,
    /// An argument or a setting was refused, before any input was read.
    Config,
    /// A sum overflowed, or the job went past a documented limit.
    Limit,
    /// A checkpoint could not be saved, or resumed from.
    Checkpoint,
    /// The processes could not connect, one of them failed, or a record could not cross.
    Cluster,
    /// Another process was killed or cannot be reached. The job may go on once that is back.
    ProcessLost,
    /// The job was stopped, and gave up on records that it could not deliver.
    Undelivered,
}

impl Error {
    /// An error whose message the metrics and the dashboard may show.
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        let message = message.to_string();
        Self { kind, message, step: None, source: None, is_private: false, is_quiet: false }
    }

    /// Says that `what` has failed, as in "cannot read a.txt".
    pub fn io(what: impl fmt::Display, error: io::Error) -> Self {
        Self::new(ErrorKind::Io, format_args!("{what}: {error}")).with_source(Some(error.into()))
    }

    /// Ends the job without a failure, since nobody reads its output any more.
    pub fn output_closed() -> Self {
        Self { is_quiet: true, ..Self::new(ErrorKind::Io, "the output was closed") }
    }

    /// What sort of failure it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The cause, without the step.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The same error in other words.
    pub fn with_message(self, message: impl fmt::Display) -> Self {
        Self { message: message.to_string(), ..self }
    }

    /// Sets what [`source`](std::error::Error::source) gives.
    pub fn with_source(self, source: Option<BoxError>) -> Self {
        Self { source, ..self }
    }

    /// Says that the message may quote a record, so that the metrics do not show it.
    pub fn private(self) -> Self {
        Self { is_private: true, ..self }
    }
}

/// For the runtime.
#[doc(hidden)]
impl Error {
    pub fn panicked(who: &str, panic: &(dyn Any + Send)) -> Self {
        let literal = panic.downcast_ref::<&str>().copied();
        let message = literal.or_else(|| panic.downcast_ref::<String>().map(String::as_str));
        Self::new(ErrorKind::Panic, format_args!("{who}: {}", message.unwrap_or("no message")))
            .private()
    }

    pub fn with_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    pub fn in_step(self, step: String) -> Self {
        Self { step: Some(step), ..self }
    }

    pub fn is_private(&self) -> bool {
        self.is_private
    }

    pub fn is_quiet(&self) -> bool {
        self.is_quiet
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.step.iter().try_for_each(|step| write!(f, "\n  in {step}"))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.source.as_deref()?)
    }
}

/// Lets a `main` that returns this error use `?` on its own I/O too.
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::new(ErrorKind::Io, &error).with_source(Some(error.into()))
    }
}

/// A record that could not be read or converted: an element of an `errors = name` stream.
///
/// It displays as `orders.txt, line 7: invalid digit found in string: "12x"`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BadRecord {
    /// The path or address of the input. Results of windows and joins have none.
    pub input: Option<String>,
    /// The line of that input, from 1, if it has lines.
    pub line: Option<u64>,
    /// The text that was refused, if the record came from text.
    pub text: Option<String>,
    /// What was wrong with it.
    pub cause: String,
}

impl BadRecord {
    /// One that does not say where it is from. A [`Collector`](crate::Collector) adds that.
    pub fn new(cause: impl fmt::Display) -> Self {
        Self { input: None, line: None, text: None, cause: cause.to_string() }
    }
}

impl fmt::Display for BadRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN_CHARS: usize = 200;
        match (&self.input, self.line) {
            (Some(input), Some(line)) => write!(f, "{input}, line {line}: ")?,
            (Some(input), None) => write!(f, "{input}: ")?,
            (None, _) => {}
        }
        f.write_str(&self.cause)?;
        match &self.text {
            Some(text) => write!(f, ": {:?}", crate::shorten(text, SHOWN_CHARS)),
            None => Ok(()),
        }
    }
}

impl std::error::Error for BadRecord {}
