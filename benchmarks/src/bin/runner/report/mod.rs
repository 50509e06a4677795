//! The published figures, and the tables and chart that the docs make of them.

mod chart;
mod column;
mod table;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

pub use self::column::Column;
pub use self::table::{MEAN, Table};
use crate::build::package_dir;
use crate::parts::PARTS;
use crate::results::{Results, Row};

const RESULTS: &str = "results.tsv";
const PAGE: &str = "../docs/performance.md";
const CHART: &str = "../docs/performance.svg";

/// Records a part's new rows, in place of all its old ones if `is_whole`, and rewrites the docs.
pub fn publish(part: &str, rows: Vec<Row>, is_whole: bool) -> Result<()> {
    let mut results: Results = read(RESULTS)?.parse()?;
    if is_whole {
        results.clear(part);
    }
    rows.into_iter().for_each(|row| results.set(part, row));
    write(RESULTS, &results.to_string())?;
    redraw()
}

/// Makes the docs show the recorded figures.
pub fn redraw() -> Result<()> {
    documents()?.iter().try_for_each(|(name, text)| write(name, text))
}

fn documents() -> Result<[(&'static str, String); 2]> {
    let results: Results = read(RESULTS)?.parse()?;
    let page = PARTS.iter().try_fold(read(PAGE)?, |page, part| {
        between_markers(&page, part.name, &part.table.render(results.rows(part.name)))
    })?;
    Ok([(PAGE, page), (CHART, chart::render(&results))])
}

fn between_markers(page: &str, part: &str, table: &str) -> Result<String> {
    let (start, end) = (format!("<!-- {part} -->\n"), format!("<!-- /{part} -->"));
    let lacks = |marker: &str| format!("{PAGE} lacks the line {}", marker.trim_end());
    let (before, rest) = page.split_once(&start).with_context(|| lacks(&start))?;
    let (_, after) = rest.split_once(&end).with_context(|| lacks(&end))?;
    Ok(format!("{before}{start}\n{table}\n{end}{after}"))
}

fn path(name: &str) -> PathBuf {
    package_dir().join(name)
}

fn read(name: &str) -> Result<String> {
    fs::read_to_string(path(name)).with_context(|| format!("read {}", path(name).display()))
}

fn write(name: &str, text: &str) -> Result<()> {
    fs::write(path(name), text).with_context(|| format!("write {}", path(name).display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_text_between_a_parts_markers_changes() {
        let page = |a| format!("x\n<!-- a -->\n{a}<!-- /a -->\ny\n<!-- b -->\nold\n<!-- /b -->\n");
        assert_eq!(between_markers(&page("old\n"), "a", "new\n").unwrap(), page("\nnew\n\n"));
        assert!(between_markers(&page(""), "c", "new\n").is_err());
    }

    #[test]
    fn the_docs_show_the_recorded_figures() {
        for (name, text) in documents().unwrap() {
            assert!(read(name).unwrap() == text, "{name} is stale: run with --redraw");
        }
    }
}
