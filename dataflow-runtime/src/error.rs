use std::fmt;
use std::io::{self, Write};

use crate::Transformation;

/// What running a job returns.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a job failed: the step, the input and the cause.
///
/// `Debug` gives the same readable message as `Display`, because that is what `main` prints.
pub struct Error {
    message: String,
}

impl Error {
    pub(crate) fn new(message: impl fmt::Display) -> Self {
        Self { message: message.to_string() }
    }

    pub(crate) fn in_step(step: &Transformation, cause: impl fmt::Display) -> Self {
        Self::new(format_args!("{cause}\n  in `{}` at {}", step.summary(), step.location()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// Lets a `main` that returns [`Result`] use `?` on its own I/O too.
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::new(error)
    }
}

/// Reports trouble that the job outlives.
#[cold]
pub(crate) fn warn(message: impl fmt::Display) {
    tracing::warn!(target: "dataflow", "{message}");
    let _nowhere_to_report = io::stderr().write_all(format!("dataflow: {message}\n").as_bytes());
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
