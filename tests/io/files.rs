//! `files(pattern)`.

use std::fs;
use std::path::Path;

use dataflow::dataflow;
use tempfile::TempDir;

use crate::support::assert_fails;

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn lines(pattern: impl AsRef<Path>) -> dataflow::Result<Vec<String>> {
    let mut lines = dataflow! { files(pattern) -> collect }.run()?;
    lines.sort();
    Ok(lines)
}

#[test]
fn a_glob_a_folder_or_a_file_names_what_is_read() {
    let folder = folder(&[
        ("a.log", "1\n2"),
        ("b.log", "\u{feff}3\r\n"),
        ("empty.log", ""),
        (".hidden.log", "no"),
        ("c.txt", "4\n"),
        ("old [1]/d.log", "5\n"),
    ]);
    let at = |name| folder.path().join(name);
    assert_eq!(lines(at("*.log")).unwrap(), ["1", "2", "3"]);
    assert_eq!(lines(at("**/*.log")).unwrap(), ["1", "2", "3", "5"]);
    assert_eq!(lines(folder.path()).unwrap(), ["1", "2", "3", "4"]);
    assert_eq!(lines(at("old [1]")).unwrap(), ["5"]);
    assert_eq!(lines(at("c.txt")).unwrap(), ["4"]);
    assert_fails(lines(at("*.csv")), &["*.csv", "no file matches"]);
    assert_fails(lines(at("[.log")), &["[.log", "no pattern"]);
}

#[cfg(unix)]
#[test]
fn a_file_with_two_names_is_read_once() {
    let folder = folder(&[("monday.log", "1\n")]);
    std::os::unix::fs::symlink("monday.log", folder.path().join("latest.log")).unwrap();
    assert_eq!(lines(folder.path()).unwrap(), ["1"]);
}

#[test]
fn a_bad_record_names_its_file_and_line() {
    let folder = folder(&[("a", "1\n"), ("b", "2\nx\n")]);
    let job = dataflow! { files(folder.path()) -> parse::<u8> -> collect };
    assert_fails(job.run(), &[&format!("{}, line 2", folder.path().join("b").display())]);
}

#[test]
fn a_job_may_not_write_what_it_would_read() {
    let folder = folder(&[("a.log", "1\n")]);
    let (pattern, output) = (folder.path().join("*.log"), folder.path().join("out.log"));
    assert_fails(dataflow! { files(&pattern) -> write(&output) }.run(), &["out.log"]);
    assert!(!output.exists());
}

#[test]
fn each_of_many_files_keeps_its_order_and_its_watermark() {
    let texts = Vec::from_iter((0..300).map(|file| {
        let lines = (0..40).map(|line| format!("{file},{}\n", file * 1000 + line * 100));
        (file.to_string(), String::from_iter(lines))
    }));
    let folder = folder(&Vec::from_iter(texts.iter().map(|(name, text)| (&**name, &**text))));
    let job = dataflow! {
        files(folder.path())
            -> fields::<(u32, i64)>(b',')
            -> timestamps(|event| event.1)
            -> key_by(|event| event.0)
            -> window(tumbling(1s), late = drop)
            -> fold(Vec::new(), |times, event| [times, vec![event.1]].concat())
            -> collect
    };
    let windows = job.batch_limit(7).run().unwrap();
    assert_eq!(windows.len(), 300 * 4);
    for (_, window, times) in windows {
        assert_eq!(times, Vec::from_iter((window.start..window.end).step_by(100)));
    }
}

#[cfg(unix)]
#[test]
fn a_file_that_is_replaced_midway_is_never_spliced() {
    let text = "old\n".repeat(80_000);
    let names = Vec::from_iter((0..140).map(|file| format!("{file:03}")));
    let folder = folder(&Vec::from_iter(names.iter().map(|name| (&**name, &*text))));
    fs::write(folder.path().join("139"), format!("now\n{text}")).unwrap();
    let newer = folder.path().join(".newer");
    fs::write(&newer, text.replace("old", "new")).unwrap();
    let job = dataflow! {
        files(folder.path())
            -> contains("n")
            -> for_each(|line| {
                assert_eq!(line, "now");
                fs::rename(&newer, folder.path().join("139")).unwrap();
            })
    };
    assert_fails(job.run(), &["139", "was replaced"]);
}
