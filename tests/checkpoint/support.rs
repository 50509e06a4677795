//! Folders for jobs, ways to interrupt them, and child processes.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

/// A folder for one job's inputs, outputs and checkpoints.
pub struct Desk(pub tempfile::TempDir);

impl Desk {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn with(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }
}

/// The manifests in a folder, oldest first.
pub fn checkpoints(folder: &Path) -> Vec<PathBuf> {
    let number = |path: &PathBuf| {
        path.file_name()?.to_str()?.strip_prefix("checkpoint-")?.parse::<u64>().ok()
    };
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = files.filter(|path| number(path).is_some()).collect();
    files.sort_by_key(number);
    files
}

/// Stops a job once it has seen so many records.
pub struct Fuse {
    pub left: AtomicUsize,
    pub blown: tokio::sync::Notify,
}

impl Fuse {
    pub fn after(records: usize) -> Self {
        Self { left: records.into(), blown: tokio::sync::Notify::new() }
    }

    pub fn burn(&self) {
        if self.left.fetch_sub(1, SeqCst) == 1 {
            self.blown.notify_one();
        }
    }
}

/// Runs an ignored test of this binary in `desk`, which is also where it spills.
pub fn test_process(test: &str, desk: &Desk) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([test, "--ignored", "--nocapture"]).current_dir(desk.0.path());
    command.env("TMPDIR", desk.0.path()).stdout(Stdio::null()).stderr(Stdio::piped());
    command
}

/// What such a test is told by its environment.
pub fn number(name: &str) -> Option<usize> {
    std::env::var(name).ok()?.parse().ok()
}

/// Kills `child` when it asks. Otherwise returns what it has collected.
pub fn watch(child: &mut Child) -> Option<String> {
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let said = lines.find(|line| !line.starts_with("dataflow: ")).unwrap();
    if said == "now" {
        child.kill().unwrap();
    }
    child.wait().unwrap();
    assert!(said == "now" || said.starts_with("collected"), "{said} {:?}", Vec::from_iter(lines));
    Some(said).filter(|said| said != "now")
}

pub fn run(command: &mut Command) -> Option<String> {
    watch(&mut command.spawn().unwrap())
}

/// Does what `cargo dataflow state PLACE --drop NAME` does, with the name that `refusal` gives.
pub fn drop_as_advised(place: &Path, refusal: &str) {
    let name =
        refusal.split("--drop ").nth(1).and_then(|rest| rest.split('`').next()).expect(refusal);
    let inspection = dataflow::wiring::Inspection::open(place, None, true).unwrap();
    inspection.drop_all(&[name.to_owned()]).unwrap();
}
