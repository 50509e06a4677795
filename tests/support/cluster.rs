//! Runs tests of the current binary as the processes of a cluster on loopback.

use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// `host:port` for so many processes, separated by commas.
pub fn hosts(processes: usize) -> String {
    // Ports that the system hands out could go to any connection while no job listens on them.
    static NEXT: AtomicU32 = AtomicU32::new(0);
    let ports = std::iter::repeat_with(|| {
        10_000 + (std::process::id() % 50 * 200 + NEXT.fetch_add(1, Relaxed)) % 10_000
    });
    let free = ports
        .map(|port| format!("127.0.0.1:{port}"))
        .filter(|address| TcpListener::bind(address).is_ok());
    let addresses: Vec<_> = free.take(processes).collect();
    addresses.join(",")
}

/// The command that runs the tests matching `filter`, one after another, as one process.
pub fn command(filter: &str, hosts: &str, process: usize) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([filter, "--test-threads=1", "--include-ignored", "--nocapture"]);
    command.env("DATAFLOW_HOSTS", hosts).env("DATAFLOW_PROCESS", process.to_string());
    command.env("DATAFLOW_SECRET", "a secret for the tests alone");
    command.env("RUST_BACKTRACE", "0");
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// The index of this process in its cluster.
pub fn process() -> usize {
    std::env::var("DATAFLOW_PROCESS").unwrap().parse().unwrap()
}

/// Asserts that the tests matching `filter` pass in each of three processes.
pub fn pass_on_three_processes(filter: &str) {
    let hosts = hosts(3);
    let run = |process| command(filter, &hosts, process).output().unwrap();
    let outputs = std::thread::scope(|scope| {
        [2, 0, 1]
            .map(|process| scope.spawn(move || run(process)))
            .map(|child| child.join().unwrap())
    });
    for output in outputs {
        let text =
            String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && !text.contains(" 0 passed"), "{text}");
    }
}
