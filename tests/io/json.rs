use std::borrow::Cow;
use std::collections::HashMap;

use dataflow::dataflow;
use serde::{Deserialize, Serialize};

use crate::support::{assert_fails, assert_mentions, saved};

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
struct A {
    a: i64,
}

#[derive(Deserialize)]
struct Borrowing<'a> {
    name: &'a str,
}

#[test]
fn a_bad_record_does_not_harm_the_next() {
    let (_folder, path) = saved("a.jsonl", "\u{feff}{\"a\":1}\r\n \r\n{\"a\":1x\r\n\r\n{\"a\":2}");
    let job = dataflow! {
        file(path) -> json::<A>(errors = bad) -> collect;
        bad -> collect
    };
    let (records, failures) = job.run().unwrap();
    assert_eq!(records, [A { a: 1 }, A { a: 2 }]);
    let [failure] = &failures[..] else { panic!("{failures:?}") };
    assert_eq!((failure.line, failure.text.as_deref()), (Some(3), Some("{\"a\":1x")));
    assert_mentions(failure, &["a.jsonl, line 3", "not a valid `A`", "at column 7"]);
}

#[test]
fn records_borrow_from_the_line() {
    let (_folder, path) = saved("names.jsonl", "{\"name\":\"Ada\"}\n{\"name\":\"B\\u00e9a\"}\n");
    let mut names = Vec::new();
    let job = dataflow! {
        file(path) -> json::<Borrowing> -> for_each(|record| names.push(record.name.to_owned()))
    };
    assert_fails(job.run(), &["line 2", "has an escape", "`String`", "#[serde(borrow)]"]);
    assert_eq!(names, ["Ada"]);

    #[derive(Deserialize)]
    struct Mended<'a> {
        #[serde(borrow)]
        name: Cow<'a, str>,
    }
    let job = dataflow! {
        file(path) -> json::<Mended<'_>> -> map(|record| record.name.into_owned()) -> collect
    };
    assert_eq!(job.run().unwrap(), ["Ada", "Béa"]);
}

#[test]
fn deep_nesting_is_a_bad_record() {
    let job = dataflow! { elements("[".repeat(100_000)) -> json::<serde_json::Value> -> print };
    assert_fails(job.run(), &["recursion limit"]);
}

#[test]
fn to_json_writes_one_line_that_json_reads_back() {
    let records = vec![("a\nb".to_owned(), A { a: -1 }), ("\"".to_owned(), A { a: i64::MAX })];
    let (_folder, path) = saved("out.jsonl", "");
    dataflow! { iter(&records) -> to_json -> write(path) }.run().unwrap();
    assert_eq!(dataflow! { file(path) -> json::<(String, A)> -> collect }.run().unwrap(), records);
}

#[test]
fn a_record_that_json_cannot_hold_is_bad() {
    let records = [HashMap::new(), HashMap::from([((1, 2), 3)])];
    let job = dataflow! {
        iter(records) -> to_json(errors = bad) -> collect;
        bad -> collect
    };
    let (texts, failures) = job.run().unwrap();
    assert_eq!(texts, ["{}"]);
    assert_mentions(&failures[0], &["key must be a string"]);
}

