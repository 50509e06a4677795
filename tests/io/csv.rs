use std::collections::BTreeMap;

use dataflow::{BadRecord, dataflow};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::support::{assert_fails, assert_mentions, saved};

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
struct Order {
    order_id: u32,
    customer: String,
    total: f64,
    paid: Option<bool>,
}

const HEADER: &str = "order_id,customer,total,paid\n";
const ROWS: &str = "1,Zoë,9.5,true\n2,\"Lee, \"\"Al\"\"\nJr\",-3,\n";

fn orders() -> Vec<Order> {
    vec![
        Order { order_id: 1, customer: "Zoë".into(), total: 9.5, paid: Some(true) },
        Order { order_id: 2, customer: "Lee, \"Al\"\nJr".into(), total: -3.0, paid: None },
    ]
}

/// The rows and the failures, which are the same at every batch size.
pub fn read<T>(contents: impl AsRef<[u8]>) -> dataflow::Result<(Vec<T>, Vec<BadRecord>)>
where
    T: DeserializeOwned + Send + PartialEq + std::fmt::Debug,
{
    let (_folder, path) = saved("orders.csv", contents);
    let job = || {
        dataflow! {
            csv::<T>(path, errors = bad) -> collect;
            bad -> collect
        }
    };
    let (whole, by_line) = (job().run(), job().batch_limit(1).run());
    assert_eq!(format!("{whole:?}"), format!("{by_line:?}"));
    whole
}

/// The ids of the good rows, and the lines of the bad.
fn outcome(rows: impl AsRef<[u8]>) -> (Vec<u32>, Vec<u64>) {
    let (good, bad) = read::<Order>([HEADER.as_bytes(), rows.as_ref()].concat()).unwrap();
    (good.iter().map(|row| row.order_id).collect(), bad.iter().filter_map(|bad| bad.line).collect())
}

#[test]
fn files_as_people_save_them() {
    let clean = format!("{HEADER}{ROWS}");
    let delimited = |by: &str| clean.replace(',', by).replace(&format!("Lee{by}"), "Lee,");
    let variants = [
        clean.clone(),
        clean.trim_end().into(),
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', "\r\r\n"),
        delimited(";"),
        delimited("\t"),
        delimited("|"),
        delimited(" , "),
        format!("sep=;\n{}", delimited(";")),
        format!(" Order ID ,CUSTOMER,Total ,paid\n{ROWS}"),
        format!("\"Order\nID\",customer,total,paid\n{ROWS}"),
        format!("Orders,,,\n\"Q1, final\"\n\"Draft\n\n,,,\n{clean}"),
        format!("\n{HEADER}\n,,,\n \n{ROWS},,,\n\n"),
        format!("{HEADER}{}", ROWS.replace("true\n", &format!("true\n\u{feff}{HEADER}"))),
        clean.replace("9.5,true", " 9.5 ,TRUE").replace("-3,", "-3, "),
        clean.replace("-3,", "-3"),
        clean.replace("true", "true,").replace("-3,", "-3,,"),
        clean.replace("paid\n", "paid,\n").replace("true", "true,").replace("-3,", "-3,,CR"),
        clean.replace("\n2,", "\n2.0,"),
        clean.replace("paid\n", "paid,,\n").replace("true\n", "true,,\n"),
        "total,,paid,customer,order_id\n9.5,x,true,Zoë,1\n-3,y,,\"Lee, \"\"Al\"\"\nJr\",2".into(),
    ];
    for variant in variants {
        assert_eq!(read(&variant).unwrap(), (orders(), vec![]), "{variant:?}");
    }
    let utf16 = || "\u{feff}".encode_utf16().chain(clean.encode_utf16());
    for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        assert_eq!(read(Vec::from_iter(utf16().flat_map(bytes))).unwrap(), (orders(), vec![]));
    }
}

#[test]
fn legacy_encodings_are_named() {
    for (label, bytes, text) in [("gbk", &b"\xd6\xd0"[..], "中"), ("windows-1252", b"\x80", "€")]
    {
        let (_folder, path) = saved("old.csv", [HEADER.as_bytes(), b"1,", bytes, b",2,"].concat());
        let job = dataflow! {
            csv::<Order>(path, encoding = label) -> map(|row| row.customer) -> collect
        };
        assert_eq!(job.run().unwrap(), [text]);
        assert_fails(dataflow! { csv::<Order>(path) -> print }.run(), &["line 2", "encoding"]);
    }
}

#[test]
fn a_decimal_comma_names_file_line_column_and_text() {
    let (_folder, path) = saved("orders.csv", "Order ID;Customer;Total\n1;a;2\n\n2;b;9,5\n");
    let mut ids = Vec::new();
    let job = dataflow! { csv::<Order>(path) -> for_each(|row| ids.push(row.order_id)) };
    assert_fails(
        job.run(),
        &["orders.csv, line 4", "column `Total`", "\"9,5\"", "2;b;9,5", "decimals"],
    );
    assert_eq!(ids, [1]);
    assert_eq!(outcome("1.0,a,1,\n1.000,a,1,\n"), (vec![1], vec![3]));
    assert_eq!(outcome("1,a,9,5,\n2,a,1,\n"), (vec![2], vec![2]));
}

#[test]
fn an_error_of_the_type_itself_names_the_column() {
    #[derive(Debug, Deserialize, PartialEq)]
    enum Level {
        Low,
    }
    #[derive(Debug, Deserialize, PartialEq)]
    struct Alarm {
        id: u8,
        level: Level,
        note: String,
    }
    let (_, bad) = read::<Alarm>("id,Level,note\n 1,Hihg,x\n").unwrap();
    assert_mentions(&bad[0], &["line 2", "column `Level`", "unknown variant `Hihg`"]);
}

