//! Reads JSON and CSV that suit no fast path: `awkward json|csv 1 FILE_A FILE_B`. With
//! `FORM=by-hand`, by a loop over serde_json or the csv crate.

use std::borrow::Cow;
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, bail};
use dataflow::dataflow;
use peers::input::{BUFFER_BYTES, Blocks, for_each_line, open};
use peers::{Tally, fingerprint, is_form};
use serde::Deserialize;

#[derive(Deserialize)]
struct Message<'a> {
    id: u64,
    #[serde(borrow)]
    text: Cow<'a, str>,
    amount: Option<f64>,
    #[serde(default)]
    values: Vec<i64>,
}

#[derive(Deserialize)]
struct Row<'a> {
    id: u64,
    text: &'a str,
    amount: Option<f64>,
}

impl Message<'_> {
    fn add_to(self, tally: &mut Tally) {
        let Self { id, text, amount, values } = self;
        tally.add(fingerprint((id, text, amount.map(f64::to_bits), values)));
    }
}

impl Row<'_> {
    fn add_to(self, tally: &mut Tally) {
        tally.add(fingerprint((self.id, self.text, self.amount.map(f64::to_bits))));
    }
}

fn main() -> Result<()> {
    let args = Vec::from_iter(std::env::args().skip(1));
    let [format, _workers, a, b] = &args[..] else { bail!("usage: json|csv 1 FILE_A FILE_B") };
    let read = match (format.as_str(), is_form("by-hand")) {
        ("json", false) => json,
        ("json", true) => json_by_hand,
        ("csv", false) => csv,
        ("csv", true) => csv_by_hand,
        _ => bail!("no format is called {format}"),
    };
    let (mut tally, start) = (Tally::default(), Instant::now());
    [a, b].iter().try_for_each(|path| read(Path::new(path), &mut tally))?;
    peers::report(&format!("{}:{}", tally.count, tally.sum), start.elapsed());
    Ok(())
}

fn json(path: &Path, tally: &mut Tally) -> Result<()> {
    Ok(dataflow! { file(path) -> json::<Message> -> for_each(|it| it.add_to(tally)) }.run()?)
}

fn csv(path: &Path, tally: &mut Tally) -> Result<()> {
    Ok(dataflow! { csv::<Row>(path) -> for_each(|row| row.add_to(tally)) }.run()?)
}

fn json_by_hand(path: &Path, tally: &mut Tally) -> Result<()> {
    let mut blocks = Blocks::new(open(path));
    while let Some(block) = blocks.next_block() {
        for_each_line(block, |line| {
            serde_json::from_str::<Message>(line).expect("a message").add_to(tally);
        });
    }
    Ok(())
}

fn csv_by_hand(path: &Path, tally: &mut Tally) -> Result<()> {
    let mut reader = csv::ReaderBuilder::new().buffer_capacity(BUFFER_BYTES).from_path(path)?;
    let (header, mut row) = (reader.headers()?.clone(), csv::StringRecord::new());
    while reader.read_record(&mut row)? {
        row.deserialize::<Row>(Some(&header))?.add_to(tally);
    }
    Ok(())
}
