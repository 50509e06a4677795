//! Which line is the header, which sign is the delimiter, and which cell is in which column.

use std::collections::BTreeMap;

use dataflow::dataflow;
use serde::Deserialize;

use crate::csv::read;
use crate::support::{assert_fails, assert_mentions, saved};

/// Each map as `name=cell name=cell`, and the lines of the bad rows.
#[track_caller]
fn assert_maps(contents: &str, rows: &[&str], bad_lines: &[u64]) {
    let (maps, bad) = read::<BTreeMap<String, String>>(contents).unwrap();
    let show = |map: &BTreeMap<_, _>| {
        Vec::from_iter(map.iter().map(|(name, cell)| format!("{name}={cell}"))).join(" ")
    };
    assert_eq!(Vec::from_iter(maps.iter().map(show)), rows, "{contents:?}");
    assert_eq!(Vec::from_iter(bad.iter().filter_map(|bad| bad.line)), bad_lines, "{contents:?}");
}

#[derive(Debug, Deserialize, PartialEq)]
struct Person {
    id: u8,
    name: String,
    note: Option<String>,
    #[serde(default)]
    age: u8,
}

fn person(id: u8, name: &str) -> Person {
    Person { id, name: name.into(), note: None, age: 0 }
}

#[test]
fn the_header_of_a_map_is_the_first_row_however_wide_the_next() {
    assert_maps(
        "id,name,note\n1,Ann\n2,Bob\n",
        &["id=1 name=Ann note=", "id=2 name=Bob note="],
        &[],
    );
    assert_maps("a,b\n1,2,\n3,4,\n", &["a=1 b=2", "a=3 b=4"], &[]);
    assert_maps("a,b\n1,2,3\n4,5,6\n7,8\n", &["a=7 b=8"], &[2, 3]);
    assert_maps("a,b\n1\n2,x;y\n3,x;y\n", &["a=1 b=", "a=2 b=x;y", "a=3 b=x;y"], &[]);
    assert_maps("a\nAnn\nx;y\nBob\nLee, Al\n", &["a=Ann", "a=x;y", "a=Bob"], &[5]);
}

#[test]
fn a_title_has_one_cell() {
    for title in ["Ages\n\n", "Ages;\n", "sep=;\n", "Ages, by name\n\n"] {
        assert_maps(&format!("{title}a;b\n1;9,5\n"), &["a=1 b=9,5"], &[]);
    }
    assert_maps("Ages\na,b\n1,2\n", &["a=1 b=2"], &[]);
    assert_fails(
        read::<BTreeMap<String, String>>("tags\na|b\nc|d\n"),
        &["line 2", "`delimiter = b'|'`"],
    );
}

#[test]
fn a_row_above_the_header_is_bad_if_it_has_two_cells() {
    let (good, bad) =
        read::<Person>("Staff\nSite,Oslo\nx;y\n\"a\"b,c\nid,name,note\n1,Ann\n").unwrap();
    assert_eq!(good, [person(1, "Ann")]);
    assert_eq!(Vec::from_iter(bad.iter().filter_map(|bad| bad.line)), [2, 3, 4]);
    assert_mentions(&bad[0], &["above the header on line 5", "Site,Oslo"]);
}

#[test]
fn a_repeat_of_the_header_is_skipped_only_if_it_is_no_record() {
    let people = vec![person(1, "Ann"), person(2, "Bob")];
    assert_eq!(read("id,name\n1,Ann\nid,name\n2,Bob\n").unwrap(), (people, vec![]));
    assert_maps("a,b\n1,2\na,b\n\u{feff}a,b\n3,4\n", &["a=1 b=2", "a=3 b=4"], &[3]);
    assert_maps("a\na\n\u{feff}a\nb\n", &["a=a", "a=b"], &[]);
}

