//! The same orders in memory, as CSV and as JSON.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

#[derive(Deserialize, Serialize)]
pub struct Order<Text = String> {
    pub id: u64,
    pub customer: Text,
    pub total: f64,
    pub paid: bool,
}

impl<Text: AsRef<str>> Order<Text> {
    pub fn checksum(&self) -> u64 {
        self.id + self.customer.as_ref().len() as u64 + self.total as u64 + u64::from(self.paid)
    }
}

pub struct Data {
    pub orders: Vec<Order>,
    pub json_text: String,
    pub csv: PathBuf,
    pub json: PathBuf,
    pub output: PathBuf,
    _folder: TempDir,
}

impl Data {
    pub fn new(records: usize) -> Result<Self, Box<dyn std::error::Error>> {
        let order = |id: u64| Order {
            id,
            // One in ten needs quotes, and one in ten is a refund.
            customer: format!(
                "Customer {}{}",
                id * 7919 % 50_000,
                if id % 10 == 3 { ", Inc." } else { "" }
            ),
            total: (id * 31 % 100_000) as f64 / if id % 10 == 7 { -100.0 } else { 100.0 },
            paid: id % 3 == 1,
        };
        let orders: Vec<Order> = (0..records as u64).map(order).collect();
        let folder = tempfile::tempdir()?;
        let [csv, json, output] =
            ["in.csv", "in.jsonl", "out"].map(|name| folder.path().join(name));
        let (mut rows, mut json_text) = (csv::Writer::from_path(&csv)?, String::new());
        for order in &orders {
            rows.serialize(order)?;
            json_text += &(serde_json::to_string(order)? + "\n");
        }
        rows.flush()?;
        std::fs::write(&json, &json_text)?;
        Ok(Self { orders, json_text, csv, json, output, _folder: folder })
    }
}
