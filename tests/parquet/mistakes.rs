//! Rows and records that do not fit.

use dataflow::dataflow;
use serde::{Deserialize, Serialize};

use crate::{read, theirs};

#[test]
fn a_column_that_does_not_fit_names_itself_and_the_field() {
    let folder = theirs();
    let file = folder.path().join("orders-duckdb-snappy.parquet");
    macro_rules! refuses {
        ($field:ident: $type:ty => $expected:literal) => {{
            #[derive(Debug, Deserialize)]
            #[allow(dead_code, reason = "it is never made")]
            struct Row {
                paid: bool,
                $field: $type,
            }
            // Even if bad records are dropped.
            let job = dataflow! { parquet::<Row>(file, errors = drop) -> collect };
            let error = job.run().unwrap_err().to_string();
            assert!(error.contains($expected) && error.contains("duckdb-snappy"), "{error}");
        }};
    }
    #[derive(Debug, Deserialize)]
    #[allow(dead_code, reason = "it is never made")]
    struct Item {
        sku: u32,
    }
    refuses!(status: u64 => "the column `status` (text) does not fit the field `status` of `Row`: expected u64");
    refuses!(price: i64 => "`price` (decimal with 2 places) does not fit the field `price`");
    refuses!(items: Vec<Item> => "`items[].sku` (text) does not fit the field `items.sku` of `Row`: expected u32");
    refuses!(address: Option<Item> => "the column `address` (struct) has no `sku`");
    refuses!(total: u8 => "no column for the field `total` of `Row`; the columns are `id`, `note`,");
}

#[test]
fn a_value_that_does_not_fit_is_a_bad_record() {
    #[derive(Debug, Deserialize)]
    struct Row {
        note: String,
        grid: Option<Vec<Vec<u8>>>,
    }
    let folder = theirs();
    let file = folder.path().join("orders-pyarrow-snappy.parquet");
    let (rows, bad) = dataflow! {
        parquet::<Row>(file, errors = bad) -> collect;
        bad -> collect
    }
    .run()
    .unwrap();
    let expected = (0..5000)
        .filter(|n| n % 3 != 0)
        .map(|n| (format!("né {n}"), (n % 7 != 0).then_some(n % 4)));
    assert!(rows.into_iter().map(|row| (row.note, row.grid.map(|it| it.len()))).eq(expected));
    assert_eq!(bad.len(), 1667);
    assert!(
        bad[1].cause.starts_with("row 4: the column `note`") && bad[1].cause.contains("found null")
    );
}

#[test]
fn a_column_for_a_field_and_one_for_its_alias_do_not_shift_the_next_field() {
    #[derive(Debug, Deserialize)]
    #[allow(dead_code, reason = "it is never made")]
    struct Row {
        #[serde(alias = "b")]
        a: u8,
        c: u8,
    }
    let folder = tempfile::tempdir().unwrap();
    let row = std::collections::BTreeMap::from([("a", 1_u8), ("b", 2), ("c", 3)]);
    dataflow! { iter([row]) -> write_files(folder.path(), format = parquet) }.run().unwrap();
    let error = read::<Row>(&folder).unwrap_err().to_string();
    assert!(error.contains("duplicate field `a`"), "{error}");
}

#[test]
fn text_that_is_not_utf_8_spoils_only_its_own_row() {
    let folder = theirs();
    let (rows, bad) = dataflow! {
        parquet::<String>(folder.path().join("not-utf-8.parquet"), errors = bad) -> collect;
        bad -> collect
    }
    .run()
    .unwrap();
    assert_eq!((rows, bad.len()), (vec!["one".to_owned(); 2], 1));
    assert!(bad[0].cause.starts_with("row 2: ") && bad[0].cause.contains("utf-8"), "{bad:?}");
}

#[test]
fn a_file_that_is_not_parquet_is_named() {
    let folder = theirs();
    let whole = std::fs::read(folder.path().join("times.parquet")).unwrap();
    for bytes in
        [&b""[..], b"id,note\n1,some text\n", &whole[..whole.len() / 2], &whole[whole.len() - 8..]]
    {
        std::fs::write(folder.path().join("bad"), bytes).unwrap();
        let error = read::<u8>(folder.path().join("bad")).unwrap_err();
        assert!(error.message().contains("/bad: it is no whole Parquet file"), "{error}");
    }
    assert!(
        read::<u8>(folder.path().join("*.pq")).unwrap_err().message().contains("no file matches")
    );
}

#[test]
fn a_record_that_parquet_cannot_hold_is_refused() {
    #[derive(Serialize)]
    #[serde(untagged)]
    enum Loose {
        Number(u8),
        Text(&'static str),
        Tagged(Result<u8, u8>),
    }
    for (second, expected) in [
        (Loose::Text("a"), "`_1`: it is text here, but was u8 before"),
        (Loose::Tagged(Ok(1)), "no column would say that this is a `Result::Ok`"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let job = dataflow! {
            elements((Loose::Number(1),), (second,)) -> write_files(folder.path(), format = parquet)
        };
        let error = job.run().unwrap_err();
        assert!(error.message().contains(expected), "{error}");
        assert_eq!(read::<(u8,)>(&folder).unwrap(), [(1,)]);
    }
}
