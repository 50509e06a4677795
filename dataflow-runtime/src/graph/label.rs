//! What a person is shown of a node.

use dataflow_core::shorten;

use super::Transformation;

/// A picture shows this much of a node's text.
const MAX_LINES: usize = 12;
const MAX_CHARS: usize = 100;

impl Transformation {
    /// Its text and then its type, as the lines of a box in a picture.
    pub(super) fn label(&self) -> Vec<String> {
        let mut lines: Vec<&str> = self.text.lines().take(MAX_LINES + 1).collect();
        if let Some(excess) = lines.get_mut(MAX_LINES) {
            *excess = "…";
        }
        lines.push(&self.element_type);
        lines.iter().map(|line| visible(&shorten(line, MAX_CHARS))).collect()
    }
}

/// `text` with escapes for the characters that a terminal would obey, or that XML forbids.
pub(super) fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}
