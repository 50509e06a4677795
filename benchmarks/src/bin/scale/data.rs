//! The input files of the jobs, in the current folder. Each spans the same time.

use std::fs::{self, File};
use std::io::{BufWriter, Write};

use anyhow::Result;
use peers::figures::millions;
use peers::logic::mix;
use serde::{Deserialize, Serialize};

pub const JOBS: [&str; 2] = ["three-stages", "windows"];
pub const FILES: u64 = 16;
/// What the second and the third stage group by.
pub const BUCKETS: i64 = 1000;
pub const GROUPS: i64 = 64;

#[derive(Debug, Serialize, Deserialize)]
pub struct Purchase<'a> {
    pub ts: i64,
    pub user: &'a str,
    pub amount: i64,
}

pub fn path(job: &str, file: u64) -> String {
    format!("{job}/{file:02}.txt")
}

/// Returns the number of records.
pub fn generate(job: &str, scale: f64) -> Result<u64> {
    let lines = millions(if job == "windows" { 48.0 } else { 16.0 }, scale).div_ceil(FILES);
    fs::create_dir_all(job)?;
    for file in 0..FILES {
        let mut out = BufWriter::new(File::create(path(job, file))?);
        for line in 0..lines {
            let random = mix(mix(line * FILES + file));
            let (ts, user, amount) =
                (line + random % 900, (random >> 10) % 10_000, (random >> 30) % 100);
            match job {
                "windows" => writeln!(out, "{ts},user-{},{amount}", user % 1000),
                _ => writeln!(
                    out,
                    r#"{{"ts":{ts},"id":"{random:016x}","user":"user-{user}","page":"/items/{}","agent":"Mozilla/5.0 (X11; Linux x86_64)","amount":{amount},"tags":["web","sale"]}}"#,
                    random % 5000
                ),
            }?;
        }
        out.flush()?;
    }
    Ok(lines * FILES)
}
