//! `socket | socket -> print` on a slow trickle: how soon a line appears, and what waiting costs.

use std::fs;
use std::io::{ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use peers::statistics::{median, percentile};

use crate::build::{self, Allocator};
use crate::engine::{BY_HAND, OURS};
use crate::process::Running;
use crate::results::Row;
use crate::{Bench, server};

const LINES_PER_RUN: usize = 400;
/// Long enough for the job to go back to sleep.
const PAUSE: Duration = Duration::from_millis(2);
const IDLE_PERIOD: Duration = Duration::from_millis(500);
const TIME_LIMIT: Duration = Duration::from_secs(30);

pub fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let row = |binary: build::Binary| {
        trickle(bench, binary.name, &build::binary(bench, binary, Allocator::System)?)
    };
    [OURS, BY_HAND].into_iter().map(row).collect()
}

/// Every figure is in microseconds.
fn trickle(bench: &Bench, name: &str, program: &Path) -> Result<Row> {
    let micros = |time: Duration| time.as_secs_f64() * 1e6;
    let (mut latencies, mut busy, mut idle) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..bench.options.runs {
        let mut job = QuietJob::start(bench, program)?;
        let at_start = cpu_time(job.process.id())?;
        for line in 0..LINES_PER_RUN {
            latencies.push(micros(job.round_trip(line)?));
        }
        let after_lines = cpu_time(job.process.id())?;
        sleep(IDLE_PERIOD);
        let at_end = cpu_time(job.process.id())?;
        job.finish()?;
        busy.push(micros(after_lines.saturating_sub(at_start)) / LINES_PER_RUN as f64);
        idle.push(micros(at_end.saturating_sub(after_lines)) / IDLE_PERIOD.as_secs_f64());
    }
    let [p50, p99] = [50, 99].map(|percent| percentile(&mut latencies, percent));
    Ok(Row::new(name, [("p50", p50), ("p99", p99), ("busy", median(busy)), ("idle", median(idle))]))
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

    /// Sends a line, on each socket in turn, waits until it is printed, and pauses.
    fn round_trip(&mut self, number: usize) -> Result<Duration> {
        let line = format!("line {number}\n");
        let mut printed = vec![0; line.len()];
        let start = Instant::now();
        self.sockets[number % 2].write_all(line.as_bytes())?;
        self.process.stdout.read_exact(&mut printed).context("a quiet line was never printed")?;
        let elapsed = start.elapsed();
        ensure!(printed == line.as_bytes(), "sent {line:?}, but another line was printed");
        sleep(PAUSE);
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
