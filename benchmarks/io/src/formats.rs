//! CSV and JSON, from and to files.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};

use dataflow::dataflow;

use crate::Outcome;
use crate::data::{Data, Order};

pub fn csv(data: &Data) -> Outcome {
    let mut sum = 0;
    dataflow! { csv::<Order>(data.csv) -> for_each(|order| sum += order.checksum()) }.run()?;
    Ok(sum)
}

pub fn csv_by_hand(data: &Data) -> Outcome {
    let orders = csv::Reader::from_path(&data.csv)?.into_deserialize::<Order>();
    orders.map(|order| Ok(order?.checksum())).sum()
}

pub fn write_csv(data: &Data) -> Outcome {
    dataflow! { iter(&data.orders) -> write_csv(data.output) }.run()?;
    Ok(data.output.metadata()?.len())
}

pub fn write_csv_by_hand(data: &Data) -> Outcome {
    let mut rows = csv::Writer::from_path(&data.output)?;
    data.orders.iter().try_for_each(|order| rows.serialize(order))?;
    rows.flush()?;
    Ok(data.output.metadata()?.len())
}

pub fn json(data: &Data) -> Outcome {
    let mut sum = 0;
    dataflow! { file(data.json) -> json::<Order<&str>> -> for_each(|order| sum += order.checksum()) }
        .run()?;
    Ok(sum)
}

pub fn json_by_hand(data: &Data) -> Outcome {
    let (mut file, mut line, mut sum) = (BufReader::new(File::open(&data.json)?), String::new(), 0);
    while file.read_line(&mut line)? > 0 {
        sum += serde_json::from_str::<Order<&str>>(&line)?.checksum();
        line.clear();
    }
    Ok(sum)
}

pub fn to_json(data: &Data) -> Outcome {
    dataflow! { iter(&data.orders) -> to_json -> write(data.output) }.run()?;
    Ok(data.output.metadata()?.len())
}

pub fn to_json_by_hand(data: &Data) -> Outcome {
    let mut file = BufWriter::new(File::create(&data.output)?);
    for order in &data.orders {
        serde_json::to_writer(&mut file, order)?;
        file.write_all(b"\n")?;
    }
    file.flush()?;
    Ok(data.output.metadata()?.len())
}
