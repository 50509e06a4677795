//! One connection, and the requests that the sink makes on it.

use std::io;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use bytes::Bytes;
use dataflow_core::Context;
use futures_util::future::{FutureExt, maybe_done};
use tokio::runtime::{Builder, Runtime};
use tokio::task::AbortHandle;
use tokio_postgres::{Client, Statement};

use crate::address::Address;
use crate::failure::{Failure, Remedy};
use crate::grouping::{GROUP, grouped};
use crate::{rows, tls};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// The lock keeps two jobs from making the table at once.
const CREATE_COMMITS: &str = "select pg_advisory_xact_lock(hashtext('dataflow_commits')); \
    create table if not exists dataflow_commits \
    (id text primary key, committed timestamptz not null default now())";

/// Drives the connections, whichever of the job's threads is using them.
static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
    Builder::new_multi_thread().worker_threads(1).thread_name("postgres").enable_all().build()
});

/// Dropping it closes it, and so rolls its transaction back.
pub(crate) struct Connection {
    client: Arc<Client>,
    statement: Statement,
    /// The same for [`GROUP`] rows.
    grouped: Option<Statement>,
    driver: AbortHandle,
}

impl Connection {
    /// With `groups`, a plain `insert` takes several rows at once.
    pub fn open(
        address: &Address,
        statement: &str,
        groups: bool,
        cx: &Context<'_>,
    ) -> Result<Self, Failure> {
        let tls = tls::connector(address).map_err(Failure::lasting)?;
        let (config, text) = (address.config.clone(), statement.to_owned());
        run(cx, async move {
            let limit = config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
            let connecting = tokio::time::timeout(limit, config.connect(tls)).await;
            let silent = |_| Failure { remedy: Remedy::Repeat, cause: "it does not answer".into() };
            let (client, connection) = connecting.map_err(silent)??;
            let driver = tokio::spawn(connection).abort_handle();
            let statement = (client.prepare(&text).await)
                .map_err(|error| Failure::from(error).about("the server refuses the statement"))?;
            let types =
                Vec::from_iter(std::iter::repeat_n(statement.params(), GROUP).flatten().cloned());
            let grouped = match grouped(&text, statement.params().len()).filter(|_| groups) {
                Some(text) => client.prepare_typed(&text, &types).await.ok(),
                None => None,
            };
            // `create table if not exists` needs the right to create one, even if it exists.
            let is_missing = "select to_regclass('dataflow_commits') is null";
            if client.query_one(is_missing, &[]).await?.get(0) {
                client.batch_execute(CREATE_COMMITS).await.map_err(|error| {
                    Failure::from(error).about(
                        "cannot make the table `dataflow_commits (id text primary key)`, which \
                         keeps rows from being written twice",
                    )
                })?;
            }
            Ok(Self { client: Arc::new(client), statement, grouped, driver })
        })
    }

    /// How many parameters the statement has.
    pub fn width(&self) -> usize {
        self.statement.params().len()
    }

    pub fn command(&self, sql: &'static str, cx: &Context<'_>) -> Result<(), Failure> {
        let client = Arc::clone(&self.client);
        run(cx, async move { Ok(client.batch_execute(sql).await?) })
    }

    /// Notes `id` in place of `last`, and returns whether it is new. If another connection is
    /// committing it, this waits for the outcome.
    pub fn claim(&self, id: &str, last: &str, cx: &Context<'_>) -> Result<bool, Failure> {
        const CLAIM: &str = "with forgotten as (delete from dataflow_commits where id = $2) \
            insert into dataflow_commits (id) values ($1) on conflict do nothing";
        let (client, id, last) = (Arc::clone(&self.client), id.to_owned(), last.to_owned());
        run(cx, async move { Ok(client.execute(CLAIM, &[&id, &last]).await? == 1) })
    }

    /// Runs the statement for each row. It sends them all before it waits for an answer.
    pub fn execute(&self, chunk: Bytes, cx: &Context<'_>) -> Result<(), Failure> {
        let (client, width) = (Arc::clone(&self.client), self.width());
        let (single, grouped) = (self.statement.clone(), self.grouped.clone());
        run(cx, async move {
            let values = rows::values(&chunk);
            let (mut rest, mut requests) = (&values[..], Vec::new());
            for statement in grouped.iter().chain([&single]) {
                while let Some(values) = rest.split_off(..statement.params().len()) {
                    let mut request = Box::pin(maybe_done(client.execute_raw(statement, values)));
                    // The first poll queues the request, so this fixes their order.
                    request.as_mut().now_or_never();
                    requests.push((values, request));
                }
            }
            for (values, mut request) in requests {
                request.as_mut().await;
                let outcome = request.as_mut().take_output().transpose();
                outcome.map_err(Failure::from).map_err(|failure| match failure.remedy {
                    Remedy::None | Remedy::AwaitReference if values.len() > width => {
                        Failure { remedy: Remedy::Ungroup, ..failure }
                    }
                    _ => failure.about(format!(
                        "the server refuses the row ({})",
                        rows::quoted(&values[..width])
                    )),
                })?;
            }
            Ok(())
        })
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // With no request under way, the driver says goodbye and ends by itself.
        if Arc::strong_count(&self.client) > 1 {
            self.driver.abort();
        }
    }
}

fn run<T: Send + 'static>(
    cx: &Context<'_>,
    future: impl Future<Output = Result<T, Failure>> + Send + 'static,
) -> Result<T, Failure> {
    let runtime = RUNTIME.as_ref().map_err(|error| Failure::lasting(error.to_string()))?;
    cx.block_on(runtime.spawn(future)).map_err(Failure::lasting)?.map_err(Failure::lasting)?
}
