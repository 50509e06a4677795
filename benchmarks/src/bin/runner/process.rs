//! Runs one engine process and reads its report.

use std::io;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};

const TIME_LIMIT: Duration = Duration::from_secs(300);
/// Lets an engine go on writing while a server has the reader's core.
const PIPE_BYTES: usize = 1 << 20;

pub struct Outcome {
    pub checksum: String,
    pub millis: f64,
    pub peak_rss_kib: Option<u64>,
}

/// A process that is killed when dropped, or when it passes its time limit.
pub struct Running {
    pub stdout: ChildStdout,
    child: Child,
    stderr: Option<JoinHandle<io::Result<String>>>,
    _disarms_watchdog: mpsc::Sender<()>,
}

impl Running {
    pub fn start(command: &mut Command) -> Result<Self> {
        Self::start_with_limit(command, TIME_LIMIT)
    }

    pub fn start_with_limit(command: &mut Command, limit: Duration) -> Result<Self> {
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().with_context(|| format!("start {command:?}"))?;
        let stdout = child.stdout.take().expect("piped above");
        let stderr = child.stderr.take().expect("piped above");
        let running = Self {
            stdout,
            stderr: Some(thread::spawn(|| io::read_to_string(stderr))),
            _disarms_watchdog: watchdog(Pid::from_child(&child), limit),
            child,
        };
        rustix::pipe::fcntl_setpipe_size(&running.stdout, PIPE_BYTES).context("enlarge a pipe")?;
        Ok(running)
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn has_exited(&mut self) -> Result<bool> {
        Ok(self.child.try_wait()?.is_some())
    }

    /// All that it writes: to standard output, and then to standard error.
    pub fn output(mut self) -> Result<[String; 2]> {
        let stdout = io::read_to_string(&mut self.stdout)?;
        let status = self.child.wait()?;
        let stderr = self.stderr.take().expect("taken only here");
        let stderr = stderr.join().expect("reading does not panic")?;
        ensure!(status.success(), "{status}\n{stdout}{stderr}");
        Ok([stdout, stderr])
    }

    pub fn finish(self) -> Result<Outcome> {
        let output = self.output()?.concat();
        parse_outcome(&output).with_context(|| format!("no RESULT line in:\n{output}"))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn watchdog(process: Pid, limit: Duration) -> mpsc::Sender<()> {
    let (disarm, disarmed) = mpsc::channel();
    thread::spawn(move || {
        if disarmed.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
            eprintln!("the engine has not finished after {limit:?}: killing it");
            let _ = kill_process(process, Signal::KILL);
        }
    });
    disarm
}

fn parse_outcome(output: &str) -> Option<Outcome> {
    let field = |label| output.lines().find_map(|line| line.strip_prefix(label));
    let (checksum, millis) = field("RESULT ")?.split_once(' ')?;
    Some(Outcome {
        checksum: checksum.into(),
        millis: millis.parse().ok()?,
        peak_rss_kib: field("PEAK_RSS_KIB ").and_then(|size| size.parse().ok()),
    })
}
