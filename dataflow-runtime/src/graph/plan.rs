//! The graph as text for a terminal.

use std::fmt;

use super::label::visible;
use super::{Graph, Transformation};

/// A longer cell sticks out of its column, so that one long step does not widen every row.
const MAX_WIDTH: usize = 56;

impl fmt::Display for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(name) = &self.name {
            writeln!(f, "{}", visible(name))?;
        }
        let rows: Vec<_> = self.nodes.iter().map(cells).collect();
        let widths: [usize; 4] = std::array::from_fn(|column| {
            let widths = rows.iter().map(|row| row[column].chars().count());
            widths.filter(|&width| width <= MAX_WIDTH).max().unwrap_or(0)
        });
        for (row, node) in rows.iter().zip(&self.nodes) {
            for (cell, width) in row.iter().zip(widths) {
                write!(f, "{cell:width$}  ")?;
            }
            writeln!(f, "{}", visible(&node.location()))?;
        }
        Ok(())
    }
}

fn cells(node: &Transformation) -> [String; 4] {
    let inputs: Vec<_> = node.inputs.iter().map(|input| format!("#{input}")).collect();
    let arrow = if inputs.is_empty() { "" } else { " -> " };
    [
        format!("#{}", node.id),
        node.role.name().to_owned(),
        format!("{}{arrow}{}", inputs.join(", "), visible(&node.summary())),
        visible(&node.element_type),
    ]
}
