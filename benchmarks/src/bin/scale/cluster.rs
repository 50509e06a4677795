//! Starts copies of this program as the processes of a cluster, and reads what they report.

use std::net::{SocketAddr, TcpListener};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use peers::Tally;
use rustix::thread::{CpuSet, sched_getaffinity};
use rustix::time::{ClockId, clock_gettime};

use crate::proxy::Proxy;

/// It guards nothing but generated data, on loopback.
const SECRET: &str = "a secret for the benchmarks alone";

/// Processes that are killed when this is dropped.
pub struct Processes(pub Vec<Child>);

pub struct Outcome {
    pub checksum: (u64, i64),
    /// The seconds of the process that has waited least for the others to start.
    pub seconds: f64,
    /// The CPU seconds of each process.
    pub cpu: Vec<f64>,
}

/// What a process says as it ends.
pub fn report(Tally { count, sum }: Tally, elapsed: Duration) {
    let cpu = clock_gettime(ClockId::ProcessCPUTime);
    println!(
        "{count} {sum} {} {}",
        elapsed.as_secs_f64(),
        cpu.tv_sec as f64 + cpu.tv_nsec as f64 / 1e9
    );
}

/// This program on so many cores, from the `first` on.
fn on_cores(first: usize, count: usize, args: &[&str]) -> Result<Command> {
    let allowed = sched_getaffinity(None)?;
    let cores =
        (0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core)).cycle().skip(first).take(count);
    let mut command = Command::new("taskset");
    command.args(["--cpu-list", &Vec::from_iter(cores.map(|core| core.to_string())).join(",")]);
    command.arg(std::env::current_exe()?).args(args).stdout(Stdio::piped());
    Ok(command)
}

impl Processes {
    pub fn alone(cores: usize, args: &[&str]) -> Result<Self> {
        Ok(Self(vec![on_cores(0, cores, args)?.spawn()?]))
    }

    /// With a core each, as far as there are cores. They call each other through `proxy`, if any.
    pub fn cluster(count: usize, args: &[&str], proxy: Option<&Proxy>) -> Result<Self> {
        let reserved: Vec<_> =
            (0..count).map(|_| TcpListener::bind("127.0.0.1:0")).collect::<Result<_, _>>()?;
        let own: Vec<_> = reserved.iter().map(TcpListener::local_addr).collect::<Result<_, _>>()?;
        let called = own.iter().map(|&own| proxy.map_or(Ok(own), |proxy| proxy.in_front_of(own)));
        let called: Vec<SocketAddr> = called.collect::<Result<_, _>>()?;
        drop(reserved);
        let mut processes = Self(Vec::new());
        for process in 0..count {
            let hosts =
                (0..count).map(|it| if it == process { own[it] } else { called[it] }.to_string());
            let mut command = on_cores(process, 1, args)?;
            command.env("DATAFLOW_HOSTS", Vec::from_iter(hosts).join(","));
            command.env("DATAFLOW_SECRET", SECRET).env("DATAFLOW_PROCESS", process.to_string());
            processes.0.push(command.spawn()?);
            // Timely would wait a second before it called again.
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(processes)
    }

    pub fn finish(mut self) -> Result<Outcome> {
        let mut outcome = Outcome { checksum: (0, 0), seconds: f64::INFINITY, cpu: Vec::new() };
        for child in &mut self.0 {
            let text = std::io::read_to_string(child.stdout.take().expect("piped"))?;
            ensure!(child.wait()?.success(), "a process has failed");
            let last = text.lines().last().unwrap_or_default();
            let [count, sum, seconds, cpu] = Vec::from_iter(last.split(' '))[..] else {
                bail!("a process has reported {text:?}");
            };
            outcome.checksum.0 += count.parse::<u64>()?;
            outcome.checksum.1 += sum.parse::<i64>()?;
            outcome.seconds = outcome.seconds.min(seconds.parse()?);
            outcome.cpu.push(cpu.parse()?);
        }
        Ok(outcome)
    }
}

impl Drop for Processes {
    fn drop(&mut self) {
        for child in &mut self.0 {
            let _has_ended_already = child.kill().and_then(|()| child.wait());
        }
    }
}
