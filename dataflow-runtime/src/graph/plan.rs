//! The graph as text for a terminal.

use std::fmt;

use super::Graph;

impl fmt::Display for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(name) = &self.name {
            writeln!(f, "{name}")?;
        }
        for node in &self.nodes {
            write!(f, "#{} {}: {}", node.id, node.summary(), node.element_type)?;
            for (position, input) in node.inputs.iter().enumerate() {
                write!(f, "{} #{input}", if position == 0 { " <-" } else { "," })?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
