//! Finds where the values of a JSON file start and end, without parsing them.

use std::ops::Range;

use memchr::memchr3;

/// A value, or text that stands where one should.
pub(super) struct Value {
    pub range: Range<usize>,
    pub line: u64,
}

#[derive(Default)]
pub(super) struct Scanner {
    /// Whether the records are arrays, so that only an array of arrays holds several.
    pub wants_arrays: bool,
    /// How far the text has been scanned, and how many line breaks came before.
    pub at: usize,
    pub line_breaks: u64,
    /// Where the value that has begun starts, and on which line.
    pub open: Option<(usize, u64)>,
    /// Whether it is within an array whose elements are the records.
    pub in_array: bool,
    depth: u32,
    /// A bit for each level, the innermost lowest: whether it is an array.
    arrays: u128,
    in_string: bool,
    is_escaped: bool,
    /// The last byte outside strings that is not white space.
    last: u8,
    at_line_start: bool,
    /// Whether the last value had one line.
    is_line_by_line: bool,
}

impl Scanner {
    /// The next value that ends within `text`.
    pub fn next(&mut self, text: &[u8]) -> Option<Value> {
        loop {
            if self.in_string && !self.is_escaped {
                let rest = &text[self.at..];
                self.at += memchr3(b'"', b'\\', b'\n', rest).unwrap_or(rest.len());
            }
            let (&byte, at) = (text.get(self.at)?, self.at);
            if self.ends_before(byte) {
                return self.close(at);
            }
            self.at += 1;
            self.line_breaks += u64::from(byte == b'\n');
            self.at_line_start = byte == b'\n';
            if self.in_string {
                let is_escaped = std::mem::take(&mut self.is_escaped);
                self.is_escaped = byte == b'\\' && !is_escaped;
                self.in_string = byte != b'\n' && (byte != b'"' || is_escaped);
                if !self.in_string && self.depth == 0 {
                    return self.close(self.at);
                }
            } else if !byte.is_ascii_whitespace() && self.take(byte, at) {
                return self.close(self.at);
            }
        }
    }

    /// Whether the open value ends without a closing sign: a number, or what was torn.
    #[inline]
    fn ends_before(&self, byte: u8) -> bool {
        let Some((_, line)) = self.open else { return false };
        match byte {
            b'\n' if self.in_string => !self.in_array && line == self.line_breaks + 1,
            _ if self.in_string => false,
            _ if self.depth == 0 => byte == b'\n' || self.in_array && matches!(byte, b',' | b']'),
            // An object at the start of a line is the next record, unless the open one expects it.
            b'{' if self.at_line_start && !self.in_array => match self.last {
                b'[' | b',' if self.arrays & 1 == 1 => self.is_line_by_line,
                b':' => self.is_line_by_line,
                _ => true,
            },
            _ => false,
        }
    }

    /// Takes a byte outside strings. Returns whether it ends a value.
    #[inline]
    fn take(&mut self, byte: u8, at: usize) -> bool {
        let last = std::mem::replace(&mut self.last, byte);
        if self.open.is_none() {
            match byte {
                b'[' if !self.in_array && !self.wants_arrays => self.in_array = true,
                b']' if self.in_array => self.in_array = false,
                b',' if self.in_array => {}
                // A truncation leaves zeros, and JSON text sequences have a separator.
                0 | 0x1e => {}
                _ => self.open = Some((at, self.line_breaks + 1)),
            }
            if self.open.is_none() {
                return false;
            }
        } else if self.depth == 0 {
            return false;
        } else if (self.depth, last, byte) == (1, b'[', b'[') && self.wants_arrays && !self.in_array
        {
            (self.in_array, self.open) = (true, Some((at, self.line_breaks + 1)));
            return false;
        }
        match byte {
            b'"' => self.in_string = true,
            b'{' | b'[' => {
                (self.depth, self.arrays) =
                    (self.depth.saturating_add(1), self.arrays << 1 | u128::from(byte == b'['));
            }
            b'}' | b']' if self.depth > 0 => {
                (self.depth, self.arrays) = (self.depth - 1, self.arrays >> 1);
                return self.depth == 0;
            }
            _ => {}
        }
        false
    }

    /// Ends the open value, if there is one.
    pub fn close(&mut self, end: usize) -> Option<Value> {
        let (start, line) = self.open.take()?;
        self.is_line_by_line = self.line_breaks + 1 - line <= u64::from(self.at_line_start);
        (self.depth, self.in_string, self.is_escaped) = (0, false, false);
        Some(Value { range: start..end, line })
    }
}