#[test]
fn a_bad_row_does_not_harm_the_next() {
    assert_eq!(outcome("1,a\n2,b,1,\nx,c,1,\n4,d,,\n5,e,1,\n"), (vec![2, 5], vec![2, 4, 5]));
    // A stray quote, which a later cell's opening quote seems to close, or nothing does.
    assert_eq!(outcome("1,\"a,1,\n2,b,1,\n3,\"c\",1,\n"), (vec![2, 3], vec![2]));
    assert_eq!(outcome("1,\"a,1,\n2,b,1,\n3,c,1,"), (vec![2, 3], vec![2]));
    assert_eq!(outcome("1,\"a\"b,1,\n2,5\" nail,1,\n"), (vec![2], vec![2]));
    // Bad bytes in a quoted cell, whose other lines look like rows.
    assert_eq!(outcome(b"1,\"\xff\n7,x,1,\n\",1,\n2,b,1,\n"), (vec![2], vec![2]));
    assert_eq!(outcome(b"1,\"a\n\xff\n\",1,\n2,b,1,\n"), (vec![2], vec![3]));
}

#[test]
fn an_open_quote_holds_no_more_than_max_line() {
    let rows = "2,b,1,\n".repeat(1000);
    let (_folder, path) = saved("orders.csv", format!("{HEADER}1,\"a,1,\n{rows}3,c\",1,\n"));
    let job = dataflow! {
        csv::<Order>(path, max_line = 100, errors = bad) -> collect;
        bad -> collect
    };
    let (good, bad) = job.run().unwrap();
    assert_eq!((good.len(), bad.len()), (1001, 1));
    assert_mentions(&bad[0], &["line 2", "max_line"]);
}

#[test]
fn a_wrong_header_fails_the_job_whatever_errors_says() {
    let cases = [
        ("order_id,customer\n1,a\n", &["line 1", "no column `total`", "order_id,customer"][..]),
        ("order_id,customer,total,payd\n1,a,2,true\n", &["no column `paid`", "`payd`"]),
        ("order_id,customer,total,Total\n1,a,2,3\n", &["two columns `total`"]),
        ("1,a,2,true\n2,b,3,true\n", &["line 1", "no header names", "header = false"]),
        ("1,a,2,true\n2,customer,3,true\n", &["line 1", "part of the table"]),
        ("id,who,sum,ok\n1,a,2,\norder_id,customer,total,paid\n2,b,3,\n", &["line 2", "on line 3"]),
        (
            "order_id,customer\n1,a\norder_id,customer,total,paid\n2,b,3,\n",
            &["line 1", "on line 3"],
        ),
    ];
    for (contents, parts) in cases {
        assert_fails(read::<Order>(contents), parts);
    }
}

#[test]
fn a_file_without_rows_is_an_empty_stream() {
    for contents in ["", "\u{feff}\r\n,,\n", HEADER] {
        assert_eq!(read::<Order>(contents).unwrap(), (vec![], vec![]));
    }
}

#[test]
fn tuples_take_cells_by_position_and_maps_take_every_column() {
    let (good, bad) = read::<(String, u8)>("name;age\na;1\nb;2;3\nc\n").unwrap();
    assert_eq!(good, [("a".into(), 1)]);
    assert_mentions(format!("{bad:?}"), &["header = true", "too many cells", "too few cells"]);

    let (_folder, path) = saved("ages.csv", "name:age\na:1\n");
    let job = dataflow! { csv::<(char, u8)>(path, header = true, delimiter = b':') -> collect };
    assert_eq!(job.run().unwrap(), [('a', 1)]);

    let (_folder, path) = saved("orders.csv", ROWS);
    assert_eq!(
        dataflow! { csv::<Order>(path, header = false) -> collect }.run().unwrap(),
        orders()
    );

    let (good, _) = read::<BTreeMap<String, u8>>("Ages, by name\n\nAl;Bo\n1;2\n").unwrap();
    assert_eq!(good, [BTreeMap::from([("Al".into(), 1), ("Bo".into(), 2)])]);
}

#[test]
fn later_steps_name_the_line_on_which_a_row_starts() {
    let (_folder, path) = saved("orders.csv", format!("{HEADER}{ROWS}3,c,1,\n"));
    let job = dataflow! {
        union(for path in [&path, &path] { csv::<Order>(path) })
            -> try_map(|_| Err::<u8, _>("no"), errors = bad)
            -> print;
        bad -> filter_map(|bad| bad.line) -> collect
    };
    let mut lines = job.run().unwrap();
    lines.sort_unstable();
    assert_eq!(lines, [2, 2, 3, 3, 5, 5]);
}

#[test]
fn reads_back_what_write_csv_writes() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut order = |order_id| {
        let alphabet = ['a', 'é', '"', ',', ';', ' ', '\n', '\r'];
        let text: String = (0..random.u8(..6)).filter_map(|_| random.choice(alphabet)).collect();
        Order { order_id, customer: format!("x{text}"), total: random.f64() - 0.5, paid: None }
    };
    let orders = Vec::from_iter((0..5000).map(&mut order));
    let (_folder, path) = saved("orders.csv", "");
    dataflow! { iter(&orders) -> write_csv(path) }.run().unwrap();
    assert!(read(std::fs::read(path).unwrap()).unwrap() == (orders, vec![]));
}

#[test]
fn rows_before_a_bad_line_go_through_when_an_optional_column_is_absent() {
    let (_folder, path) = saved("orders.csv", b"order_id,customer,total\n1,a,2\n2,\xff,3\n");
    let mut ids = Vec::new();
    let job = dataflow! { csv::<Order>(path) -> for_each(|row| ids.push(row.order_id)) };
    assert_fails(job.run(), &["line 3"]);
    assert_eq!(ids, [1]);
}
