//! gzip and zstd.

use dataflow::dataflow;

use crate::support::assert_fails;
use crate::{Folder, gzip, numbered, running};

/// `printf 'line 0\nline 1\n' | zstd`, with its checksum.
const ZSTD: &[u8] = b"\x28\xb5\x2f\xfd\x04\x58\x71\x00\x00line 0\x0aline 1\x0a\xb3\xe0\xaf\x11";

fn lines(bytes: &[u8]) -> dataflow::Result<Vec<String>> {
    let folder = Folder::new();
    folder.append("log", bytes);
    dataflow! { file(folder.path("log")) -> collect }.run()
}

#[test]
fn every_member_and_frame_is_read() {
    let text = numbered(0..20_000);
    let members = [gzip(&text[..5000]), gzip(""), gzip(&text[5000..])].concat();
    assert_eq!(lines(&members).unwrap(), Vec::from_iter(text.lines()));
    let skippable = b"\x50\x2a\x4d\x18\x02\0\0\0no";
    assert_eq!(
        lines(&[skippable, ZSTD, skippable, ZSTD].concat()).unwrap(),
        ["line 0", "line 1"].repeat(2)
    );
}

#[test]
fn damage_and_other_formats_are_errors() {
    for (whole, checksum) in [(gzip(numbered(0..100)), 8), (ZSTD.to_vec(), 4)] {
        assert_fails(lines(&whole[..whole.len() - 10]), &["log", "cut short"]);
        let mut damaged = whole.clone();
        damaged[whole.len() - checksum] ^= 1;
        assert_fails(lines(&damaged), &["log", "damaged"]);
    }
    assert_fails(lines(b"\xfd7zXZ\0rest"), &["compressed with xz"]);
}

#[test]
fn a_watched_file_may_arrive_in_pieces() {
    let (folder, whole) = (Folder::new(), gzip(numbered(0..50_000)));
    let logs = folder.path("");
    folder.append("day.gz", &whole[..whole.len() / 2]);
    let mut job = running!(files(logs, watch = true));
    job.expect(0..1000);
    folder.append("day.gz", &whole[whole.len() / 2..]);
    job.expect(1000..50_000);
    job.expect_no_more();
}

#[cfg(feature = "checkpoint")]
#[test]
fn a_stopped_job_goes_on_within_a_compressed_file() {
    let folder = Folder::new();
    folder.append("log.gz", gzip(numbered(0..3000)));
    let run = |last: &str| {
        let stop = tokio::sync::Notify::new();
        let job = dataflow! {
            #![checkpoint(folder.path("state"))]
            file(folder.path("log.gz"))
                -> inspect(|line|
                    if *line == last {
                        stop.notify_one()
                    }
                )
                -> collect
        };
        job.batch_limit(10).stop_on(stop.notified()).run()
    };
    assert!(run("line 1500").unwrap().len() < 3000);
    assert_eq!(run("").unwrap(), Vec::from_iter(numbered(0..3000).lines()));
    folder.append("log.gz", gzip("more\n"));
    assert_fails(run(""), &["log.gz", "has grown"]);
}
