use std::any::Any;
use std::{fmt, io};

use crate::Transformation;

/// What running a job returns.
pub type Result<T, E = Error> = std::result::Result<T, E>;

pub(crate) type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Why a job failed: the step, the input and the cause.
///
/// `Debug` gives the same readable message as `Display`, because that is what `main` prints.
/// [`source`](std::error::Error::source) gives the error that a closure returned, or the
/// [`io::Error`] of an input or output.
pub struct Error {
    kind: ErrorKind,
    message: String,
    /// The step's text and location.
    step: Option<String>,
    source: Option<BoxError>,
}

/// What sort of failure an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "parallel", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum ErrorKind {
    /// An input or an output failed.
    Io,
    /// A record could not be read, converted or written, and its step has no `errors`.
    BadRecord,
    /// A closure of `try_for_each` or `process` returned an error.
    User,
    /// A closure, or a trait method of a record, panicked.
    Panic,
    /// An argument or a setting was refused, before any input was read.
    Config,
    /// A sum overflowed, or the job went past a documented limit.
    Limit,
    /// A checkpoint could not be saved, or resumed from.
    Checkpoint,
    /// The processes could not connect, one of them failed, or a record could not cross.
    Cluster,
    /// The job was stopped, and gave up on records that it could not deliver.
    Undelivered,
}

impl Error {
    /// What sort of failure it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, message: message.to_string(), step: None, source: None }
    }

    /// `what` has failed, as in "cannot read a.txt".
    pub(crate) fn io(what: impl fmt::Display, error: io::Error) -> Self {
        Self::new(ErrorKind::Io, format_args!("{what}: {error}")).with_source(Some(error.into()))
    }

    pub(crate) fn panicked(who: &str, panic: &(dyn Any + Send)) -> Self {
        let literal = panic.downcast_ref::<&str>().copied();
        let message = literal.or_else(|| panic.downcast_ref::<String>().map(String::as_str));
        Self::new(ErrorKind::Panic, format_args!("{who}: {}", message.unwrap_or("no message")))
    }

    pub(crate) fn with_source(self, source: Option<BoxError>) -> Self {
        Self { source, ..self }
    }

    pub(crate) fn with_message(self, message: impl fmt::Display) -> Self {
        Self { message: message.to_string(), ..self }
    }

    pub(crate) fn in_step(self, step: &Transformation) -> Self {
        Self { step: Some(format!("`{}` at {}", step.summary(), step.location())), ..self }
    }

    /// Without the step, whose text may hold a secret.
    pub(crate) fn message(&self) -> &str {
        &self.message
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

/// Lets a `main` that returns [`Result`] use `?` on its own I/O too.
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::new(ErrorKind::Io, &error).with_source(Some(error.into()))
    }
}

/// A record that could not be read or converted: an element of an `errors = name` stream.
///
/// It displays as `orders.txt, line 7: invalid digit found in string: "12x"`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "checkpoint", derive(serde::Serialize, serde::Deserialize))]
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
            Some(text) => write!(f, ": {:?}", crate::text::shorten(text, SHOWN_CHARS)),
            None => Ok(()),
        }
    }
}

impl std::error::Error for BadRecord {}
