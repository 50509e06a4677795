//! Compiles jobs into a program, and runs that as real processes.

use std::fmt::Write;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use crate::job::Job;

/// One start of a job.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    /// In each process. `None` is a job without `#![parallel]`.
    pub workers: Option<usize>,
    pub processes: usize,
    pub batch_limit: Option<usize>,
    pub has_checkpoint: bool,
    /// That of `#![checkpoint]`, in bytes. Either all the runs of a job have it, or none.
    pub memory: Option<usize>,
    pub end: End,
}

/// An interruption comes once process 0 has read and written so many records, if it has that many.
#[derive(Clone, Copy, Debug)]
pub enum End {
    Finish,
    Stop { after: usize },
    Kill { after: usize, process: usize },
}

/// The name of a job's function. Each pair of settings needs its own.
fn function(seed: u64, is_parallel: bool, has_checkpoint: bool) -> String {
    format!("job_{seed}_{is_parallel}_{has_checkpoint}")
}

pub struct Program(PathBuf);

impl Program {
    /// Compiles each job with the settings that its runs need. The error is rustc's.
    pub fn compile<'j>(
        jobs: impl Iterator<Item = (u64, &'j Job, Vec<Run>)>,
        folder: &Path,
    ) -> Result<Self, String> {
        let mut source = String::from(
            "mod closures;\nmod program;\nuse {closures::*, dataflow::*, program::*};\n",
        );
        let mut table = String::new();
        for (seed, job, runs) in jobs {
            let body = job.text(|index| format!("size({index})"));
            for Run { workers, has_checkpoint, memory, .. } in runs {
                let name = function(seed, workers.is_some(), has_checkpoint);
                if table.contains(&name) {
                    continue;
                }
                write!(table, "({name:?}, {name}), ").unwrap();
                writeln!(source, "fn {name}() -> Job<'static, ()> {{ dataflow! {{").unwrap();
                if workers.is_some() {
                    source += "    #![parallel(workers())]\n";
                }
                if has_checkpoint {
                    let memory = memory.map_or("", |_| ", memory = memory()");
                    source += &format!("    #![checkpoint(\"state\", every = period(){memory})]\n");
                }
                writeln!(source, "{body}}} }}").unwrap();
            }
        }
        writeln!(source, "fn main() {{ run(&[{table}]) }}").unwrap();

        fs::write(folder.join("closures.rs"), include_str!("closures.rs")).unwrap();
        fs::write(folder.join("program.rs"), include_str!("program.rs")).unwrap();
        fs::write(folder.join("jobs.rs"), source).unwrap();
        let mut rustc = crate::rustc::rustc(&folder.join("jobs.rs"), "dataflow", folder);
        let output = rustc.args(["-Awarnings", "-Cstrip=debuginfo"]).output().unwrap();
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into_owned());
        }
        Ok(Self(folder.join("jobs")))
    }

    /// Runs a job in `folder`. The error is what its processes said, if any failed of itself.
    pub fn run(&self, seed: u64, run: Run, folder: &Path) -> Result<(), String> {
        let hosts = (run.processes > 1).then(|| crate::cluster::hosts(run.processes));
        let start = |process| {
            let mut command = self.command(seed, run, folder);
            if let Some(hosts) = &hosts {
                command.env("DATAFLOW_HOSTS", hosts).env("DATAFLOW_PROCESS", format!("{process}"));
                command.env("DATAFLOW_SECRET", format!("the secret of {}", folder.display()));
            }
            if let (0, End::Stop { after } | End::Kill { after, .. }) = (process, run.end) {
                command.env("INTERRUPT_AT", after.to_string());
            }
            command.spawn().unwrap()
        };
        let mut children: Vec<Child> = (0..run.processes).map(start).collect();
        let mut is_killed = false;
        if let End::Kill { process, .. } = run.end {
            is_killed =
                BufReader::new(children[0].stdout.as_mut().unwrap()).lines().next().is_some();
            if is_killed {
                children[process].kill().unwrap();
            }
        }
        let outputs = Vec::from_iter(children.into_iter().map(|c| c.wait_with_output().unwrap()));
        if is_killed || outputs.iter().all(|output| output.status.success()) {
            return Ok(());
        }
        let said = outputs.iter().map(|output| {
            format!("{}: {}\n", output.status, String::from_utf8_lossy(&output.stderr))
        });
        Err(said.collect())
    }

    fn command(&self, seed: u64, run: Run, folder: &Path) -> Command {
        let mut command = Command::new(&self.0);
        command.current_dir(folder).env_clear().stdout(Stdio::piped()).stderr(Stdio::piped());
        command.env("JOB", function(seed, run.workers.is_some(), run.has_checkpoint));
        command.envs(run.workers.map(|workers| ("WORKERS", workers.to_string())));
        command.envs(run.memory.map(|bytes| ("MEMORY", bytes.to_string())));
        command.envs(run.batch_limit.map(|limit| ("BATCH_LIMIT", limit.to_string())));
        command.envs(matches!(run.end, End::Stop { .. }).then_some(("STOP", "1")));
        command
    }
}
