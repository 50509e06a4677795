//! Runs tests of the current binary as the processes of a cluster on loopback.

use std::net::TcpListener;
use std::process::{Command, Stdio};

/// `host:port` for so many processes, separated by commas.
pub fn hosts(processes: usize) -> String {
    let listeners: Vec<_> =
        (0..processes).map(|_| TcpListener::bind("127.0.0.1:0").unwrap()).collect();
    let addresses: Vec<_> =
        listeners.iter().map(|port| port.local_addr().unwrap().to_string()).collect();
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
