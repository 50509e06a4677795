//! `dataflow!` with `#![parallel]`. The workers are threads; with `FORM=processes` each is a process,
//! connected on loopback, and the time includes their start and handshake.

use std::env;
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use anyhow::{Result, bail, ensure};
use dataflow::{Cluster, Job, dataflow};
use peers::logic::{keep, mix, number_ranges, window_of};
use peers::{Tally, Workload, is_form};

/// It guards nothing but generated data, on loopback.
const SECRET: &str = "a secret for the benchmarks alone";

fn main() {
    peers::run(|workload, workers| run(workload, workers).expect("the job failed"));
}

fn run(workload: Workload, workers: usize) -> Result<Tally> {
    let as_processes = is_form("processes");
    let (cluster, followers) = match as_processes {
        true => join_cluster(workers).map(|(cluster, followers)| (Some(cluster), followers))?,
        false => (None, Vec::new()),
    };
    let (threads, tally) = (if as_processes { 1 } else { workers }, Mutex::default());
    let job = match &workload {
        Workload::Wordcount([a, b]) => wordcount(a, b, threads, &tally),
        Workload::Windows([a, b]) => windows(a, b, threads, &tally),
        Workload::Numbers(n) => numbers(*n, threads, &tally),
        Workload::Grep(_) => bail!("`grep` needs a core for its servers"),
    };
    match cluster {
        Some(cluster) => job.cluster(cluster).run()?,
        None => job.run()?,
    }
    for mut follower in followers {
        ensure!(follower.wait()?.success(), "a process of the cluster has failed");
    }
    Ok(tally.into_inner()?)
}

/// The first process starts the others, with its own arguments.
fn join_cluster(processes: usize) -> Result<(Cluster, Vec<Child>)> {
    if let Ok(cluster) = Cluster::from_env() {
        return Ok((cluster, Vec::new()));
    }
    let ports: Vec<_> =
        (0..processes).map(|_| TcpListener::bind("127.0.0.1:0")).collect::<Result<_, _>>()?;
    let hosts = ports.into_iter().map(|port| Ok(port.local_addr()?.to_string()));
    let hosts: Vec<_> = hosts.collect::<Result<_>>()?;
    let followers = (1..processes).map(|process| {
        let mut command = Command::new(env::current_exe()?);
        command.args(env::args_os().skip(1)).stderr(Stdio::null());
        command.env("DATAFLOW_HOSTS", hosts.join(",")).env("DATAFLOW_SECRET", SECRET);
        Ok(command.env("DATAFLOW_PROCESS", process.to_string()).spawn()?)
    });
    let followers = followers.collect::<Result<_>>()?;
    Ok((Cluster::new(hosts, 0, SECRET)?, followers))
}

fn wordcount<'a>(a: &Path, b: &Path, workers: usize, tally: &'a Mutex<Tally>) -> Job<'a, ()> {
    dataflow! {
        #![parallel(workers)]
        file(a) | file(b)
            -> words
            -> key_by(|word| *word)
            -> window(all)
            -> count
            -> for_each(move |(word, n)| tally.lock().unwrap().add_keyed(&word, 0, n as i64))
    }
}

fn windows<'a>(a: &Path, b: &Path, workers: usize, tally: &'a Mutex<Tally>) -> Job<'a, ()> {
    dataflow! {
        #![parallel(workers)]
        file(a) | file(b)
            -> fields::<(i64, &str, i64)>(b',')
            -> timestamps(|event| event.0, lag = 1s)
            -> key_by(|event| event.1)
            -> window(tumbling(10s), late = drop)
            -> sum(|event| event.2)
            -> for_each(move |(key, window, total)|
                tally.lock().unwrap().add_keyed(&key, window_of(window.start), total)
            )
    }
}

/// A `fold` cannot be split among workers, so this sums exactly and wraps afterwards.
fn numbers(n: u64, workers: usize, tally: &Mutex<Tally>) -> Job<'_, ()> {
    let [a, b] = number_ranges(n);
    dataflow! {
        #![parallel(workers)]
        iter(a) | iter(b)
            -> map(mix)
            -> filter(|y| keep(*y))
            -> window(all)
            -> sum(|y| u128::from(*y))
            -> for_each(move |sum| tally.lock().unwrap().add(sum as i64))
    }
}