#[test]
fn a_row_may_leave_out_the_cells_that_are_not_needed() {
    let (good, bad) =
        read::<Person>("id,name,note,age\n1,Ann\n2\n3,Cy,\n4,Di,,0,\n5,Ed,,0,,\n").unwrap();
    assert_eq!(good, [person(1, "Ann"), person(3, "Cy"), person(4, "Di")]);
    assert_mentions(&bad[0], &["line 3", "no cell for `name`"]);
    assert_mentions(&bad[1], &["line 6", "the row has 6"]);

    let (good, bad) = read::<(u8, String, Option<u8>)>("1,a\n2\n3,c,4,\n").unwrap();
    assert_eq!(good, [(1, "a".into(), None), (3, "c".into(), Some(4))]);
    assert_mentions(&bad[0], &["line 2", "too few cells"]);

    let (_folder, path) = saved("people.csv", "1,Ann\n");
    let job = dataflow! { csv::<Person>(path, header = false) -> collect };
    assert_eq!(job.run().unwrap(), [person(1, "Ann")]);
}

#[test]
fn a_row_with_another_delimiter_is_no_short_row() {
    assert_maps("a,b\n1,2\n3;4\n\"5;6\"\n", &["a=1 b=2", "a=5;6 b="], &[3]);
}

#[test]
fn a_column_with_no_name_is_ignored() {
    assert_maps("id,note,\n1,a,\n2,b,CR\n", &["id=1 note=a", "id=2 note=b"], &[]);
    assert_maps(",a,,b\n0,1,x,2\n", &["a=1 b=2"], &[]);
}

#[test]
fn a_cr_is_kept_only_where_it_is_text() {
    assert_maps("a,b\r\r\n1,hi\r\r\n2,\"x\r\r\ny\"\r\r\n", &["a=1 b=hi", "a=2 b=x\ny"], &[]);
    assert_maps("a,b\n1,\"x\r\ny\rz\r\nw\"\n", &["a=1 b=x\r\ny\rz\r\nw"], &[]);
}

#[test]
fn an_empty_cell_in_the_only_column_is_a_row() {
    assert_maps("a\n\"\"\n\nx\n", &["a=", "a=x"], &[]);
    assert_eq!(read::<Option<u8>>("\"\"\n").unwrap().0, [None]);
}

#[test]
fn a_delimiter_that_is_in_doubt_is_asked_for() {
    let parts = ["line 1", "`delimiter = b','` or `delimiter = b';'`"];
    assert_fails(read::<(String, f64)>("2024-01-01;9,5\n"), &parts);
    assert_fails(read::<Vec<String>>("a,b;c;d\n"), &parts);
    assert_fails(read::<BTreeMap<String, String>>("day;price,net\n1;9,5\n"), &parts);

    assert_eq!(
        read::<(String, String)>("ann,a|b|c\n").unwrap().0,
        [("ann".to_owned(), "a|b|c".to_owned())]
    );
    assert_eq!(
        read::<(String, String)>("ann,\"a;b\"\n").unwrap().0,
        [("ann".to_owned(), "a;b".to_owned())]
    );
    assert_eq!(read::<(u8, String, u8)>("1;9,5;2\n").unwrap().0, [(1, "9,5".to_owned(), 2)]);
    assert_eq!(read::<String>("a|b\n").unwrap().0, ["a|b"]);
    assert_maps("id,a|b|c\n1,2\n", &["a|b|c=2 id=1"], &[]);
}

#[test]
fn a_header_that_lacks_a_needed_column_fails_without_rows() {
    #[derive(Debug, Deserialize, PartialEq)]
    enum Level {
        Low,
    }
    #[derive(Debug, Deserialize, PartialEq)]
    struct Alarm {
        level: Level,
        host: std::net::IpAddr,
        #[serde(flatten)]
        person: Person,
    }
    for contents in ["id,note\n", "id,note\n1\n", "id,note\nx,y\n"] {
        assert_fails(read::<Person>(contents), &["line 1", "no column `name`"]);
    }
    assert_fails(read::<Alarm>("Level,host,id\n"), &["no column `name`"]);
    assert_eq!(read::<Person>("id,name\n").unwrap(), (vec![], vec![]));
    assert_eq!(read::<Alarm>("Level,host,id,name\n").unwrap(), (vec![], vec![]));
}
