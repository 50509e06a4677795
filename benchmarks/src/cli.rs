//! Every engine's command line: `WORKLOAD WORKERS ARGS…` in, `RESULT <checksum> <ms>` out.

use std::fs::File;
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::Tally;

/// A job to run, with its two inputs.
#[derive(Clone, Debug)]
pub enum Workload {
    Grep([u16; 2]),
    Wordcount([PathBuf; 2]),
    Windows([PathBuf; 2]),
    Numbers(u64),
}

/// Whether the variable `FORM` asks for this form of a program's jobs.
pub fn is_form(name: &str) -> bool {
    std::env::var_os("FORM").is_some_and(|form| form == name)
}

/// Whether the untuned form of a job is asked for. Ours, timely and Renoir have one.
pub fn plain() -> bool {
    is_form("plain")
}

/// Parses the command line, times `engine` and reports its result.
pub fn run(engine: impl FnOnce(Workload, usize) -> Tally) {
    let Some((workload, workers)) = parse_args() else {
        eprintln!(
            "usage: grep WORKERS PORT_A PORT_B | wordcount WORKERS FILE_A FILE_B \
             | windows WORKERS FILE_A FILE_B | numbers WORKERS N"
        );
        std::process::exit(2);
    };
    let start = Instant::now();
    let Tally { count, sum } = engine(workload.clone(), workers);
    let elapsed = start.elapsed();
    let checksum = match workload {
        Workload::Grep(_) => count.to_string(),
        Workload::Wordcount(_) | Workload::Windows(_) => format!("{count}:{sum}"),
        Workload::Numbers(_) => (sum as u64).to_string(),
    };
    report(&checksum, elapsed);
}

/// As [`run`], for an engine that also takes `print WORKERS PORT_A PORT_B`.
pub fn run_or_print(print: impl FnOnce([u16; 2]), engine: impl FnOnce(Workload, usize) -> Tally) {
    let Some(ports) = parse_print_args() else { return run(engine) };
    let start = Instant::now();
    print(ports);
    // Whoever reads the lines computes their checksum.
    report("-", start.elapsed());
}

/// Writes to standard error, because standard output belongs to the job.
pub fn report(checksum: &str, elapsed: Duration) {
    eprintln!("RESULT {checksum} {:.3}", elapsed.as_secs_f64() * 1e3);
    if let Some(kibibytes) = peak_resident_kibibytes() {
        eprintln!("PEAK_RSS_KIB {kibibytes}");
    }
}

/// Standard output without its line buffer, which would split a peer's large writes in two.
pub fn unbuffered_stdout() -> File {
    std::io::stdout().as_fd().try_clone_to_owned().expect("duplicate standard output").into()
}

// `getrusage` would include the memory of the process that started this one.
fn peak_resident_kibibytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let field = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    field.split_whitespace().next()?.parse().ok()
}

fn parse_print_args() -> Option<[u16; 2]> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match args.as_slice() {
        [name, _workers, a, b] if name == "print" => Some([a.parse().ok()?, b.parse().ok()?]),
        _ => None,
    }
}

fn parse_args() -> Option<(Workload, usize)> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [name, workers, rest @ ..] = args.as_slice() else { return None };
    let workload = match (name.as_str(), rest) {
        ("grep", [a, b]) => Workload::Grep([a.parse().ok()?, b.parse().ok()?]),
        ("wordcount", [a, b]) => Workload::Wordcount([a.into(), b.into()]),
        ("windows", [a, b]) => Workload::Windows([a.into(), b.into()]),
        ("numbers", [n]) => Workload::Numbers(n.parse().ok()?),
        _ => return None,
    };
    Some((workload, workers.parse().ok().filter(|&workers| workers > 0)?))
}
