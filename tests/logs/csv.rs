//! CSV from many files, from logs and from streams of text.

use std::collections::BTreeMap;
use std::io::Write;
use std::net::TcpStream;

use dataflow::dataflow;
use serde::Deserialize;

use crate::support::{assert_fails, assert_mentions, bound};
use crate::{Folder, running};

#[derive(Deserialize)]
struct Borrowed<'a> {
    name: &'a str,
    total: f64,
}

#[derive(Deserialize)]
struct Owned {
    name: String,
    total: f64,
}

#[test]
fn each_file_has_its_own_header_and_rows_may_borrow() {
    let folder = Folder::new();
    folder.append("a.csv", "name,total\n\"Ann \"\"A\"\"\nLee\",1\n");
    folder.append("b.csv", "Total;Name\n2;Bob\n");
    let job = dataflow! {
        csv::<Borrowed>(folder.path("*.csv")) -> map(|row| (row.name, row.total as u8)) -> collect
    };
    let mut rows = job.run().unwrap();
    rows.sort();
    assert_eq!(rows, [("Ann \"A\"\nLee".to_owned(), 1), ("Bob".to_owned(), 2)]);
}

#[cfg(feature = "parallel")]
#[test]
fn borrowed_rows_cross_workers() {
    let folder = Folder::new();
    folder.append("a.csv", "ann,1\nbob,2\n".repeat(5000));
    let job = dataflow! {
        #![parallel(3)]
        csv::<(&str, u64)>(folder.path(""))
            -> key_by(|row| row.0)
            -> window(all)
            -> fold(0, |sum, row| sum + row.1)
            -> map(|(_, sum)| sum)
            -> collect
    };
    let mut sums = job.run().unwrap();
    sums.sort();
    assert_eq!(sums, [5000, 10_000]);
}

#[test]
fn quotes_may_be_text() {
    let folder = Folder::new();
    folder.append("a.tsv", "name\ttotal\n\"Ann\t1\n\"B\" ob\"\t2\n");
    let job = dataflow! {
        csv::<Owned>(folder.path("a.tsv"), quotes = false) -> map(|row| row.name) -> collect
    };
    assert_eq!(job.run().unwrap(), ["\"Ann", "\"B\" ob\""]);
}

#[test]
fn a_decimal_comma_must_be_asked_for() {
    #[derive(Deserialize)]
    struct Flat {
        #[serde(flatten)]
        row: Owned,
    }
    let (folder, name) = (Folder::new(), "a.csv");
    folder.append(name, "name;total\n1,5;9,5\nBob;1.234\n");
    let job = dataflow! { csv::<Owned>(folder.path(name)) -> for_each(drop) };
    assert_fails(job.run(), &["line 2", "`decimal = b','`"]);
    let job = dataflow! {
        let flat = csv::<Flat>(folder.path(name), decimal = b',', errors = drop)
            -> map(|it| it.row);
        flat | csv::<Owned>(folder.path(name), decimal = b',', errors = bad)
            -> map(|row| (row.name, row.total))
            -> collect;
        bad -> collect
    };
    let (rows, bad) = job.run().unwrap();
    assert_eq!(rows, [("1,5".to_owned(), 9.5), ("1,5".to_owned(), 9.5)]);
    assert_mentions(&bad[0], &["line 3", "thousands"]);
}

#[test]
fn a_watched_file_gives_its_rows_at_once_and_its_successor_has_a_new_header() {
    let folder = Folder::new();
    let path = folder.path("a.csv");
    folder.append("a.csv", "word,n\nline,0\n");
    let mut job = running! {
        csv::<BTreeMap<&str, &str>>(path, watch = true) -> map(|row| format!("{} {}", row["word"], row["n"]))
    };
    job.expect(0..1);
    folder.append("a.csv", "line,1\n");
    folder.rename("a.csv", "a.csv.1");
    folder.append("a.csv", "n,word\n2,line\n");
    job.expect(1..3);
    job.expect_no_more();
}

#[cfg(feature = "checkpoint")]
#[test]
fn a_watched_file_and_a_step_resume_with_their_header() {
    type Row = BTreeMap<String, u32>;
    let folder = Folder::new();
    folder.append("a.csv", "n,other\n");
    for number in 0..3 {
        folder.append("a.csv", format!("{number},9\n"));
        let (path, state) = (folder.path("a.csv"), folder.path("state"));
        let mut job = running! {
            #![checkpoint(state)]
            csv::<Row>(path, watch = true) | (file(path, follow = true) -> parse_csv::<Row>)
                -> map(|row| format!("line {}", row["n"]))
        };
        job.expect(number..number + 1);
        job.expect(number..number + 1);
        job.expect_no_more();
    }
}

#[test]
fn each_client_sends_a_header_of_its_own() {
    let (listener, address) = bound();
    let mut job = running! {
        let rows = listen(listener) -> parse_csv::<Owned>(errors = bad) -> map(|row| format!("{} {}", row.name, row.total));
        rows | (bad -> map(|bad| bad.to_string()))
    };
    let send =
        |text: &str| TcpStream::connect(address).unwrap().write_all(text.as_bytes()).unwrap();
    send("name,total\n\"line\",0\n");
    job.expect(0..1);
    send("GET / HTTP/1.1\n");
    assert_mentions(job.1.one(), &["line 1", "no header"]);
    send("\nTotal;Name\n1;line\nx;line\n");
    job.expect(1..2);
    assert_mentions(job.1.one(), &["line 4", "column `Total`"]);
}

#[test]
fn records_without_a_header_fill_the_fields_in_order() {
    let job = dataflow! {
        elements("ann,1", "\"b\nob\",2")
            -> parse_csv::<Owned>(header = false)
            -> map(|row| row.name)
            -> collect
    };
    assert_eq!(job.run().unwrap(), ["ann", "b\nob"]);
}

#[test]
fn rows_that_are_all_in_one_record_are_no_header() {
    let job =
        dataflow! { elements("name,total,x\rann,1,2") -> parse_csv::<Owned> -> for_each(drop) };
    assert_fails(job.run(), &["CR alone"]);
}
