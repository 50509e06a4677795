//! Words the errors of `object_store`, and tells those that may pass from those that will not.
//!
//! Its own messages are never shown: they quote the endpoint and the server's whole answer, which
//! may repeat a key or a token.

use std::error::Error;
use std::io::{self, ErrorKind};

use object_store::RetryError;
use object_store::client::{HttpError, HttpErrorKind};

/// Why one attempt at a request has failed.
pub(crate) struct Failure {
    pub kind: ErrorKind,
    pub cause: String,
    /// Whether another attempt may succeed.
    pub is_transient: bool,
}

impl Failure {
    pub fn transient(cause: impl Into<String>) -> Self {
        Self { kind: ErrorKind::TimedOut, cause: cause.into(), is_transient: true }
    }

    pub fn lasting(kind: ErrorKind, cause: impl Into<String>) -> Self {
        Self { kind, cause: cause.into(), is_transient: false }
    }

    fn of_answer(status: u16, body: &str) -> Self {
        let code = element(body, "Code").unwrap_or_default();
        let answer = format!("the server answers {status} {code}").trim_end().to_owned();
        let advise = |kind, advice: &str| Self::lasting(kind, format!("{answer}: {advice}"));
        let denied = ErrorKind::PermissionDenied;
        match (status, code) {
            (_, "NoSuchBucket") => advise(ErrorKind::InvalidInput, "there is no such bucket"),
            (_, "InvalidAccessKeyId") => advise(denied, "check AWS_ACCESS_KEY_ID"),
            (_, "SignatureDoesNotMatch") => advise(denied, "check AWS_SECRET_ACCESS_KEY"),
            (_, "ExpiredToken" | "InvalidToken") => advise(denied, "check AWS_SESSION_TOKEN"),
            (_, "AuthorizationHeaderMalformed") => advise(denied, "check AWS_REGION"),
            (401 | 403, _) => advise(denied, "the credentials may not do this"),
            (404, _) => advise(ErrorKind::NotFound, "there is no such object"),
            (304 | 412, _) => advise(ErrorKind::AlreadyExists, "another object has that name"),
            (408 | 409 | 429 | 500 | 502.., _) | (_, "RequestTimeout") => Self::transient(answer),
            _ => advise(ErrorKind::Other, element(body, "Message").unwrap_or("it gives no reason")),
        }
    }
}

impl From<object_store::Error> for Failure {
    fn from(error: object_store::Error) -> Self {
        let request = find::<RetryError>(&error);
        if let Some((request, status)) = request.and_then(|it| Some((it, it.status()?))) {
            return Self::of_answer(status.as_u16(), request.body().unwrap_or_default());
        }
        let innermost = chain(&error).last().map(ToString::to_string).unwrap_or_default();
        let is_refused = |http: &HttpError| {
            http.kind() == HttpErrorKind::InvalidRequest || find::<rustls::Error>(&error).is_some()
        };
        match find::<HttpError>(&error) {
            Some(http) if !is_refused(http) => Self::transient(innermost),
            None if request.is_some() => {
                Self::lasting(ErrorKind::Other, "the bucket is in another region: set AWS_REGION")
            }
            _ => Self::lasting(ErrorKind::Other, innermost),
        }
    }
}

type Cause<'e> = &'e (dyn Error + 'static);

fn chain(error: Cause<'_>) -> impl Iterator<Item = Cause<'_>> {
    // The `source` of an `io::Error` skips the error that it wraps.
    std::iter::successors(Some(error), |&error| match error.downcast_ref::<io::Error>() {
        Some(wrapper) => Some(wrapper.get_ref()? as Cause<'_>),
        None => error.source(),
    })
}

fn find<E: Error + 'static>(error: Cause<'_>) -> Option<&E> {
    chain(error).find_map(|error| error.downcast_ref())
}

fn element<'x>(xml: &'x str, name: &str) -> Option<&'x str> {
    Some(xml.split_once(&format!("<{name}>"))?.1.split_once('<')?.0)
}
