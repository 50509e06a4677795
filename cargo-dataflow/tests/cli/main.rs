//! Runs the command on real files.

/// Ends a test that needs rustfmt, where there is none.
macro_rules! needs_rustfmt {
    () => {
        if $crate::skips_without_rustfmt() {
            return;
        }
    };
}

mod check;
mod files;
mod fmt_any_job;
mod fmt_files;
mod fmt_layout;
mod show;
mod state;

use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::{env, fs, thread};

use tempfile::TempDir;

struct Project(TempDir);

struct Outcome {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        Self(folder)
    }

    /// The command as cargo starts it.
    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-dataflow"));
        command.arg("dataflow").args(arguments).current_dir(&self.0);
        command.env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR").env_remove("RUSTFMT");
        command
    }

    fn run(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(arguments))
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn stdin(&self, name: &str) -> Stdio {
        fs::File::open(self.0.path().join(name)).unwrap().into()
    }

    /// A file as `cargo fmt` would write it.
    fn rustfmt(&self, name: &str) -> String {
        let mut rustfmt = Command::new("rustfmt");
        rustfmt.args(["--edition", "2024"]).current_dir(&self.0).stdin(self.stdin(name));
        let outcome = Outcome::of(&mut rustfmt);
        outcome.assert(0, "");
        outcome.stdout
    }
}

impl Outcome {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            status: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    /// Each `FILE:LINE:COLUMN` that a message points at.
    fn places(&self) -> Vec<String> {
        let places = self.stderr.lines().filter_map(|line| line.trim_start().strip_prefix("--> "));
        places.map(|place| place.replace('\\', "/")).collect()
    }

    #[track_caller]
    fn assert(&self, status: i32, message: &str) {
        let Self { stderr, .. } = self;
        assert!(self.status == status && stderr.contains(message), "{}:\n{stderr}", self.status);
    }
}

/// `REQUIRE_RUSTFMT` makes a missing rustfmt a failure.
fn skips_without_rustfmt() -> bool {
    let version = Command::new("rustfmt").arg("--version").current_dir(env::temp_dir()).output();
    let is_missing = !version.is_ok_and(|output| output.status.success());
    if is_missing {
        assert!(env::var_os("REQUIRE_RUSTFMT").is_none(), "rustfmt is required, and missing");
        let test = thread::current();
        // Unlike `eprintln!`, this is shown for a test that passes.
        let _ = writeln!(io::stderr(), "skipped {}: it needs rustfmt", test.name().unwrap());
    }
    is_missing
}

fn check(text: &str) -> Outcome {
    Project::new(&[("a.rs", text)]).run(&["check", "a.rs"])
}
