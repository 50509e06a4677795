//! Counts words on a cluster of three processes, which it starts itself on this machine.
//!
//! On real machines, run the same program on each, with the three `DATAFLOW_…` variables set.

use std::hash::{BuildHasher, RandomState};
use std::net::TcpListener;
use std::process::Command;
use std::{env, io};

use dataflow::{Cluster, dataflow};

const TEXT: &str = "to be or not to be\nthat is the question\n";

fn main() -> dataflow::Result<()> {
    if env::var_os("DATAFLOW_HOSTS").is_none() {
        return Ok(start_processes(3)?);
    }
    // Process 0 reads the input, splits its lines and prints. All three add up their share of keys.
    dataflow! {
        #![parallel(2)]
        reader("text", io::Cursor::new(TEXT.repeat(10_000)))
            -> words
            -> key_by(|word| *word)
            -> window(all)
            -> count
            -> print
    }
    .cluster(Cluster::from_env()?)
    .run()
}

fn start_processes(count: usize) -> io::Result<()> {
    let ports =
        (0..count).map(|_| TcpListener::bind("127.0.0.1:0")).collect::<io::Result<Vec<_>>>()?;
    let hosts = ports.into_iter().map(|port| Ok(port.local_addr()?.to_string()));
    let hosts = hosts.collect::<io::Result<Vec<_>>>()?.join(",");
    let random = || RandomState::new().hash_one(0);
    let secret = format!("{:016x}{:016x}", random(), random());

    let start = |index: usize| {
        Command::new(env::current_exe()?)
            .env("DATAFLOW_HOSTS", &hosts)
            .env("DATAFLOW_PROCESS", index.to_string())
            .env("DATAFLOW_SECRET", &secret)
            .spawn()
    };
    for mut process in (0..count).map(start).collect::<io::Result<Vec<_>>>()? {
        if !process.wait()?.success() {
            return Err(io::Error::other("a process of the cluster has failed"));
        }
    }
    Ok(())
}
