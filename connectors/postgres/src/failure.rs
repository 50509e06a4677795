//! Words the errors of `tokio-postgres`, and tells what can be done about each.

use std::error::Error as _;
use std::io;

use dataflow_core::BoxError;

pub(crate) struct Failure {
    pub remedy: Remedy,
    pub cause: BoxError,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Remedy {
    None,
    /// The connection is lost, or the server has undone the transaction.
    Repeat,
    /// A group of rows is refused. One by one they may pass, as two upserts of one key do, or else
    /// they show which is at fault.
    Ungroup,
    /// Another transaction holds a lock.
    AwaitLock,
    /// The row refers to one that another transaction may yet commit.
    AwaitReference,
}

impl Failure {
    pub fn lasting(cause: impl Into<BoxError>) -> Self {
        Self { remedy: Remedy::None, cause: cause.into() }
    }

    /// Says what a lasting failure was about.
    pub fn about(self, what: impl std::fmt::Display) -> Self {
        match self.remedy {
            Remedy::Repeat | Remedy::AwaitLock => self,
            remedy => Self { remedy, cause: format!("{what}: {}", self.cause).into() },
        }
    }
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        if let Some(refusal) = error.as_db_error() {
            let remedy = match refusal.code().code() {
                "55P03" => Remedy::AwaitLock,
                "23503" => Remedy::AwaitReference,
                // A deadlock, a conflict, too many clients, an idle session, or a restart.
                "40P01" | "40001" | "53300" | "25P03" | "57P05" | "57P01" | "57P02" | "57P03" => {
                    Remedy::Repeat
                }
                code if code.starts_with("08") && code != "08P01" => Remedy::Repeat,
                _ => Remedy::None,
            };
            let detail = refusal.detail().map(|it| format!(" ({it})")).unwrap_or_default();
            return Self { remedy, cause: format!("{}{detail}", refusal.message()).into() };
        }
        let io = error.source().and_then(|source| source.downcast_ref::<io::Error>());
        let tls = io.and_then(|io| io.get_ref()?.downcast_ref::<rustls::Error>());
        let source = error.source().map(|it| format!(": {it}")).unwrap_or_default();
        let advice = match tls {
            Some(rustls::Error::InvalidCertificate(_)) => {
                ". `sslrootcert=FILE` names the certificate to trust, which must name the host"
            }
            _ => "",
        };
        let is_lost = error.is_closed() || io.is_some() && tls.is_none();
        let remedy = if is_lost { Remedy::Repeat } else { Remedy::None };
        Self { remedy, cause: format!("{error}{source}{advice}").into() }
    }
}
