//! Where in its source each character of a quoted body is written.

use proc_macro2::LineColumn;

/// For each line of the body, the offset of each character and then of the line's end.
pub struct Offsets(Vec<Vec<usize>>);

impl Offsets {
    /// For a body that is written as it is, from `start` on.
    pub fn verbatim(body: &str, start: usize) -> Self {
        let characters = body.char_indices().map(|(at, c)| (start + at, c));
        Self::new(characters, start + body.len())
    }

    /// For a string literal, which is written at `start` as `literal` and means `value`.
    pub fn of_literal(literal: &str, value: &str, start: usize) -> Self {
        let opening = literal.find('"').map_or(0, |quote| quote + 1);
        if literal.starts_with('r') {
            return Self::verbatim(value, start + opening);
        }
        let (mut rest, mut characters) = (&literal[opening..], Vec::new());
        for c in value.chars() {
            while let Some(next_line) = rest.strip_prefix("\\\n") {
                rest = next_line.trim_start_matches([' ', '\t', '\n', '\r']);
            }
            characters.push((start + literal.len() - rest.len(), c));
            rest = &rest[match rest.as_bytes() {
                [b'\\', b'x', ..] => 4,
                [b'\\', b'u', ..] => rest.find('}').map_or(rest.len(), |brace| brace + 1),
                [b'\\', ..] => 2,
                _ => c.len_utf8(),
            }..];
        }
        Self::new(characters.into_iter(), start + literal.len() - rest.len())
    }

    fn new(characters: impl Iterator<Item = (usize, char)>, end: usize) -> Self {
        let (mut lines, mut line) = (Vec::new(), Vec::new());
        for (offset, c) in characters.chain([(end, '\n')]) {
            line.push(offset);
            if c == '\n' {
                lines.push(std::mem::take(&mut line));
            }
        }
        Self(lines)
    }

    /// The offset of what follows `start`, which the body begins with.
    pub fn after(&self, start: &str) -> Option<usize> {
        let column = start.rsplit('\n').next()?.chars().count();
        self.get(LineColumn { line: start.matches('\n').count() + 1, column })
    }

    pub fn get(&self, place: LineColumn) -> Option<usize> {
        self.0.get(place.line.checked_sub(1)?)?.get(place.column).copied()
    }
}