#[test]
fn nan_and_infinities_are_bad_wherever_they_stand() {
    #[derive(Serialize)]
    enum Reading {
        One(Option<f32>),
        Many { values: Vec<f64> },
        Named(HashMap<u8, (f64, u8)>),
    }
    let readings = [
        Reading::One(Some(f32::NAN)),
        Reading::Many { values: vec![1.0, f64::INFINITY] },
        Reading::Named(HashMap::from([(1, (f64::NEG_INFINITY, 2))])),
        Reading::One(None),
        Reading::Many { values: vec![f64::MIN_POSITIVE] },
    ];
    let job = dataflow! {
        iter(readings) -> to_json(errors = bad) -> collect;
        bad -> collect
    };
    let (texts, failures) = job.run().unwrap();
    assert_eq!(texts, [r#"{"One":null}"#, r#"{"Many":{"values":[2.2250738585072014e-308]}}"#]);
    assert_mentions(format!("{failures:?}"), &["no NaN", "no inf", "no -inf", "`None`"]);
}

#[test]
fn to_json_writes_what_serde_json_does() {
    #[derive(Clone, serde::Serialize)]
    enum Kind {
        Plain,
        Sized(u8),
    }
    #[derive(Clone, serde::Serialize)]
    struct Wide {
        text: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        letter: Option<char>,
        numbers: (i8, u64, i128, f32, f64),
        lists: Vec<Vec<String>>,
        flag: Option<bool>,
        kind: Kind,
    }
    let mut rng = fastrand::Rng::with_seed(1);
    let mut wide = || {
        let pieces = ["a", ",", "é", "\"", "\\", "\n", "\r\t", "/", "\u{7f}", "0123456789abcde"];
        let mut text =
            String::from_iter((0..rng.usize(..8)).map(|_| pieces[rng.usize(..pieces.len())]));
        text.extend((rng.u8(..) < 4).then(|| rng.char(..' ')));
        let float = (rng.f64() - 0.5) * 10f64.powi(rng.i32(-30..30));
        Wide {
            lists: vec![vec![text.clone(); rng.usize(..3)]; rng.usize(..3)],
            text,
            letter: rng.bool().then(|| rng.char(' '..'\u{100}')),
            numbers: (rng.i8(..), rng.u64(..), rng.i128(..), float as f32, float),
            flag: rng.bool().then(|| rng.bool()),
            kind: if rng.u8(..) < 4 { Kind::Sized(1) } else { Kind::Plain },
        }
    };
    let records = Vec::from_iter((0..3000).map(|_| wide()));
    let expected =
        Vec::from_iter(records.iter().map(|record| serde_json::to_string(record).unwrap()));
    assert_eq!(dataflow! { iter(records) -> to_json -> collect }.run().unwrap(), expected);
}

/// The keys that a struct has met must not make it take a later line differently.
#[test]
fn lines_of_many_shapes_are_read_as_serde_json_reads_each() {
    #[derive(Debug, PartialEq, serde::Deserialize)]
    struct Visit {
        id: Option<u64>,
        page: Option<String>,
    }
    let members = [
        r#""id":7"#,
        r#""id": 12345678901"#,
        r#""page":"/a\"b""#,
        r#""page":null"#,
        r#""idle":[1,{"id":2}]"#,
        r#""a_key_that_is_longer_than_any_that_is_learnt":1.5"#,
        r#""pag":"x""#,
        r#""note":01"#,
        r#""note":"#,
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    let mut line = || {
        let mut members = Vec::from_iter(members.into_iter().filter(|_| rng.u8(..) < 80));
        rng.shuffle(&mut members);
        format!("{{{}}}\n", members.join(if rng.bool() { "," } else { ", " }))
    };
    let text = String::from_iter((0..20_000).map(|_| line()));
    let (_folder, path) = crate::support::saved("visits.json", &text);
    let visits = dataflow! { file(path) -> json::<Visit>(errors = drop) -> collect }.run().unwrap();
    let expected =
        Vec::from_iter(text.lines().filter_map(|line| serde_json::from_str::<Visit>(line).ok()));
    assert!(visits.len() > 5000 && visits == expected);
}

#[test]
fn a_type_that_skips_its_bad_items_loses_no_good_one() {
    use serde::ser::{SerializeSeq, Serializer};

    struct Lenient(Vec<Result<u8, u8>>);

    impl serde::Serialize for Lenient {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            let mut items = serializer.serialize_seq(None)?;
            self.0.iter().for_each(|item| _ = items.serialize_element(item));
            items.end()
        }
    }
    let job = dataflow! { iter([Lenient(vec![Ok(1), Err(2)])]) -> to_json -> collect };
    assert_eq!(job.run().unwrap(), [r#"[{"Ok":1},{"Err":2}]"#]);
}
