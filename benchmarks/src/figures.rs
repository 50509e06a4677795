//! The command line of a program that measures a table by itself: `SCALE RUNS [ROW…]` in, a line
//! `ROW<tab>COLUMN<tab>VALUE` for each figure out.

use anyhow::{Result, bail};

pub struct Request {
    pub scale: f64,
    pub runs: usize,
    /// Empty for all.
    rows: Vec<String>,
}

impl Request {
    pub fn from_command_line() -> Result<Self> {
        let args: Vec<String> = std::env::args().skip(1).collect();
        let [scale, runs, rows @ ..] = args.as_slice() else { bail!("usage: SCALE RUNS [ROW…]") };
        Ok(Self { scale: scale.parse()?, runs: runs.parse()?, rows: rows.into() })
    }

    pub fn wants(&self, row: &str) -> bool {
        self.rows.is_empty() || self.rows.iter().any(|wanted| wanted == row)
    }
}

pub fn millions(count: f64, scale: f64) -> u64 {
    (count * 1e6 * scale).ceil() as u64
}

pub fn print(row: &str, column: &str, value: f64) {
    println!("{row}\t{column}\t{value}");
}
