//! The jobs that engines are compared on, and the inputs that each needs while it runs.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use peers::figures::millions;

use crate::Bench;
use crate::data::{self, Awkward, Dataset};
use crate::line_checksum::LineChecksum;
use crate::process::{Outcome, Running};
use crate::row_checksum;
use crate::server::FileServer;

#[derive(Clone, Copy)]
pub enum Job {
    Grep,
    Print,
    Numbers,
    Wordcount(Dataset),
    Windows(Dataset),
    Nexmark(&'static str),
    NexmarkFiles(&'static str),
    Records(&'static str),
    Awkward(Awkward),
}

/// A job whose inputs are ready, for any engine to run any number of times.
pub struct Prepared {
    name: &'static str,
    arguments: Vec<OsString>,
    /// The lines that a printing job must print.
    expected_lines: Option<LineChecksum>,
    /// The file or folder that the job writes.
    output: Option<PathBuf>,
    pub served_bytes: u64,
    _servers: Vec<FileServer>,
}

impl Prepared {
    pub fn new(bench: &Bench, job: Job, scale: f64) -> Result<Self> {
        let files = |dataset| data::files(&bench.target_dir, dataset, bench.options.seed, scale);
        let with_servers = |name| -> Result<Self> {
            let [a, b] = files(Dataset::Logs)?;
            let served_bytes = a.metadata()?.len() + b.metadata()?.len();
            let servers = vec![FileServer::start(a)?, FileServer::start(b)?];
            let ports = Self::of(name, servers.iter().map(|server| server.port.to_string()));
            Ok(Self { served_bytes, _servers: servers, ..ports })
        };
        Ok(match job {
            Job::Grep => with_servers("grep")?,
            Job::Print => Self {
                expected_lines: Some(LineChecksum::of_files(&files(Dataset::Logs)?)?),
                ..with_servers("print")?
            },
            Job::Numbers => Self::of("numbers", [millions(100.0, scale).to_string()]),
            Job::Wordcount(dataset) => Self::of("wordcount", files(dataset)?),
            Job::Windows(dataset) => Self::of("windows", files(dataset)?),
            Job::Nexmark(query) => {
                Self::of(query, [millions(1.0, scale), bench.options.seed].map(|n| n.to_string()))
            }
            Job::NexmarkFiles(query) => {
                Self::of_folder(bench, query, data::folders::nexmark(bench, scale)?)
            }
            Job::Awkward(kind) => Self::of(kind.format(), files(Dataset::Awkward(kind))?),
            Job::Records(job) => Self::of_folder(bench, job, data::folders::records(bench, scale)?),
        })
    }

    fn of_folder(bench: &Bench, name: &'static str, folder: PathBuf) -> Self {
        let output = bench.target_dir.join("scratch/output");
        Self { output: Some(output.clone()), ..Self::of(name, [folder, output]) }
    }

    fn of(name: &'static str, arguments: impl IntoIterator<Item: Into<OsString>>) -> Self {
        let arguments = arguments.into_iter().map(Into::into).collect();
        Self {
            name,
            arguments,
            expected_lines: None,
            output: None,
            served_bytes: 0,
            _servers: Vec::new(),
        }
    }

    pub fn run(&self, mut engine: Command, workers: usize) -> Result<Outcome> {
        engine.args([self.name, &workers.to_string()]).args(&self.arguments);
        match (self.expected_lines, &self.output) {
            (Some(expected), _) => run_printing(engine, expected),
            (None, Some(output)) => self.run_writing(engine, output),
            (None, None) => Running::start(&mut engine)?.finish(),
        }
    }

    fn run_writing(&self, mut engine: Command, output: &Path) -> Result<Outcome> {
        // No engine spends time on removing what another has written.
        let folder = output.parent().expect("the output is in a folder");
        if folder.exists() {
            fs::remove_dir_all(folder)?;
        }
        fs::create_dir(folder)?;
        let mut outcome = Running::start(&mut engine)?.finish()?;
        if outcome.checksum == "-" {
            outcome.checksum = row_checksum::of_output(self.name, output)?;
        }
        Ok(outcome)
    }
}

/// Only stores the output while the job runs: hashing it too would hold the fastest engines back.
fn run_printing(mut engine: Command, expected: LineChecksum) -> Result<Outcome> {
    // Filled, so that the page faults come before the job starts.
    let mut output = vec![b' '; expected.bytes];
    let mut running = Running::start(&mut engine)?;
    let filled = fill(&mut output, &mut running.stdout)?;
    output.truncate(filled);
    running.stdout.read_to_end(&mut output)?;
    let outcome = running.finish()?;
    let printed = LineChecksum::default().with_lines(&output);
    ensure!(printed == expected, "printed lines {printed}, but the inputs hold {expected}");
    Ok(Outcome { checksum: printed.to_string(), ..outcome })
}

/// As `read_exact`, but stops at the end of the input and returns how much it read.
fn fill(buffer: &mut [u8], mut reader: impl Read) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match reader.read(&mut buffer[filled..])? {
            0 => break,
            read => filled += read,
        }
    }
    Ok(filled)
}
