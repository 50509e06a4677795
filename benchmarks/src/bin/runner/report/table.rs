//! A part's rows as a Markdown table.

use peers::statistics::geometric_mean;

use super::Column;
use crate::results::Row;

/// The name of a table's last row, if that is the mean of the others.
pub const MEAN: &str = "Geometric mean";

pub struct Table {
    /// The heading of the first column.
    pub corner: &'static str,
    pub columns: &'static [Column],
    /// Whether the columns run down the page, which suits a table with many.
    pub is_turned: bool,
    has_mean: bool,
}

impl Table {
    pub const fn new(corner: &'static str, columns: &'static [Column]) -> Self {
        Self { corner, columns, is_turned: false, has_mean: false }
    }

    pub const fn turned(self) -> Self {
        Self { is_turned: true, ..self }
    }

    pub const fn with_mean(self) -> Self {
        Self { has_mean: true, ..self }
    }

    /// Leaves out the columns that have no figure.
    pub fn render(&self, rows: &[Row]) -> String {
        if rows.is_empty() {
            return "Not measured.\n".into();
        }
        let names = rows.iter().map(|row| format!("`{}`", row.name));
        let names = names.chain(self.has_mean.then(|| MEAN.to_owned()));
        let mut lines = vec![Vec::from_iter([self.corner.to_owned()].into_iter().chain(names))];
        for column in self.columns {
            if rows.iter().any(|row| column.value(row).is_some()) {
                let cells = rows.iter().map(|row| cell(column, &row.name, column.value(row)));
                let mean = geometric_mean(rows.iter().map(|row| column.value(row)));
                let cells = cells.chain(self.has_mean.then(|| cell(column, MEAN, mean)));
                lines.push([column.heading()].into_iter().chain(cells).collect());
            }
        }
        if !self.is_turned {
            let across = |at: usize| lines.iter().map(|line| line[at].clone()).collect();
            lines = (0..lines[0].len()).map(across).collect();
        }
        let mut text =
            Vec::from_iter(lines.iter().map(|line| format!("| {} |\n", line.join(" | "))));
        text.insert(1, format!("|---|{}\n", "--:|".repeat(lines[0].len() - 1)));
        text.concat()
    }
}

fn cell(column: &Column, row: &str, value: Option<f64>) -> String {
    let Some(value) = value else { return String::new() };
    match column.is_met(row, value) {
        None => number(value),
        Some(true) => format!("{} ✓", number(value)),
        Some(false) => format!("**{} ✗**", number(value)),
    }
}

fn number(value: f64) -> String {
    match value {
        0.0 => "0".into(),
        ..9.995 => format!("{value:.2}"),
        ..99.95 => format!("{value:.1}"),
        _ => format!("{value:.0}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const COLUMNS: &[Column] = &[
        Column::figure("Ours", "ours").at_most(5.0),
        Column::figure("Absent", "flink").at_least(1.0),
        Column::derived("Lead", |row| row.ratio("peer", "ours")).at_least(2.0).on(&["a", "b"]),
    ];

    fn rows() -> [Row; 3] {
        [("a", 5.0), ("b", 12.5), ("c", 500.0)]
            .map(|(name, ours)| Row::new(name, [("ours", ours), ("peer", 10.0)]))
    }

    #[test]
    fn a_loss_is_marked_even_where_there_is_no_target() {
        let expected = "| Job | Ours (≤ 5) | Lead (≥ 2) |\n|---|--:|--:|\n\
                        | `a` | 5.00 ✓ | 2.00 ✓ |\n\
                        | `b` | **12.5 ✗** | **0.80 ✗** |\n\
                        | `c` | **500 ✗** | **0.02 ✗** |\n";
        assert_eq!(Table::new("Job", COLUMNS).render(&rows()), expected);
    }

    #[test]
    fn the_mean_is_geometric() {
        let table = Table::new("Job", COLUMNS).with_mean().render(&rows()[..2]);
        assert!(table.ends_with("| Geometric mean | **7.91 ✗** | 1.26 |\n"), "{table}");
    }

    #[test]
    fn a_turned_table_has_a_line_for_each_column() {
        let expected =
            "| Job | `a` |\n|---|--:|\n| Ours (≤ 5) | 5.00 ✓ |\n| Lead (≥ 2) | 2.00 ✓ |\n";
        assert_eq!(Table::new("Job", COLUMNS).turned().render(&rows()[..1]), expected);
    }
}
