use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};

use dataflow::{JobHandle, dataflow};
use tempfile::TempDir;

use crate::support::{Output, assert_fails, output, saved};

struct Followed {
    path: PathBuf,
    job: JobHandle<()>,
    lines: Output<String>,
    _folder: TempDir,
}

impl Followed {
    /// Returns once the job has read the lines `0..count`.
    fn start(count: u32) -> Self {
        let (_folder, path) = saved("app.log", numbered(0..count));
        let (sender, lines) = output();
        let job = dataflow! { file(path, follow = true) -> send(sender) }.spawn();
        let mut followed = Self { path, job, lines, _folder };
        followed.expect(0..count);
        followed
    }

    #[track_caller]
    fn expect(&mut self, numbers: Range<u32>) {
        assert_eq!(self.lines.take(numbers.len()), Vec::from_iter(numbered(numbers).lines()));
    }

    fn expect_no_more(mut self) {
        self.job.stop();
        self.job.join().unwrap();
        assert_eq!(self.lines.rest(), [""; 0]);
    }
}

fn numbered(numbers: Range<u32>) -> String {
    numbers.map(|number| format!("línea {number}\n")).collect()
}

fn appending(path: &Path) -> File {
    OpenOptions::new().append(true).open(path).unwrap()
}

#[test]
fn half_lines_wait_for_their_end() {
    let mut log = Followed::start(1);
    let (text, mut file) = (numbered(1..9), appending(&log.path));
    let mut random = fastrand::Rng::with_seed(5);
    let (mut written, mut seen) = (0, 1);
    while written < text.len() {
        let end = text.len().min(written + random.usize(1..25));
        file.write_all(&text.as_bytes()[written..end]).unwrap();
        let whole = 1 + text.bytes().take(end).filter(|&byte| byte == b'\n').count() as u32;
        log.expect(seen..whole);
        (written, seen) = (end, whole);
    }
    file.write_all(b"unfinished").unwrap();
    log.expect_no_more();
}

#[test]
fn truncated_and_at_once_rewritten_with_more() {
    let mut log = Followed::start(10);
    fs::write(&log.path, numbered(10..110)).unwrap();
    log.expect(10..110);
    log.expect_no_more();
}

#[test]
fn rewritten_with_the_same_start() {
    let mut log = Followed::start(500);
    fs::write(&log.path, numbered(0..300) + &numbered(1000..1400)).unwrap();
    log.expect(0..300);
    log.expect(1000..1400);
    log.expect_no_more();
}

#[test]
fn truncated_under_a_writer_that_keeps_its_offset() {
    let mut log = Followed::start(0);
    let mut writer = File::create(&log.path).unwrap();
    writer.write_all(numbered(0..1000).as_bytes()).unwrap();
    log.expect(0..1000);
    File::create(&log.path).unwrap();
    writer.write_all(numbered(1000..1010).as_bytes()).unwrap();
    log.expect(1000..1010);
    log.expect_no_more();
}

#[test]
fn renamed_and_recreated() {
    let mut log = Followed::start(10);
    let mut writer = appending(&log.path);
    fs::rename(&log.path, log.path.with_extension("1")).unwrap();
    File::create(&log.path).unwrap();
    // The writer has not yet been told to open the new file.
    for number in 10..13 {
        writer.write_all(numbered(number..number + 1).as_bytes()).unwrap();
        log.expect(number..number + 1);
    }
    writer.write_all("línea 13".as_bytes()).unwrap();
    fs::write(&log.path, numbered(14..110)).unwrap();
    log.expect(13..110);
    log.expect_no_more();
}

#[test]
fn lines_of_a_new_file_count_from_one() {
    let (_folder, path) = saved("numbers.log", "1\n2\n3\n");
    let (sender, mut numbers) = output();
    let job = dataflow! { file(path, follow = true) -> parse::<u8> -> send(sender) }.spawn();
    assert_eq!(numbers.take(3), [1, 2, 3]);
    fs::write(&path, "4\nx\n").unwrap();
    assert_fails(job.join(), &["numbers.log, line 2"]);
}

#[test]
fn a_missing_folder_is_an_error() {
    let outcome = dataflow! { file("no/such.log", follow = true) -> print }.run();
    assert_fails(outcome, &["cannot read no/such.log"]);
}
