//! The jobs, as a user would write them.

use std::borrow::Cow;
use std::path::Path;

use dataflow::{Result, dataflow};
use serde::{Deserialize, Serialize};

macro_rules! run_on {
    ($workers:ident: $($body:tt)*) => {
        match $workers {
            1 => dataflow! { $($body)* }.run(),
            _ => dataflow! { #![parallel($workers)] $($body)* }.run(),
        }
    };
}

#[derive(Deserialize)]
struct Request<'a> {
    ts: i64,
    page: &'a str,
    status: u16,
    bytes: u64,
}

#[derive(Serialize)]
struct Traffic {
    page: String,
    minute: i64,
    total: u64,
}

/// The bytes that each page has served in each minute.
macro_rules! traffic {
    ($workers:ident, $output:ident, $($requests:tt)*) => {
        run_on! {
            $workers:
            $($requests)*
                -> filter(|request| request.status == 200)
                -> timestamps(|request| request.ts, lag = 1s)
                -> key_by(|request| request.page)
                -> window(tumbling(1min), late = drop)
                -> sum(|request| request.bytes)
                -> map(|(page, window, total)| Traffic { page, minute: window.start, total })
                -> to_json
                -> write($output)
        }
    };
}

pub fn json_traffic(workers: usize, input: &Path, output: &Path) -> Result<()> {
    traffic!(workers, output, file(input) -> json::<Request>)
}

pub fn csv_traffic(workers: usize, input: &Path, output: &Path) -> Result<()> {
    traffic!(workers, output, csv::<Request>(input))
}

#[cfg(feature = "parquet")]
pub fn parquet_traffic(workers: usize, input: &Path, output: &Path) -> Result<()> {
    traffic!(workers, output, parquet::<Request>(input))
}

/// How many users have one event, how many two, and so on.
pub fn users(workers: usize, input: &Path, output: &Path) -> Result<()> {
    #[derive(Deserialize)]
    struct Visit<'a> {
        user: &'a str,
    }
    #[derive(Serialize)]
    struct Bucket {
        events: u64,
        users: u64,
    }
    run_on! {
        workers:
        file(input)
            -> json::<Visit>
            -> key_by(|visit| visit.user)
            -> window(all)
            -> count
            -> key_by(|(_user, events)| *events)
            -> window(all)
            -> count
            -> map(|(events, users)| Bucket { events, users })
            -> to_json
            -> write(output)
    }
}

/// Five fields of the events that are no mere views.
pub fn rewrite(workers: usize, input: &Path, output: &Path) -> Result<()> {
    #[derive(Deserialize, Serialize)]
    struct Action<'a> {
        ts: i64,
        user: &'a str,
        kind: &'a str,
        page: &'a str,
        #[serde(borrow)]
        title: Cow<'a, str>,
    }
    run_on! {
        workers:
        file(input)
            -> json::<Action>
            -> filter(|action| action.kind != "view")
            -> to_json
            -> write(output)
    }
}
