//! Text, CSV and JSON, from and to files.

use std::fs::File;
use std::io::{BufWriter, Write};

use anyhow::Result;
use dataflow::dataflow;
use peers::input::BUFFER_BYTES;
use peers::logic::parse_event;
use peers::summed;

use crate::Case;
use crate::data::{Data, FEWER_MILLIONS, Order};
use crate::plumbing::{length, sum_lines};

pub const CASES: &[Case] = &[
    Case::new(
        "contains",
        |data, driver| summed!(driver: file(data.path("lines")) -> contains("7,s") -> map(length)),
        |data| sum_file(data, "lines", |line| Ok(length(line) * u64::from(line.contains("7,s")))),
    ),
    Case::new(
        "words",
        |data, driver| summed!(driver: file(data.path("lines")) -> words -> map(length)),
        |data| sum_file(data, "lines", |line| Ok(line.split_whitespace().map(length).sum())),
    ),
    Case::new(
        "fields",
        |data, driver| {
            summed!(driver: file(data.path("lines")) -> fields::<(i64, &str, i64)>(b',') -> map(weigh))
        },
        |data| sum_file(data, "lines", |line| Ok(weigh(parse_event(line)))),
    ),
    Case::new(
        "parse",
        |data, driver| summed!(driver: file(data.path("numbers")) -> parse::<u64>),
        |data| sum_file(data, "numbers", |line| Ok(line.parse()?)),
    ),
    Case::new(
        "csv",
        |data, driver| {
            summed!(driver: csv::<Order>(data.path("orders.csv")) -> map(|order| order.checksum()))
        },
        |data| {
            let mut reader = csv::ReaderBuilder::new();
            let reader = reader.buffer_capacity(BUFFER_BYTES).from_path(data.path("orders.csv"))?;
            reader.into_deserialize::<Order>().map(|order| Ok(order?.checksum())).sum()
        },
    )
    .on_millions(FEWER_MILLIONS),
    Case::new(
        "write_csv",
        |data, driver| {
            driver.write(dataflow!(iter(&data.orders) -> write_csv(data.path("output"))))
        },
        |data| {
            let mut rows = csv::WriterBuilder::new().buffer_capacity(BUFFER_BYTES).from_path(data.path("output"))?;
            data.orders.iter().try_for_each(|order| rows.serialize(order))?;
            rows.flush()?;
            Ok(0)
        },
    )
    .on_millions(FEWER_MILLIONS),
    Case::new(
        "json",
        |data, driver| {
            let path = data.path("orders.jsonl");
            summed!(driver: file(path) -> json::<Order<&str>> -> map(|order| order.checksum()))
        },
        |data| {
            let weigh = |line: &str| Ok(serde_json::from_str::<Order<&str>>(line)?.checksum());
            sum_file(data, "orders.jsonl", weigh)
        },
    )
    .on_millions(FEWER_MILLIONS),
    Case::new(
        "to_json",
        |data, driver| {
            driver.write(dataflow!(iter(&data.orders) -> to_json -> write(data.path("output"))))
        },
        |data| {
            let mut file = BufWriter::with_capacity(BUFFER_BYTES, File::create(data.path("output"))?);
            for order in &data.orders {
                serde_json::to_writer(&mut file, order)?;
                file.write_all(b"\n")?;
            }
            file.flush()?;
            Ok(0)
        },
    )
    .on_millions(FEWER_MILLIONS),
];

fn sum_file(data: &Data, name: &str, weigh: impl FnMut(&str) -> Result<u64>) -> Result<u64> {
    sum_lines(File::open(data.path(name))?, weigh)
}

fn weigh((time, key, value): (i64, &str, i64)) -> u64 {
    (time + value) as u64 + length(key)
}
