//! A sink's transactions, which it carries through lost connections.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use dataflow_core::{Context, Result, Transaction, warn};

use crate::address::Address;
use crate::connection::Connection;
use crate::failure::{Failure, Remedy};
use crate::rows::Rows;

/// How long the server may be out of reach at the job's start, or once the job is stopped.
const SHORT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long it may be out of reach while the job runs.
const LONG_TIMEOUT: Duration = Duration::from_secs(15 * 60);
/// The pause between attempts doubles from the first to the longest.
const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// A transaction stays open until the job's next checkpoint. If another sink of that job waited for
/// its locks, there would be none. So each wait is short, and then the other sinks are rolled back.
const BEGIN: &str = "begin; set local lock_timeout = '1s'";
/// Has the server check deferred constraints now, and not only in `commit`.
const CHECK: &str = "savepoint checking; set constraints all immediate; rollback to checking";

/// Every session of this process.
static SESSIONS: Mutex<Vec<Weak<Mutex<Session>>>> = Mutex::new(Vec::new());

pub(crate) struct Session {
    address: Address,
    statement: String,
    connection: Option<Connection>,
    has_connected: bool,
    /// Whether the server has refused a group of rows, so that they now go one by one.
    is_ungrouped: bool,
    /// How many chunks of the oldest uncommitted rows the open transaction has, if one is open.
    applied: Option<usize>,
    /// Whether those rows are left for `commit`, since they must wait for another transaction.
    is_deferred: bool,
    /// The last id that was committed. A later checkpoint makes it needless.
    last: String,
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Session {
    pub fn new(address: Address, statement: String) -> Arc<Mutex<Self>> {
        let (connection, has_connected, is_ungrouped, applied, is_deferred, last) =
            Default::default();
        let session = Self {
            address,
            statement,
            connection,
            has_connected,
            is_ungrouped,
            applied,
            is_deferred,
            last,
        };
        let (session, mut sessions) = (Arc::new(Mutex::new(session)), lock(&SESSIONS));
        sessions.retain(|other| other.strong_count() > 0);
        sessions.push(Arc::downgrade(&session));
        session
    }

    /// Connects, and has the server check the statement.
    pub fn open(&mut self, cx: &Context<'_>) -> Result<()> {
        self.retry(cx, |session| session.connect(cx).map(drop))
    }

    /// Runs those of the oldest uncommitted rows that have not been run. `are_all` says that no
    /// more will join them. Returns `false` if they are left for `commit`.
    pub fn run_ahead(&mut self, rows: &Rows, are_all: bool, cx: &Context<'_>) -> Result<bool> {
        self.retry(cx, |session| {
            if session.is_deferred {
                return Ok(());
            }
            let mut outcome = session.apply(rows, cx);
            if are_all {
                outcome = outcome.and_then(|()| session.connect(cx)?.command(CHECK, cx));
            }
            let awaits_another = |failure: &Failure| match failure.remedy {
                Remedy::AwaitLock => true,
                Remedy::AwaitReference => all_sessions().len() > 1,
                _ => false,
            };
            if outcome.as_ref().is_err_and(awaits_another) {
                session.defer();
                return Ok(());
            }
            outcome
        })?;
        Ok(!self.is_deferred)
    }

    /// Commits the oldest uncommitted rows, unless the server has committed `id` before.
    pub fn commit(&mut self, id: Transaction, rows: &Rows, cx: &Context<'_>) -> Result<()> {
        let id = id.to_string();
        self.retry(cx, |session| {
            let last = session.last.clone();
            if !session.begin(cx)?.claim(&id, &last, cx)? {
                return session.connect(cx)?.command("rollback", cx);
            }
            session.apply(rows, cx)?;
            session.connect(cx)?.command("commit", cx)
        })?;
        (self.applied, self.is_deferred, self.last) = (None, false, id);
        Ok(())
    }

    /// Closes the connection, which rolls back what has not been committed.
    fn disconnect(&mut self) {
        (self.connection, self.applied) = (None, None);
    }

    fn defer(&mut self) {
        self.disconnect();
        self.is_deferred = true;
    }

    fn connect(&mut self, cx: &Context<'_>) -> Result<&Connection, Failure> {
        let connection = match self.connection.take() {
            Some(connection) => connection,
            None => Connection::open(&self.address, &self.statement, !self.is_ungrouped, cx)?,
        };
        self.has_connected = true;
        Ok(self.connection.insert(connection))
    }

    fn begin(&mut self, cx: &Context<'_>) -> Result<&Connection, Failure> {
        if self.applied.is_none() {
            self.connect(cx)?.command(BEGIN, cx)?;
            self.applied = Some(0);
        }
        self.connect(cx)
    }

    fn apply(&mut self, rows: &Rows, cx: &Context<'_>) -> Result<(), Failure> {
        let (taken, given) = (self.begin(cx)?.width(), rows.width);
        if taken != given {
            return Err(Failure::lasting(format!(
                "the statement takes {taken} values, but each row has {given}"
            )));
        }
        for (index, chunk) in rows.chunks.iter().enumerate().skip(self.applied.unwrap_or(0)) {
            self.connect(cx)?.execute(chunk.clone(), cx)?;
            self.applied = Some(index + 1);
        }
        Ok(())
    }

    /// Repeats `attempt`, each time on a new connection, until it succeeds or fails for good.
    fn retry<T>(
        &mut self,
        cx: &Context<'_>,
        mut attempt: impl FnMut(&mut Self) -> Result<T, Failure>,
    ) -> Result<T> {
        let (mut failing_since, mut pause) = (None, FIRST_PAUSE);
        loop {
            let Failure { remedy, cause } = match attempt(self) {
                Ok(value) => return Ok(value),
                Err(failure) => failure,
            };
            self.disconnect();
            if remedy == Remedy::Ungroup {
                self.is_ungrouped = true;
                continue;
            }
            let is_first = failing_since.is_none();
            let since = *failing_since.get_or_insert_with(Instant::now);
            let timeout = if self.has_connected { LONG_TIMEOUT } else { SHORT_TIMEOUT };
            // Each pause is shorter than the wait that a stopped job grants, so that is counted here.
            let is_stopped =
                cx.interrupted_at().is_some_and(|at| at.max(since).elapsed() > SHORT_TIMEOUT);
            if matches!(remedy, Remedy::None | Remedy::AwaitReference)
                || since.elapsed() > timeout
                || is_stopped
            {
                return Err(cause);
            }
            if remedy == Remedy::AwaitLock {
                // This one is locked, as is any other that is not idle.
                for other in all_sessions() {
                    other
                        .try_lock()
                        .iter_mut()
                        .filter(|it| it.applied.is_some())
                        .for_each(|it| it.defer());
                }
            } else if is_first {
                let database = self.address.database();
                warn(format_args!(
                    "cannot write to the database `{database}`, and will try again: {cause}"
                ));
            }
            cx.block_on(async { tokio::time::sleep(pause).await })?;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }
}

fn all_sessions() -> Vec<Arc<Mutex<Session>>> {
    lock(&SESSIONS).iter().filter_map(Weak::upgrade).collect()
}
