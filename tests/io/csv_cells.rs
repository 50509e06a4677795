//! What a cell becomes, also for types that do not tell serde what they want.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::csv::read;
use crate::support::assert_mentions;

#[derive(Debug, Deserialize, PartialEq)]
enum Grade {
    #[serde(rename = "1")]
    First,
}

#[derive(Debug, Deserialize, PartialEq)]
struct Details {
    code: String,
    count: i32,
    in_stock: Option<bool>,
    price: Option<f64>,
    note: Option<String>,
    grade: Option<Grade>,
}

#[derive(Debug, Deserialize, PartialEq)]
struct Part<D> {
    part: u8,
    #[serde(flatten)]
    details: D,
}

#[test]
fn a_flattened_struct_reads_random_cells_as_a_plain_one_does() {
    let columns = [
        &["0479", "479", "1", "1.50", "true", "", " ", "-0", "1e5", "x"][..],
        &["0479", "1", "2.0", " 7 ", "-3", "+4", "1", "1.5", "0x10", ""],
        &["true", "TRUE", "false", "", " ", "1"],
        &["1", "01.50", "-0.0", "901.4274576114835", "1e5", "inf", "", " ", "1e999"],
        &["1", "", "true", "0479"],
        &["1", "1", "", "2"],
    ];
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut row = || columns.map(|cells| *random.choice(cells).unwrap()).join(",");
        let rows = String::from_iter((0..30).map(|_| format!("1,{}\n", row())));
        let contents = format!("part,code,count,in_stock,price,note,grade\n{rows}");
        let (plain, plain_bad) = read::<Details>(&contents).unwrap();
        let (parts, bad) = read::<Part<Details>>(&contents).unwrap();
        let lines = |bad: Vec<dataflow::BadRecord>| Vec::from_iter(bad.iter().map(|bad| bad.line));
        assert_eq!(lines(bad), lines(plain_bad), "{contents}");
        let details = Vec::from_iter(parts.into_iter().map(|part| part.details));
        assert_eq!(format!("{details:?}"), format!("{plain:?}"), "{contents}");
    }
}

#[test]
fn a_flattened_option_does_not_vanish_over_a_code_of_digits() {
    let (parts, _) =
        read::<Part<Option<Details>>>("part,code,count\n1,479,007\n2,0479,8\n").unwrap();
    let details = parts.into_iter().flat_map(|part| part.details);
    let found = Vec::from_iter(details.map(|details| (details.code, details.count)));
    assert_eq!(found, [("479".into(), 7), ("0479".into(), 8)]);
}

#[test]
fn flattened_fields_are_matched_in_any_case_and_named_in_errors() {
    let (parts, bad) =
        read::<Part<Details>>("PART;Code;Count;In Stock\n1;a;9,5;\n1;a;2;true\n").unwrap();
    assert_eq!((parts[0].details.count, parts[0].details.in_stock), (2, Some(true)));
    assert_mentions(&bad[0], &["line 2", "column `Count`", "decimals"]);

    let (parts, _) = read::<Part<BTreeMap<String, String>>>("Part,In Stock\n1,007\n").unwrap();
    assert_eq!(parts[0].details, BTreeMap::from([("In Stock".into(), "007".into())]));
}

#[test]
fn a_type_that_takes_anything_gets_a_number_only_where_no_digit_is_lost() {
    let long = "123456789012345678901234567890";
    let cells = ["479", "-1.5", "true", "0479", "+49", "0x10", "Nan", "12e345", long, ""];
    let (rows, _) = read::<Vec<Value>>(cells.join(",")).unwrap();
    let expected = json!([[479, -1.5, true, "0479", "+49", "0x10", "Nan", "12e345", long, ""]]);
    assert_eq!(json!(rows), expected);
}

#[test]
fn an_untagged_enum_takes_the_first_variant_that_fits() {
    #[derive(Debug, Deserialize, PartialEq)]
    #[serde(untagged)]
    enum Reading {
        Whole(i64),
        Text(String),
    }
    let (found, _) = read::<Reading>("1\nx\n1.5\n02\n").unwrap();
    let text = |text: &str| Reading::Text(text.into());
    assert_eq!(found, [Reading::Whole(1), text("x"), text("1.5"), Reading::Whole(2)]);
}

#[test]
fn a_number_is_decimal_and_fits_its_field() {
    let (good, bad) = read::<(u8, f32)>("010,1\n0x10,1\n256,1\n1,1e39\n").unwrap();
    assert_eq!((good, bad.len()), (vec![(10, 1.0)], 3));
    assert_mentions(&bad[0], &["line 2", "column 1", "\"0x10\""]);
}
