//! DuckDB and pyarrow read our files, and we read theirs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use dataflow::{Decimal, dataflow};
use serde::{Deserialize, Serialize};

use crate::{peers, read, theirs};

const ROWS: u32 = 5000;
const START_MILLIS: u64 = 1_798_859_045_000;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Order {
    id: u64,
    note: Option<String>,
    paid: bool,
    weight: f32,
    at: SystemTime,
    price: Decimal<2>,
    status: Status,
    address: Option<Address>,
    items: Vec<Item>,
    grid: Option<Vec<Vec<i64>>>,
    tags: BTreeMap<String, f64>,
    never: Option<i64>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Status {
    Open,
    Sent,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Address {
    city: String,
    zip: Option<i32>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Item {
    sku: String,
    sizes: Vec<Option<i16>>,
}

fn order(n: u32) -> Order {
    let sizes = || (0..(n % 4) as i16).map(|size| (size != 1).then_some(size)).collect();
    let address = Address { city: format!("c{n}"), zip: (n % 2 == 1).then_some(-(n as i32)) };
    Order {
        id: u64::MAX - u64::from(n),
        note: (!n.is_multiple_of(3)).then(|| format!("né {n}")),
        paid: n.is_multiple_of(2),
        weight: n as f32 / 4.0,
        at: SystemTime::UNIX_EPOCH
            + Duration::from_micros(START_MILLIS * 1000 + u64::from(1001 * n)),
        price: Decimal(i128::from(n) * 7 - 100),
        status: if n.is_multiple_of(2) { Status::Open } else { Status::Sent },
        address: (!n.is_multiple_of(5)).then_some(address),
        items: (0..n % 3).map(|item| Item { sku: format!("s{item}"), sizes: sizes() }).collect(),
        grid: (!n.is_multiple_of(7))
            .then(|| (0..i64::from(n % 4)).map(|row| (0..row).collect()).collect()),
        tags: (0..n % 3).map(|tag| (format!("t{tag}"), f64::from(tag) / 2.0)).collect(),
        never: None,
    }
}

fn orders_in(folder: &Path) -> Vec<PathBuf> {
    let files = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let files = Vec::from_iter(files.filter(|path| path.to_str().unwrap().contains("orders-")));
    assert_eq!(files.len(), 11);
    files
}

#[test]
fn they_read_ours_and_so_do_we() {
    let folder = tempfile::tempdir().unwrap();
    dataflow! {
        iter(0..ROWS)
            -> map(order)
            -> write_files(folder.path(), path = |order| order.paid, format = parquet)
    }
    .run()
    .unwrap();
    peers("check", folder.path());
    let mut orders = read::<Order>(&folder).unwrap();
    orders.sort_by_key(|order| order.at);
    assert!(orders.into_iter().eq((0..ROWS).map(order)));
}

#[test]
fn we_read_theirs() {
    let folder = theirs();
    for (file, limit) in orders_in(folder.path()).iter().zip([1, 7, 100_000].into_iter().cycle()) {
        let orders =
            dataflow! { parquet::<Order>(file) -> collect }.batch_limit(limit).run().unwrap();
        assert_eq!(orders.len(), ROWS as usize);
        orders.into_iter().zip(0..).for_each(|(found, n)| assert_eq!(found, order(n), "{file:?}"));
    }
    assert_eq!(read::<Order>(folder.path().join("empty.parquet")).unwrap(), []);
}

/// Such a struct is read by position, so its fields here are in another order than the columns.
#[test]
fn a_struct_of_single_values_finds_each_of_its_columns() {
    #[derive(Debug, PartialEq, Deserialize)]
    struct Flat {
        never: Option<i64>,
        status: Status,
        #[serde(skip)]
        unread: u8,
        #[serde(rename = "at")]
        millis: i64,
        price: Decimal<2>,
        note: String,
        weight: f64,
        id: u64,
    }
    let flat = |n| {
        let Order { id, note, weight, price, status, .. } = order(n);
        let millis = (START_MILLIS + u64::from(1001 * n / 1000)) as i64;
        Some(Flat {
            never: None,
            status,
            unread: 0,
            millis,
            price,
            note: note?,
            weight: weight.into(),
            id,
        })
    };
    let folder = theirs();
    for (file, limit) in orders_in(folder.path()).iter().zip([100_000, 1, 7].into_iter().cycle()) {
        let job = dataflow! {
            parquet::<Flat>(file, errors = bad) -> collect;
            bad -> collect
        };
        let (rows, bad) = job.batch_limit(limit).run().unwrap();
        assert!(rows.into_iter().eq((0..ROWS).filter_map(flat)), "{file:?}");
        assert_eq!(bad.len(), 1667);
        assert!(bad[1666].cause.starts_with("row 4999: the column `note`"), "{:?}", bad[1666]);
    }
}

#[test]
fn a_field_chooses_the_form_of_its_value() {
    let folder = theirs();
    let (times, values) =
        (folder.path().join("times.parquet"), folder.path().join("values.parquet"));
    let millis = START_MILLIS as i64;
    assert_eq!(
        read::<[i64; 5]>(&times).unwrap(),
        [[millis, -1, millis, millis - 11_045_000, 11_045_000]]
    );
    assert_eq!(
        read::<Vec<String>>(&times).unwrap()[0].join(" "),
        "2027-01-02T03:04:05Z 1969-12-31T23:59:59.999999999Z 2027-01-02T03:04:05 2027-01-02 03:04:05.000006"
    );
    assert_eq!(
        read::<(Decimal<1>, f64, f64, Vec<u8>, String)>(&values).unwrap(),
        [(
            Decimal(-15),
            123_456_789.125,
            5.0,
            vec![0, 255],
            "123e4567-e89b-12d3-a456-426614174000".into()
        )]
    );
    let error = read::<(Decimal<0>, f64, f64, Vec<u8>, String)>(&values).unwrap_err();
    assert!(error.message().contains("\"-1.50\" is no number with 0 decimal places"), "{error}");
}

#[test]
fn only_the_columns_of_the_type_are_read() {
    #[derive(Debug, PartialEq, Deserialize)]
    struct Part {
        #[serde(rename = "items")]
        skus: Vec<Sku>,
        absent: Option<u8>,
    }
    #[derive(Debug, PartialEq, Deserialize)]
    struct Sku {
        sku: String,
    }
    let folder = theirs();
    let file = folder.path().join("orders-pyarrow-zstd.parquet");
    // The first column starts after the four bytes that name the format.
    let mut bytes = std::fs::read(&file).unwrap();
    bytes[4..200].fill(0xff);
    std::fs::write(&file, bytes).unwrap();
    assert!(read::<Order>(&file).is_err());
    let skus = |n| order(n).items.into_iter().map(|item| Sku { sku: item.sku }).collect();
    let expected = (0..ROWS).map(|n| Part { skus: skus(n), absent: None });
    assert!(read::<Part>(&file).unwrap().into_iter().eq(expected));
}
