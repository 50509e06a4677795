//! `socket | socket -> print` on quiet sockets: how soon a line appears, and what waiting costs.

use std::fs;
use std::io::{ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::{Finding, median_of_runs};
use crate::build::{self, Allocator};
use crate::engine::OURS;
use crate::process::Running;
use crate::statistics::percentile;
use crate::{Bench, server};

const LINES_PER_RUN: usize = 500;
/// Long enough for the job to go back to sleep.
const PAUSE: Duration = Duration::from_millis(2);
const IDLE_PERIOD: Duration = Duration::from_secs(2);
const TIME_LIMIT: Duration = Duration::from_secs(30);

pub fn latency(bench: &Bench) -> Result<Vec<Finding>> {
    let program = build::binary(bench, OURS, Allocator::System)?;
    let mut micros = Vec::new();
    for _ in 0..bench.options.runs {
        let mut job = QuietJob::start(bench, &program)?;
        for line in 0..LINES_PER_RUN {
            sleep(PAUSE);
            micros.push(job.round_trip(line)?.as_secs_f64() * 1e6);
        }
        job.finish()?;
    }
    let finding = |percent| {
        let value = format!("{:.0} µs", percentile(&mut micros, percent));
        Finding::new(format!("socket write to printed line, p{percent}"), value)
    };
    Ok([50, 99].map(finding).into())
}

pub fn idle(bench: &Bench) -> Result<Vec<Finding>> {
    let program = build::binary(bench, OURS, Allocator::System)?;
    let millis = median_of_runs(bench, || {
        let job = QuietJob::start(bench, &program)?;
        sleep(PAUSE);
        let before = cpu_time(job.process.id())?;
        sleep(IDLE_PERIOD);
        let used = cpu_time(job.process.id())?.saturating_sub(before);
        job.finish()?;
        Ok(used.as_secs_f64() * 1e3)
    })?;
    Ok(vec![Finding::new(format!("CPU time in {IDLE_PERIOD:?}"), format!("{millis:.3} ms"))])
}

struct QuietJob {
    process: Running,
    sockets: [TcpStream; 2],
}

impl QuietJob {
    /// Returns once a line has passed through each socket, so that start-up is not measured.
    fn start(bench: &Bench, program: &Path) -> Result<Self> {
        let ((a, port_a), (b, port_b)) = (server::listen()?, server::listen()?);
        let mut command = bench.cores.on_engine_core(program);
        command.args(["print", "1", &port_a.to_string(), &port_b.to_string()]);
        let mut process = Running::start_with_limit(&mut command, TIME_LIMIT)?;
        let (Some(a), Some(b)) = (accept(&a, &mut process)?, accept(&b, &mut process)?) else {
            process.finish()?;
            bail!("the job ended without connecting");
        };
        let mut job = Self { process, sockets: [a, b] };
        job.round_trip(0)?;
        job.round_trip(1)?;
        Ok(job)
    }

    /// Sends a line, on each socket in turn, and waits until it is printed.
    fn round_trip(&mut self, number: usize) -> Result<Duration> {
        let line = format!("line {number}\n");
        let mut printed = vec![0; line.len()];
        let start = Instant::now();
        self.sockets[number % 2].write_all(line.as_bytes())?;
        self.process.stdout.read_exact(&mut printed).context("a quiet line was never printed")?;
        let elapsed = start.elapsed();
        ensure!(printed == line.as_bytes(), "sent {line:?}, but another line was printed");
        Ok(elapsed)
    }

    fn finish(self) -> Result<()> {
        drop(self.sockets);
        self.process.finish().map(drop)
    }
}

/// `None` if the client exits without connecting.
fn accept(listener: &TcpListener, client: &mut Running) -> Result<Option<TcpStream>> {
    listener.set_nonblocking(true)?;
    while !client.has_exited()? {
        match listener.accept() {
            Ok((socket, _)) => {
                socket.set_nodelay(true)?;
                return Ok(Some(socket));
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => sleep(PAUSE),
            Err(error) => return Err(error.into()),
        }
    }
    Ok(None)
}

/// Summed over threads. `schedstat` counts nanoseconds, where `stat` counts 10 ms ticks.
fn cpu_time(process: u32) -> Result<Duration> {
    let mut total = Duration::ZERO;
    for thread in fs::read_dir(format!("/proc/{process}/task"))? {
        let path = thread?.path().join("schedstat");
        let fields = fs::read_to_string(&path).with_context(|| path.display().to_string())?;
        total += Duration::from_nanos(fields.split(' ').next().unwrap_or_default().parse()?);
    }
    ensure!(!total.is_zero(), "this kernel keeps no scheduler statistics");
    Ok(total)
}
