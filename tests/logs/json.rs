//! `json_file`.

use dataflow::dataflow;
use serde::Deserialize;

use crate::Folder;
use crate::support::assert_mentions;

#[derive(Deserialize)]
struct Event<'a> {
    name: &'a str,
}

/// The names, and the lines of the bad records.
fn read(text: impl AsRef<[u8]>) -> (String, Vec<u64>) {
    let folder = Folder::new();
    folder.append("a.json", text);
    let [one, many] = [1, 1000].map(|limit| {
        let job = dataflow! {
            json_file::<Event>(folder.path("*.json"), max_line = 5000, errors = bad)
                -> map(|event| event.name)
                -> collect;
            bad -> filter_map(|bad| bad.line) -> collect
        };
        job.batch_limit(limit).run().unwrap()
    });
    assert_eq!(one, many);
    (one.0.concat(), one.1)
}

#[test]
fn values_may_be_lines_pretty_or_in_an_array() {
    for text in [
        "{\"name\":\"a\",\"x\":\"}\\\"\\\\\"}\r\n\r\n{\"name\":\"b\"}",
        "\u{feff}{\n  \"name\": \"a\",\n  \"x\": [\n{},\n{}]\n}{\"name\":\"b\"}\n",
        "[{\"name\":\"a\",\"x\":[1,{\"y\":\"]\"}]},{\"name\":\"b\"}]",
        "[\n{\n\"name\": \"a\"\n},\n{\"name\": \"b\"}\n]\n[]\n",
    ] {
        assert_eq!(read(text), ("ab".into(), vec![]), "{text}");
    }
}

#[test]
fn an_array_may_be_longer_than_any_line() {
    let text = format!("[{}]", ["{\"name\":\"a\"}"; 5000].join(","));
    assert_eq!(read(text), ("a".repeat(5000), vec![]));
}

#[test]
fn a_bad_value_takes_no_other_with_it() {
    let long = format!("{{\"name\":\"{}\"}}", "x".repeat(20_000));
    for bad in
        ["{\"name\":\"x", "{\"name\":", "{\"name\":\"x\",", "{\"x\":[", "not json", "7", "}", &long]
    {
        let text = format!("{{\"name\":\"a\"}}\n{bad}\n{{\"name\":\"b\"}}\n");
        assert_eq!(read(text), ("ab".into(), vec![2]), "{bad}");
    }
    assert_eq!(read(b"[{\"name\":\"\xff\"},\n7,{\"name\":\"a\"},\n"), ("a".into(), vec![1, 2, 3]));
}

#[test]
fn records_that_are_arrays_are_not_taken_apart() {
    for text in ["[1,2]\n[3,4]\n", "[[1,2],\n [3,4]]"] {
        let folder = Folder::new();
        folder.append("a.json", text);
        let job = dataflow! { json_file::<(u8, u8)>(folder.path("a.json")) -> collect };
        assert_eq!(job.run().unwrap(), [(1, 2), (3, 4)]);
    }
}

#[test]
fn an_error_names_the_file_and_the_line_within_the_value() {
    let folder = Folder::new();
    folder.append("a.json", "[\n  {\n    \"name\": 7\n  }\n]");
    let job = dataflow! { json_file::<Event>(folder.path("a.json")) -> for_each(drop) };
    assert_mentions(job.run().unwrap_err(), &["a.json, line 3", "invalid type"]);
}

#[cfg(all(feature = "checkpoint", feature = "compression", feature = "parallel"))]
#[test]
fn a_stopped_job_goes_on_within_an_array() {
    let (folder, numbers) = (Folder::new(), Vec::from_iter(0..3000));
    folder.append("a.json.gz", crate::gzip(format!("{numbers:?}")));
    let run = || {
        let stop = tokio::sync::Notify::new();
        let job = dataflow! {
            #![parallel(2)]
            #![checkpoint(folder.path("state"))]
            json_file::<u32>(folder.path("a.json.gz"))
                -> inspect(|n|
                    if n % 700 == 1 {
                        stop.notify_one()
                    }
                )
                -> collect
        };
        job.batch_limit(7).stop_on(stop.notified()).run().unwrap()
    };
    assert_eq!(crate::support::eventually(|| Some(run()).filter(|all| all.len() >= 3000)), numbers);
}
