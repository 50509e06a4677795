//! The jobs that are measured. Each window ends in a `fold`, so nothing is combined early.

use std::sync::Mutex;
use std::time::Instant;

use anyhow::Result;
use dataflow::{Cluster, Job, dataflow};
use peers::Tally;

use crate::data::{BUCKETS, GROUPS, Purchase};

/// With no workers, the job has no `#![parallel]`.
macro_rules! job {
    ($workers:ident: $($body:tt)*) => {
        match $workers {
            0 => dataflow! { $($body)* },
            _ => dataflow! { #![parallel($workers)] $($body)* },
        }
    };
}

pub fn run(name: &str, workers: usize) -> Result<()> {
    let (tally, start) = (Mutex::default(), Instant::now());
    let job =
        if name == "windows" { windows(workers, &tally) } else { three_stages(workers, &tally) };
    match Cluster::from_env() {
        Ok(cluster) => job.cluster(cluster).run()?,
        Err(_) => job.run()?,
    }
    crate::cluster::report(tally.into_inner()?, start.elapsed());
    Ok(())
}

fn three_stages(workers: usize, tally: &Mutex<Tally>) -> Job<'_, ()> {
    job! {
        workers:
        files("three-stages/*.txt")
            -> json::<Purchase>
            -> timestamps(|purchase| purchase.ts, lag = 1s)
            -> key_by(|purchase| purchase.user)
            -> window(tumbling(10s), late = drop)
            -> fold(0, |total, purchase| total + purchase.amount)
            -> key_by(|(_user, _window, total)| *total % BUCKETS)
            -> window(tumbling(60s), late = drop)
            -> fold(0i64, |users, _| users + 1)
            -> key_by(|(bucket, _window, _users)| *bucket % GROUPS)
            -> window(all)
            -> fold(0, |squares, (_bucket, _window, users)| squares + users * users)
            -> for_each(move |(_group, squares)| tally.lock().unwrap().add(squares))
    }
}

fn windows(workers: usize, tally: &Mutex<Tally>) -> Job<'_, ()> {
    job! {
        workers:
        files("windows/*.txt")
            -> fields::<(i64, &str, i64)>(b',')
            -> timestamps(|event| event.0, lag = 1s)
            -> key_by(|event| event.1)
            -> window(tumbling(10s), late = drop)
            -> fold(0, |total, event| total + event.2)
            -> for_each(move |(_key, _window, total)| tally.lock().unwrap().add(total))
    }
}

/// Passes each number through two exchanges, and sends it back.
pub fn echo(input: &str, output: &str) -> Result<()> {
    let (input, output): (u16, u16) = (input.parse()?, output.parse()?);
    let job = dataflow! {
        #![parallel(1)]
        socket("127.0.0.1", input)
            -> parse::<u64>
            -> key_by(|n| *n % 16)
            -> max(|n| *n)
            -> key_by(|(_, n)| *n % 17)
            -> max(|(_, n)| *n)
            -> map(|(_, n)| n)
            -> send_to("127.0.0.1", output)
    };
    Ok(job.cluster(Cluster::from_env()?).run()?)
}
