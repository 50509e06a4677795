//! Measured figures, and the file that keeps the published ones.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, bail};

/// Figures that were measured side by side.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub name: String,
    figures: BTreeMap<String, f64>,
}

impl Row {
    pub fn new<'k>(name: &str, figures: impl IntoIterator<Item = (&'k str, f64)>) -> Self {
        let figures = figures.into_iter().map(|(key, value)| (key.to_owned(), value));
        Self { name: name.to_owned(), figures: figures.collect() }
    }

    pub fn get(&self, key: &str) -> Option<f64> {
        self.figures.get(key).copied()
    }

    pub fn ratio(&self, key: &str, to: &str) -> Option<f64> {
        Some(self.get(key)? / self.get(to)?)
    }
}

/// Reads lines of `ROW<tab>KEY<tab>VALUE`.
pub fn parse_rows<'t>(lines: impl IntoIterator<Item = &'t str>) -> Result<Vec<Row>> {
    let mut rows: Vec<Row> = Vec::new();
    for line in lines {
        let [name, key, value] = Vec::from_iter(line.split('\t'))[..] else {
            bail!("expected a row, a key and a value in {line:?}");
        };
        let value = value.parse().with_context(|| format!("{line:?}"))?;
        match rows.last_mut().filter(|row| row.name == name) {
            Some(row) => _ = row.figures.insert(key.to_owned(), value),
            None => rows.push(Row::new(name, [(key, value)])),
        }
    }
    Ok(rows)
}

/// The rows of each part. As text, a line of `PART<tab>ROW<tab>KEY<tab>VALUE` for each figure.
#[derive(Debug, Default, PartialEq)]
pub struct Results(BTreeMap<String, Vec<Row>>);

impl Results {
    pub fn rows(&self, part: &str) -> &[Row] {
        self.0.get(part).map_or(&[], Vec::as_slice)
    }

    pub fn clear(&mut self, part: &str) {
        self.0.remove(part);
    }

    /// Replaces a whole row, so that figures of different runs are never compared.
    pub fn set(&mut self, part: &str, row: Row) {
        let rows = self.0.entry(part.to_owned()).or_default();
        match rows.iter_mut().find(|old| old.name == row.name) {
            Some(old) => *old = row,
            None => rows.push(row),
        }
    }
}

impl FromStr for Results {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut parts: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for line in text.lines() {
            let (part, rest) = line.split_once('\t').unwrap_or(("", line));
            parts.entry(part).or_default().push(rest);
        }
        let parts =
            parts.into_iter().map(|(part, lines)| Ok((part.to_owned(), parse_rows(lines)?)));
        parts.collect::<Result<_>>().map(Self)
    }
}

impl fmt::Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (part, rows) in &self.0 {
            for Row { name, figures } in rows {
                for (key, value) in figures {
                    writeln!(f, "{part}\t{name}\t{key}\t{value:.3}")?;
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_row_replaces_the_whole_old_one_and_nothing_else() {
        let others = "a\ty\tours\t3.000\nb\tx\tours\t4.000\n";
        let mut results: Results =
            format!("a\tx\tflink\t2\na\tx\tours\t1\n{others}").parse().unwrap();
        results.set("a", Row::new("x", [("ours", 0.5)]));
        assert_eq!(results.to_string(), format!("a\tx\tours\t0.500\n{others}"));
    }

    #[test]
    fn damaged_lines_are_refused() {
        for text in ["a", "a\tx\tours", "a\tx\tours\tfast", "a\tx\tours\t1\t2"] {
            assert!(text.parse::<Results>().is_err(), "{text:?}");
        }
    }
}
