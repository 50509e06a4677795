//! The real `logrotate`, with the job killed at random and down across rotations. `.ci/checks/logs`
//! installs it, and runs these tests.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use dataflow::dataflow;

use crate::support::eventually;
use crate::{Folder, numbered};

/// The process that is killed.
#[test]
#[ignore = "the other tests start it"]
fn job() {
    let Some(folder) = std::env::var_os("JOB_FOLDER").map(PathBuf::from) else { return };
    let pattern = std::env::var("JOB_PATTERN").unwrap();
    let [state, logs, out] = ["state", &format!("logs/{pattern}"), "out"].map(|it| folder.join(it));
    let job = match &*pattern {
        "app.log" => dataflow! {
            #![checkpoint(state, every = 20ms)]
            file(logs, follow = true) -> write(out)
        },
        "*.log" => dataflow! {
            #![checkpoint(state, every = 20ms)]
            files(logs, watch = true) -> write(out)
        },
        _ => dataflow! {
            #![parallel(2)]
            #![checkpoint(state, every = 20ms)]
            files(logs, watch = true) -> write(out)
        },
    };
    let job = job.spawn();
    if folder.join("started").exists() {
        return job.join().unwrap();
    }
    // Only a checkpoint can tell the next run what was there at the first start.
    eventually(|| (job.metrics().inputs[0].records > 0).then_some(()));
    let read_at = std::time::Instant::now();
    eventually(|| {
        job.metrics().checkpoint.filter(|last| {
            last.age + last.duration < read_at.elapsed() || last.age > Duration::from_millis(500)
        })
    });
    File::create(folder.join("started")).unwrap();
    job.join().unwrap();
}

struct Killed(Child);

impl Drop for Killed {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

fn rotate_and_kill(directives: &str, pattern: &str, seed: u64) {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(seed));
    let (log, steps) = (folder.path("logs/app.log"), 100);
    let open = || File::options().create(true).append(true).open(&log).unwrap();
    let start = || {
        let mut job = Command::new(std::env::current_exe().unwrap());
        job.args(["--ignored", "--exact", "--nocapture", "logrotate::job"]).stdout(Stdio::null());
        job.stderr(File::options().create(true).append(true).open(folder.path("stderr")).unwrap());
        Killed(job.env("JOB_FOLDER", folder.path("")).env("JOB_PATTERN", pattern).spawn().unwrap())
    };
    folder.append("logs/app.log", numbered(0..1));
    let (mut job, mut writer, mut written, mut rotations) = (Some(start()), open(), 1, 0);
    eventually(|| folder.path("started").exists().then_some(()));
    for step in 0..steps {
        let mut write = |writer: &mut File| {
            let count = [0, 1, 20, 2000][random.usize(..4)];
            writer.write_all(numbered(written..written + count).as_bytes()).unwrap();
            written += count;
        };
        write(&mut writer);
        if step % 4 == 3 {
            // It rotates only once for each date.
            rotations += 1;
            let dates = format!("dateformat -%Y%m%d-{rotations:03}");
            let config = format!("{} {{\nrotate 100\n{dates}\n{directives}\n}}\n", log.display());
            fs::write(folder.path("config"), config).unwrap();
            let mut logrotate = Command::new("logrotate");
            logrotate
                .arg("--force")
                .arg("--state")
                .args(["status", "config"].map(|it| folder.path(it)));
            let output = logrotate.output().unwrap();
            assert!(output.status.success(), "{output:?}");
            // A program goes on in the old file until it is told. `compress` deletes that at once.
            if !directives.contains("compress") || directives.contains("delaycompress") {
                write(&mut writer);
            }
            writer = open();
        }
        match (job.is_some(), random.u8(..20)) {
            (true, 0..3) => job = None,
            (false, 0..5) => job = Some(start()),
            _ => {}
        }
        std::thread::sleep(Duration::from_millis(random.u64(..40)));
    }
    writer.write_all(numbered(written..written + 1).as_bytes()).unwrap();
    drop(job);
    let (_job, expected) = (start(), numbered(0..written + 1));
    let last = format!("line {written}\n");
    let context = format!("{directives:?}, {pattern}, seed {seed}");
    let found = eventually(|| {
        assert_eq!(folder.read("stderr"), "", "{context}");
        Some(folder.read("out")).filter(|out| out.ends_with(&last))
    });
    let difference =
        found.lines().zip(expected.lines()).find(|(found, expected)| found != expected);
    assert!(found == expected, "{context}: found and expected {difference:?}");
}

macro_rules! tests {
    ($($name:ident: $directives:literal,)*) => {$(
        #[test]
        #[ignore = "it needs logrotate"]
        fn $name() {
            let first = std::env::var("LOGROTATE_SEED").map_or(0, |seed| seed.parse().unwrap());
            std::thread::scope(|scope| {
                for (pattern, seed) in ["app.log", "*.log", "*"].into_iter().zip(first..) {
                    scope.spawn(move || rotate_and_kill($directives, pattern, seed));
                }
            });
        }
    )*};
}

tests! {
    create: "create",
    copytruncate: "copytruncate",
    compress: "create\ncompress",
    delaycompress: "create\ncompress\ndelaycompress",
    dateext: "create\ndateext\ncompress\ndelaycompress",
    copytruncate_and_compress: "copytruncate\ncompress",
    nocreate_and_extension: "nocreate\nextension .log\ncompress\ndelaycompress",
}
