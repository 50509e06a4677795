//! `append = true`, and outputs that are rotated.

use dataflow::dataflow;

use crate::Folder;
use crate::support::eventually;

#[test]
fn appending_keeps_what_is_there_and_ends_its_last_line() {
    let folder = Folder::new();
    folder.append("out", "old");
    for numbers in [0..0, 1..2, 2..4] {
        dataflow! { iter(numbers) -> write(folder.path("out"), append = true) }.run().unwrap();
    }
    assert_eq!(folder.read("out"), "old\n1\n2\n3\n");
}

#[test]
fn an_output_that_is_rotated_goes_on_in_a_clean_file() {
    let folder = Folder::new();
    let ((sender, receiver), out) =
        (tokio::sync::mpsc::unbounded_channel::<&str>(), folder.path("out"));
    let job = dataflow! { channel(receiver) -> write(out) }.spawn();
    let write = |line: &'static str| {
        sender.send(line).unwrap();
        eventually(|| {
            std::fs::read_to_string(folder.path("out")).ok().filter(|it| it.contains(line))
        })
    };
    write("first");
    folder.rename("out", "out.2");
    assert_eq!(write("second"), "second\n");
    folder.copy_and_truncate("out", "out.1");
    assert_eq!(write("third"), "third\n");
    drop(sender);
    job.join().unwrap();
    assert_eq!(folder.read("out.2"), "first\n");
}

#[cfg(feature = "checkpoint")]
#[test]
fn a_resumed_job_appends_each_line_once_even_if_its_output_was_rotated() {
    let folder = Folder::new();
    let run = || {
        let stop = tokio::sync::Notify::new();
        let job = dataflow! {
            #![checkpoint(folder.path("state"))]
            interval(1h)
                -> inspect(|_| stop.notify_one())
                -> write(folder.path("out"), append = true)
        };
        job.stop_on(stop.notified()).run().unwrap();
        folder.append("out", "written after the checkpoint\n");
    };
    folder.append("out", "old\n");
    run();
    run();
    folder.rename("out", "out.1");
    run();
    assert_eq!(folder.read("out.1"), "old\n0\n1\n");
    assert_eq!(folder.read("out"), "2\nwritten after the checkpoint\n");
}
