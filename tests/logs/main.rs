//! Files as they are in service: watched, rotated, compressed, and changed between runs.

#[cfg(all(feature = "checkpoint", feature = "parallel"))]
#[path = "../support/cluster.rs"]
#[allow(dead_code, reason = "it needs only some of it")]
mod cluster;
#[cfg(feature = "compression")]
mod compressed;
#[cfg(feature = "csv")]
mod csv;
#[cfg(feature = "json")]
mod json;
#[cfg(all(unix, feature = "full"))]
mod logrotate;
mod multiline;
mod outputs;
#[cfg(feature = "checkpoint")]
mod restarts;
#[cfg(feature = "checkpoint")]
mod resuming;
#[path = "../io/support.rs"]
#[allow(dead_code, reason = "it needs only some of it")]
mod support;
mod watching;

use std::fs::{self, File};
use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;

use dataflow::JobHandle;
use support::Output;

/// A folder for one job's inputs, outputs and checkpoints.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn append(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        let file = File::options().create(true).append(true).open(self.path(name));
        file.unwrap().write_all(bytes.as_ref()).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    fn remove(&self, name: &str) {
        fs::remove_file(self.path(name)).unwrap();
    }

    fn copy_and_truncate(&self, from: &str, to: &str) {
        fs::copy(self.path(from), self.path(to)).unwrap();
        File::create(self.path(from)).unwrap();
    }

    /// As `gzip` does.
    fn compress(&self, name: &str) {
        self.append(&format!("{name}.gz"), gzip(self.read(name)));
        self.remove(name);
    }
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn numbered(numbers: Range<u32>) -> String {
    numbers.map(|number| format!("line {number}\n")).collect()
}

/// A job that sends lines.
struct Running(JobHandle<()>, Output<String>);

impl Running {
    #[track_caller]
    fn expect(&mut self, numbers: Range<u32>) {
        for line in numbered(numbers).lines() {
            assert_eq!(self.1.one(), line);
        }
    }

    #[track_caller]
    fn expect_no_more(mut self) {
        self.0.stop();
        self.0.join().unwrap();
        assert_eq!(self.1.rest(), [""; 0]);
    }
}

/// Starts a job, which sends what these steps yield.
macro_rules! running {
    ($($job:tt)*) => {{
        let (sender, lines) = crate::support::output();
        crate::Running(dataflow::dataflow! { $($job)* -> send(sender) }.spawn(), lines)
    }};
}
use running;
