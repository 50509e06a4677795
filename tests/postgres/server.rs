//! A PostgreSQL server of a test's own, on loopback, with default settings. `POSTGRES_BIN` names
//! the folder of its programs.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const PASSWORD: &str = "secret-of-the-tests";
/// The server refuses to run as root.
const NOBODY: u32 = 65534;

pub struct Server {
    pub port: u16,
    folder: tempfile::TempDir,
}

impl Server {
    /// Starts one, and runs `setup` in its database.
    pub fn start(setup: &str) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let server = Self { port, folder: tempfile::tempdir().unwrap() };
        fs::write(server.path("password"), PASSWORD).unwrap();
        if server.folder.path().metadata().unwrap().uid() == 0 {
            chown(&server.folder, Some(NOBODY), None).unwrap();
        }
        let login = ["--username=app", "--pwfile=password", "--auth=scram-sha-256"];
        server.run(
            "initdb",
            &[&["data", "--no-sync", "--encoding=UTF8", "--no-locale"], &login[..]].concat(),
        );
        server.configure(&format!(
            "port = {port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''"
        ));
        server.run("pg_ctl", &["start", "-D", "data", "-l", "log"]);
        server.query(setup);
        server
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Adds settings, for the next restart.
    pub fn configure(&self, settings: &str) {
        let file = self.path("data/postgresql.conf");
        fs::write(&file, fs::read_to_string(&file).unwrap() + settings + "\n").unwrap();
    }

    /// The mode `fast` shuts down in order, and `immediate` is a crash.
    pub fn restart(&self, mode: &str) {
        self.run("pg_ctl", &["restart", "-D", "data", "-l", "log", "-m", mode]);
    }

    pub fn url(&self) -> String {
        url(self.port)
    }

    /// What `psql` prints: a line for each row, with `|` between its values.
    pub fn query(&self, sql: &str) -> String {
        self.run("psql", &["-XAtq", "-v", "ON_ERROR_STOP=1", "-c", sql, &self.url()])
            .trim_end()
            .into()
    }

    /// Runs one of PostgreSQL's programs in the server's folder, as its owner.
    fn run(&self, program: &str, arguments: &[&str]) -> String {
        let programs = std::env::var("POSTGRES_BIN").expect("see .ci/checks/postgres");
        self.run_at(&Path::new(&programs).join(program), arguments)
    }

    pub fn run_at(&self, program: &Path, arguments: &[&str]) -> String {
        let mut command = Command::new(program);
        command.uid(self.folder.path().metadata().unwrap().uid()).current_dir(&self.folder);
        let output = command.args(arguments).env("HOME", self.folder.path()).output().unwrap();
        assert!(
            output.status.success(),
            "{program:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }
}

pub fn url(port: u16) -> String {
    format!("postgres://app:{PASSWORD}@127.0.0.1:{port}/postgres")
}

impl Drop for Server {
    fn drop(&mut self) {
        if self.path("data/postmaster.pid").exists() {
            self.run("pg_ctl", &["stop", "-D", "data", "-m", "immediate"]);
        }
    }
}
