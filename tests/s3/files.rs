//! `files`, `csv` and `json_file` on `s3://`.
#![cfg(feature = "full")]

use std::io::Write;
use std::sync::Arc;

use dataflow::dataflow;
use dataflow_s3::Bucket;

use crate::s3::{Server, passed};

#[test]
fn objects_are_read_as_files() {
    let server = Server::start();
    for test in ["files::many_objects", "files::resuming", "files::watching"] {
        passed(server.client(test).output().unwrap());
    }
}

fn put(key: &str, bytes: impl Into<Vec<u8>>) {
    Bucket::open("s3://bucket", Arc::new(|_| false)).unwrap().0.put(key, bytes.into()).unwrap();
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
#[ignore = "a client"]
fn many_objects() {
    (0..40).for_each(|n| put(&format!("many/{n}.log"), format!("{n}\n")));
    put("many/rows.csv.gz", gzip("a,b\n40,x\n"));
    put("many/values.json", "[41, 42]");
    let job = dataflow! {
        #![parallel(2)]
        let rows = csv::<(u32, &str)>("s3://bucket/many/*.csv.gz", header = true)
            -> map(|row| row.0);
        (files("s3://bucket/many/*.log") -> parse::<u32>)
            | rows
            | json_file::<u32>("s3://bucket/many/values.json")
            -> collect
    };
    let mut numbers = job.run().unwrap();
    numbers.sort();
    assert_eq!(numbers, Vec::from_iter(0..43));
    let error = dataflow! { files("s3://bucket/none/") -> print }.run().unwrap_err();
    assert!(error.to_string().contains("s3://bucket/none/: no file matches"), "{error}");
}

#[test]
#[ignore = "a client"]
fn resuming() {
    let text = String::from_iter((0..5000).map(|n| format!("{n}\n")));
    for bytes in [text.clone().into_bytes(), gzip(&text)] {
        let state = tempfile::tempdir().unwrap();
        let run = |last: &str| {
            let stop = tokio::sync::Notify::new();
            let job = dataflow! {
                #![checkpoint(state.path())]
                files("s3://bucket/one")
                    -> inspect(|line|
                        if *line == last {
                            stop.notify_one()
                        }
                    )
                    -> collect
            };
            job.batch_limit(10).stop_on(stop.notified()).run()
        };
        put("one", bytes.clone());
        assert!(run("2500").unwrap().len() < 5000);
        put("one", text.replace('1', "2"));
        assert!(run("").unwrap_err().to_string().contains("has been replaced"));
        put("one", bytes);
        assert_eq!(run("").unwrap(), Vec::from_iter(text.lines()));
    }
}

#[test]
#[ignore = "a client"]
fn watching() {
    put("watched/b", "first\n");
    let job = dataflow! {
        files("s3://bucket/watched", watch = true)
            -> inspect(|line|
                if *line == "first" {
                    put("watched/a", "second\n")
                }
            )
            -> take(2)
            -> collect
    };
    assert_eq!(job.run().unwrap(), ["first", "second"]);
}
