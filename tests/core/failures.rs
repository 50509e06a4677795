//! A failure ends the job, with an error that names the step, the input and the cause.

use std::{fs, io};

use dataflow::dataflow;

use crate::support::{HOST, assert_fails, serve_and_wait, text};

#[test]
fn a_missing_file_is_named_and_the_old_output_survives() {
    let folder = tempfile::tempdir().unwrap();
    let (missing, output) = (folder.path().join("missing.txt"), folder.path().join("out.txt"));
    fs::write(&output, "precious").unwrap();
    let job = dataflow! { file(missing) -> write(output) };
    assert_fails(job.run(), &["cannot read", "missing.txt", "file(missing)", "failures.rs:"]);
    assert_eq!(fs::read_to_string(output).unwrap(), "precious");
}

#[test]
fn a_folder_is_neither_input_nor_output() {
    let folder = tempfile::tempdir().unwrap();
    let name = folder.path().to_str().unwrap();
    assert_fails(dataflow! { file(name) -> collect }.run(), &["cannot read", name]);
    assert_fails(dataflow! { elements(1) -> write(name) }.run(), &["cannot write", name]);
}

#[test]
fn writing_to_an_input_is_refused_before_it_is_touched() {
    let folder = tempfile::tempdir().unwrap();
    let (input, same) = (folder.path().join("a.txt"), folder.path().join(".").join("a.txt"));
    fs::write(&input, "precious\n").unwrap();
    assert_fails(dataflow! { file(input) -> write(same) }.run(), &["a.txt", "write(same)"]);
    assert_eq!(fs::read_to_string(input).unwrap(), "precious\n");
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_ends_a_short_job_and_an_endless_one() {
    for end in [1, u64::MAX] {
        let job = dataflow! { iter(0..end) -> write("/dev/full") };
        assert_fails(job.run(), &["cannot write to /dev/full", "No space left"]);
    }
}

#[test]
fn a_panic_names_its_step_and_line_after_flushing_and_closing() {
    let (port, server) = serve_and_wait("a\nb\nboom\nc\n");
    let output = tempfile::NamedTempFile::new().unwrap();
    let job = dataflow! {
        socket(HOST, port)
            -> map(str::trim)
            -> inspect(|line| assert!(*line != "boom", "it blew up"))
            -> write(output.path())
    };
    assert_fails(job.run(), &["it blew up", "in `inspect(", &format!("{HOST}:{port}, line 3")]);
    assert_eq!(fs::read_to_string(output.path()).unwrap(), "a\nb\n");
    server.join().unwrap();
}

#[test]
fn a_panic_in_a_source_names_the_source() {
    let job = dataflow! { iter((0..3).inspect(|n| assert!(*n < 2, "ran dry"))) -> collect };
    assert_fails(job.run(), &["ran dry", "in `iter("]);
}

#[test]
fn a_reader_that_fails_is_named() {
    struct Broken;
    impl io::Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("corrupt block"))
        }
    }
    let (input, mut seen) = (io::Read::chain(text("a\nhalf"), Broken), Vec::new());
    let job = dataflow! { reader("log.gz", input) -> for_each(|line| seen.push(line.to_owned())) };
    assert_fails(job.run(), &["log.gz", "corrupt block"]);
    assert_eq!(seen, ["a"]);
}

#[test]
fn sending_to_a_dropped_receiver_is_an_error() {
    let (sender, _) = tokio::sync::mpsc::channel(1);
    assert_fails(dataflow! { elements(1) -> send(sender) }.run(), &["receiver", "send(sender)"]);
}

#[test]
fn an_error_prints_readably_from_main() {
    let error = dataflow! { elements("x") -> parse::<u8> -> collect }.run().unwrap_err();
    let error: Box<dyn std::error::Error + Send + Sync> = error.into();
    assert_eq!(format!("{error:?}"), error.to_string());
}
