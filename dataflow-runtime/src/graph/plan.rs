//! The graph as text for a terminal.

use std::fmt;

use super::label::visible;
use super::{Graph, Grouped, Transformation};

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
        for item in self.grouped() {
            match item {
                Grouped::Start(_, call) => {
                    writeln!(f, "flow {} at {}:{} {{", call.name, visible(call.file), call.line)?
                }
                Grouped::Node(node) => {
                    for (cell, width) in rows[node.id].iter().zip(widths) {
                        write!(f, "{cell:width$}  ")?;
                    }
                    writeln!(f, "{}", visible(&node.location()))?;
                }
                Grouped::End => writeln!(f, "}}")?,
            }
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
