//! A cluster of two processes that has little or nothing to do.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use peers::figures::{self, Request};
use peers::statistics::percentile;

use crate::cluster::Processes;

const PAUSE: Duration = Duration::from_millis(2);

pub fn measure(request: &Request) -> Result<()> {
    let (input, output) = (TcpListener::bind("127.0.0.1:0")?, TcpListener::bind("127.0.0.1:0")?);
    let ports = [input.local_addr()?, output.local_addr()?].map(|it| it.port().to_string());
    let processes = Processes::cluster(2, &["ours", "echo", &ports[0], &ports[1]], None)?;
    let (mut input, _) = input.accept()?;
    input.set_nodelay(true)?;
    let (mut answers, mut micros) = (None, Vec::new());
    for n in 0..(2000.0 * request.scale) as u64 + 10 {
        sleep(PAUSE);
        let sent = Instant::now();
        input.write_all(format!("{n}\n").as_bytes())?;
        let answers = match &mut answers {
            Some(answers) => answers,
            None => answers.insert(BufReader::new(output.accept()?.0).lines()),
        };
        let answer = answers.next().context("the job has ended")??;
        micros.push(sent.elapsed().as_secs_f64() * 1e6);
        ensure!(answer == n.to_string(), "{n} came back as {answer}");
    }
    figures::print("quiet", "p50", percentile(&mut micros, 50));
    figures::print("quiet", "p99", percentile(&mut micros, 99));

    let (before, idle) = (cpu_seconds(&processes)?, 5.0 * request.scale);
    sleep(Duration::from_secs_f64(idle));
    figures::print("quiet", "idle", (cpu_seconds(&processes)? - before) / idle * 100.0);
    Ok(())
}

/// Of all their threads, as the scheduler has counted it.
fn cpu_seconds(processes: &Processes) -> Result<f64> {
    let mut nanos = 0.0;
    for child in &processes.0 {
        for thread in std::fs::read_dir(format!("/proc/{}/task", child.id()))? {
            let counters = std::fs::read_to_string(thread?.path().join("schedstat"))?;
            nanos += counters.split(' ').next().unwrap_or_default().parse::<f64>()?;
        }
    }
    Ok(nanos / 1e9)
}
