//! A checksum of a Nexmark query's rows, which is the same for JSON arrays and for CSV.

use std::fs;
use std::hash::{BuildHasher, Hasher};
use std::path::Path;

use anyhow::{Context, Result};
use foldhash::quality::FixedState;

/// The number of rows and the sum of a hash of each. `output` may be a folder of partitions.
pub fn of_output(query: &str, output: &Path) -> Result<String> {
    let (mut count, mut sum) = (0u64, 0u64);
    for_each_file(output, "", &mut |partition, text| {
        for row in text.lines() {
            // The windows of q12 follow the wall clock, so only each bidder's total is known.
            let (row, times) = if query == "q12" { bidder_and_bids(row)? } else { (row, 1) };
            count += times;
            sum = sum.wrapping_add(hash(partition, row).wrapping_mul(times));
        }
        Ok(())
    })?;
    Ok(format!("{count}:{sum}"))
}

fn for_each_file(
    path: &Path,
    partition: &str,
    visit: &mut dyn FnMut(&str, &str) -> Result<()>,
) -> Result<()> {
    if path.is_file() {
        return visit(partition, &fs::read_to_string(path)?);
    }
    let partition = format!("{partition}/{}", path.file_name().unwrap_or_default().display());
    fs::read_dir(path)?.try_for_each(|entry| for_each_file(&entry?.path(), &partition, visit))
}

/// No cell of Nexmark holds a comma, a quote or a bracket.
fn cells(row: &str) -> impl Iterator<Item = &str> {
    row.split(',').map(|cell| cell.trim_matches(['[', ']', '"']))
}

fn bidder_and_bids(row: &str) -> Result<(&str, u64)> {
    let mut cells = cells(row);
    let (bidder, bids) = cells.next().zip(cells.next()).context("a row has one cell")?;
    Ok((bidder, bids.parse()?))
}

/// Numbers are rounded, since engines spell them, and add floats, in their own ways.
fn hash(partition: &str, row: &str) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    hasher.write(partition.as_bytes());
    for cell in cells(row) {
        match cell.parse::<f64>() {
            Ok(number) => hasher.write_u64((number * 1e4).round().to_bits()),
            Err(_) => hasher.write(cell.as_bytes()),
        }
    }
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::hash;

    #[test]
    fn only_the_spelling_of_a_row_is_ignored() {
        let row = hash("a", r#"[[7,"x"],908.0,0.30000000000000004]"#);
        assert_eq!(row, hash("a", "7,x,908,0.3"));
        for (partition, other) in [("b", "7,x,908,0.3"), ("a", "7,y,908,0.3"), ("a", "908,x,7,0.3")]
        {
            assert_ne!(row, hash(partition, other));
        }
    }
}
