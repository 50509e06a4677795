//! What only a process of its own shows: the standard streams, and what a job leaves behind.

use std::io::{BufRead, BufReader, Lines, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::{env, process, thread};

use dataflow::dataflow;

/// Starts this test again in a child, where `program` runs in its place. Returns the child and
/// what `program` prints.
fn in_a_child(
    program: impl FnOnce() -> dataflow::Result<()>,
) -> (Child, Lines<BufReader<ChildStdout>>) {
    const MARK: &str = "DATAFLOW_TEST_CHILD";
    if env::var_os(MARK).is_some() {
        println!("\n{MARK}");
        program().unwrap();
        process::exit(0);
    }
    let mut child = Command::new(env::current_exe().unwrap())
        .args([thread::current().name().unwrap(), "--exact", "--nocapture"])
        .env(MARK, "1")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap() == MARK));
    (child, lines)
}

/// Waits for a child to succeed, and returns its standard error.
fn finish(mut child: Child) -> String {
    let mut errors = String::new();
    child.stderr.take().unwrap().read_to_string(&mut errors).unwrap();
    assert!(child.wait().unwrap().success(), "{errors}");
    errors
}

#[test]
fn print_writes_by_display_or_else_by_debug() {
    let (child, lines) = in_a_child(|| {
        dataflow! {
            let numbers = elements(1, 2);
            numbers -> map(|n| format!("text {n}")) -> print;
            numbers -> map(|n| ("pair", n)) -> print("label");
            numbers -> eprint
        }
        .run()
    });
    let lines: Vec<_> = lines.map(Result::unwrap).collect();
    assert_eq!(lines, ["text 1", "label> (\"pair\", 1)", "text 2", "label> (\"pair\", 2)"]);
    assert_eq!(finish(child), "1\n2\n");
}

#[test]
fn a_quiet_line_appears_before_the_next_is_typed() {
    let (mut child, mut lines) =
        in_a_child(|| dataflow! { stdin -> map(str::to_uppercase) -> print }.run());
    let mut input = child.stdin.take().unwrap();
    for (typed, printed) in [("one\n", "ONE"), ("two\r\nthr", "TWO")] {
        input.write_all(typed.as_bytes()).unwrap();
        assert_eq!(lines.next().unwrap().unwrap(), printed);
    }
    drop(input);
    assert_eq!(lines.map(Result::unwrap).collect::<Vec<_>>(), ["THR"]);
    finish(child);
}

#[test]
fn a_closed_pipe_ends_the_job_quietly() {
    let (child, mut lines) = in_a_child(|| dataflow! { iter(0u64..) -> print }.run());
    assert_eq!(lines.next().unwrap().unwrap(), "0");
    drop(lines);
    assert_eq!(finish(child), "");
}

#[test]
#[cfg(unix)]
fn a_full_pipe_holds_up_neither_a_stop_nor_a_cancel() {
    let (child, _never_read) = in_a_child(|| {
        let job = dataflow! { iter(0u64..) -> print }.spawn();
        crate::support::wait_until(|| job.metrics().steps[1].blocked.as_millis() > 200);
        job.cancel();
        job.join()?;

        let job = dataflow! { iter(0u64..) -> print };
        let soon = async { tokio::time::sleep(std::time::Duration::from_millis(200)).await };
        eprintln!("{}", job.stop_on(soon).run().unwrap_err());
        Ok(())
    });
    let said = finish(child);
    assert_eq!(said.matches("were not written to standard output").count(), 2, "{said}");
    assert!(said.starts_with("dataflow: `print` at") && said.contains("was stopped"), "{said}");
}

#[test]
fn a_warning_goes_to_standard_error_only_without_a_subscriber() {
    use crate::support::{HOST, listener, wait_until};
    let (child, _lines) = in_a_child(|| {
        let warn = |line: &[u8]| {
            let (own, port) = listener();
            let job = dataflow! { listen(own, max_line = 1) -> for_each(drop) }.spawn();
            std::net::TcpStream::connect((HOST, port))?.write_all(line)?;
            wait_until(|| job.metrics().steps[0].bad == 1);
            job.stop();
            job.join()
        };
        let recorder = crate::recorder::Recorder::default();
        tracing::subscriber::with_default(recorder.subscriber(), || warn(b"traced\n"))?;
        assert_eq!(recorder.find(&["traced", "max_line"]).len(), 1);
        warn(b"printed\n")
    });
    let said = finish(child);
    assert!(said.contains("printed") && !said.contains("traced"), "{said}");
}

#[test]
fn take_ends_the_job_while_standard_input_stays_open() {
    let (mut child, lines) = in_a_child(|| dataflow! { stdin -> take(1) -> print }.run());
    let mut input = child.stdin.take().unwrap();
    input.write_all(b"one\ntwo\n").unwrap();
    assert_eq!(lines.map(Result::unwrap).collect::<Vec<_>>(), ["one"]);
    finish(child);
}

#[test]
fn what_was_printed_before_a_failure_is_flushed() {
    let (child, lines) = in_a_child(|| {
        let job = dataflow! { elements("1", "2", "x", "3") -> parse::<u8> -> print };
        crate::support::assert_fails(job.run(), &["\"x\""]);
        Ok(())
    });
    assert_eq!(lines.map(Result::unwrap).collect::<Vec<_>>(), ["1", "2"]);
    finish(child);
}

#[test]
#[cfg(target_os = "linux")]
fn no_thread_or_descriptor_outlives_a_job() {
    use crate::support::{listener, reserved_port, text, wait_until};

    let (child, _lines) = in_a_child(|| {
        let ((_quiet, quiet), (_reserved, closed)) = (listener(), reserved_port());
        let held = || {
            ["task", "fd"]
                .map(|kind| std::fs::read_dir(format!("/proc/self/{kind}")).unwrap().count())
        };
        let with = |port: u16| {
            dataflow! {
                stdin | socket("localhost", port) | reader("text", text("a")) -> write("/dev/null")
            }
        };
        // tokio keeps one pair of sockets for signals, from its first use on.
        dataflow! { elements(1) -> for_each(drop) }.run()?;
        let before = held();

        assert!(with(closed).run().is_err());
        for end in [dataflow::JobHandle::stop, dataflow::JobHandle::cancel] {
            let job = with(quiet).spawn();
            wait_until(|| job.metrics().steps[2].records_out == 1);
            assert_ne!(held(), before);
            end(&job);
            job.join()?;
        }
        // A thread is listed for a moment after it has been joined.
        wait_until(|| held() == before);
        Ok(())
    });
    finish(child);
}
