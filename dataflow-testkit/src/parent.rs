//! Starts the test again as a child process for each run, and kills it when it says so.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use dataflow::connector::Result;

use crate::Report;
use crate::child::{ASSIGNMENT, Assignment, EVENT, Event};
use crate::plan::{Plan, Run};
use crate::report::History;

/// A run that takes longer has hung.
const PATIENCE: Duration = Duration::from_secs(300);

/// The paths of a test, in a temporary folder.
pub struct Paths {
    pub data: PathBuf,
    pub output: PathBuf,
    checkpoints: PathBuf,
}

impl Paths {
    fn within(folder: &Path) -> Self {
        let [data, output, checkpoints] =
            ["data", "output", "checkpoints"].map(|name| folder.join(name));
        Self { data, output, checkpoints }
    }
}

/// Calls `fill`, does the runs, and judges the numbers that have `arrived`.
#[track_caller]
pub fn test(
    plan: &Plan,
    fill: impl FnOnce(&Paths) -> Result<()>,
    arrived: impl FnOnce(&Paths) -> Result<Vec<u64>>,
) -> Report {
    thread_local!(static HAS_RUN: Cell<bool> = const { Cell::new(false) });
    assert!(!HAS_RUN.replace(true), "a test can call the kit once, since the kit starts it again");

    let folder = tempfile::tempdir().expect("cannot make a temporary folder");
    let paths = Paths::within(folder.path());
    fs::create_dir(&paths.data).expect("cannot make a temporary folder");
    fill(&paths).expect("cannot fill the source");

    let mut history = History::new(plan.seed);
    let mut in_last_run = 0;
    for (index, run) in plan.runs.iter().enumerate() {
        let ending = match supervise(*run, plan.records, &paths, &mut history) {
            Ok(ending) => ending,
            Err(cause) => {
                panic!(
                    "run {}, on {} workers, {cause}\nBefore it: {history}",
                    index + 1,
                    run.workers
                )
            }
        };
        history.note(ending);
        if let Event::Finished(records) = ending {
            in_last_run = records;
            break;
        }
    }
    let numbers = arrived(&paths).expect("cannot read what has arrived");
    let has_resumed_midway = (1..numbers.len() as u64).contains(&in_last_run);
    let is_conclusive = has_resumed_midway && history.interruptions() == plan.runs.len() - 1;
    let report = Report::new(plan.records, numbers, history);
    assert!(
        is_conclusive || !report.lost().is_empty(),
        "the test proves nothing: the job came to its end too soon, or saved no checkpoint on its \
         way. Have the source keep to `Context::limit`, or raise `Kit::records`\n{}",
        report.history()
    );
    report
}

/// The command that comes to the same call of the kit.
fn this_test() -> io::Result<Command> {
    let mut command = Command::new(env::current_exe()?);
    // The test harness names a test's thread after it.
    match thread::current().name() {
        Some("main") => command.args(env::args_os().skip(1)),
        Some(test) => command.args([test, "--exact", "--include-ignored", "--nocapture"]),
        None => return Err(io::Error::other("call the kit from the test's own thread")),
    };
    Ok(command)
}

/// Does one run, and returns how it ended.
fn supervise(run: Run, records: u64, paths: &Paths, history: &mut History) -> Result<Event> {
    let (data, output) = (paths.data.clone(), paths.output.clone());
    let assignment =
        Assignment { run, records, data, output, checkpoints: paths.checkpoints.clone() };
    let assignment = serde_json::to_string(&assignment)?;
    let start = || {
        let (reader, writer) = io::pipe()?;
        let mut command = this_test()?;
        command.env(ASSIGNMENT, assignment).stdin(Stdio::piped());
        io::Result::Ok((command.stdout(writer.try_clone()?).stderr(writer).spawn()?, reader))
    };
    let (mut child, reader) = start().map_err(|error| format!("could not start: {error}"))?;
    let (sender, lines) = mpsc::channel();
    thread::spawn(move || {
        let mut lines = BufReader::new(reader).split(b'\n').map_while(io::Result::ok);
        lines.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
    });

    let (deadline, mut printed) = (Instant::now() + PATIENCE, String::new());
    let ending = loop {
        let line = match lines.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(line) => line,
            Err(RecvTimeoutError::Timeout) => break Err("hung"),
            Err(RecvTimeoutError::Disconnected) => break Err("failed"),
        };
        match line.split_once(EVENT).and_then(|(_, event)| serde_json::from_str(event).ok()) {
            Some(Event::Checkpointed) => history.note(Event::Checkpointed),
            Some(ending) => break Ok(ending),
            None => printed.extend([&line, "\n"]),
        }
    };
    if matches!(ending, Ok(Event::Reached(moment)) if moment.starts_call()) {
        thread::sleep(run.delay);
    }
    // One that has stopped or finished has closed its connector, and has nothing left to do.
    child.kill()?;
    child.wait()?;
    Ok(ending.map_err(|what| format!("{what}. It printed:\n{}", printed.trim()))?)
}
