//! JSON's grammar: passes over the tokens and values of a text, and checks them.
//!
//! `None` means that the text is not JSON, or is nested too deeply to be read here.

use wide::u8x16;

/// So many bytes are compared at once.
pub(super) const AHEAD: usize = 32;

/// It is below serde_json's limit.
const MAX_DEPTH: usize = 100;

#[derive(Clone, Copy)]
pub(super) struct Cursor<'de, 'i> {
    text: &'de str,
    /// Where `bytes` has the text. All other places are also counted in `bytes`.
    text_start: usize,
    /// The text, and up to [`AHEAD`] of the bytes that follow it. A cursor that has strayed into those
    /// is never [at the end](Self::is_at_end).
    pub bytes: &'i [u8],
    /// A bit for each quote, backslash and control character, and then eight bytes without any.
    stops: &'i [u8],
    pub at: usize,
    depth: usize,
}

impl<'de, 'i> Cursor<'de, 'i> {
    #[inline(always)]
    pub fn new(text: &'de str, bytes: &'i [u8], stops: &'i [u8], at: usize) -> Self {
        Self { text, text_start: at, bytes, stops, at, depth: 0 }
    }

    #[inline(always)]
    pub fn text(&self, start: usize, end: usize) -> Option<&'de str> {
        self.text.get(start - self.text_start..end - self.text_start)
    }

    #[inline(always)]
    fn byte(&self, at: usize) -> Option<u8> {
        self.bytes.get(at).copied()
    }

    #[inline(always)]
    pub fn ahead(&self) -> Option<&'i [u8; AHEAD]> {
        self.bytes.get(self.at..)?.first_chunk()
    }

    /// Whether only white space is left.
    #[inline(always)]
    pub fn is_at_end(&self) -> bool {
        self.text
            .as_bytes()
            .get(self.at - self.text_start..)
            .is_some_and(|rest| rest.is_empty() || count_spaces(rest) == rest.len())
    }

    /// Passes any white space, and returns the byte after it.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        let byte = self.byte(self.at)?;
        if byte > b' ' {
            return Some(byte);
        }
        // No loop here, which the compiler would prepare for even where there is no space.
        std::hint::cold_path();
        self.at += match self.byte(self.at + 1) {
            Some(b'!'..) if byte == b' ' => 1,
            _ => count_spaces(&self.bytes[self.at..]),
        };
        self.byte(self.at)
    }

    /// Whether `token` comes next.
    #[inline(always)]
    pub fn sees(&mut self, token: u8) -> bool {
        self.byte(self.at) == Some(token) || self.peek() == Some(token)
    }

    /// Passes `token` if it comes next.
    #[inline(always)]
    pub fn eat(&mut self, token: u8) -> Option<()> {
        self.sees(token).then(|| self.at += 1)
    }

    /// Passes an opening bracket.
    #[inline(always)]
    pub fn open(&mut self, bracket: u8) -> Option<()> {
        self.depth = Some(self.depth + 1).filter(|&depth| depth < MAX_DEPTH)?;
        self.eat(bracket)
    }

    /// Passes a closing bracket.
    #[inline(always)]
    pub fn close(&mut self, bracket: u8) -> Option<()> {
        self.depth -= 1;
        self.eat(bracket)
    }

    /// Whether an item comes before the closing `bracket`. It passes the comma before it.
    #[inline(always)]
    pub fn has_item(&mut self, bracket: u8, is_first: bool) -> bool {
        if is_first { self.peek() != Some(bracket) } else { self.eat(b',').is_some() }
    }

    /// The first stop that is not before `from`.
    #[inline(always)]
    fn stop_from(&self, mut from: usize) -> Option<usize> {
        loop {
            let bits = self.stops.get(from / 8..from / 8 + 8)?.first_chunk()?;
            if let bits @ 1.. = u64::from_le_bytes(*bits) >> (from % 8) {
                return Some(from + bits.trailing_zeros() as usize);
            }
            from = from / 8 * 8 + 64;
        }
    }

    /// If it stands at the quote of a string without escapes, this closes that.
    #[inline(always)]
    pub fn string_end(&self) -> Option<usize> {
        self.stop_from(self.at + 1)
    }

    /// Passes the string at whose quote it stands, and returns its text, unless that has an escape.
    #[inline(always)]
    pub fn plain_string(&mut self) -> Option<&'de str> {
        let (start, end) = (self.at + 1, self.string_end()?);
        let text = (self.byte(end)? == b'"').then(|| self.text(start, end))??;
        self.at = end + 1;
        Some(text)
    }

    /// Passes the string at whose quote it stands. `escape` gets the place of each escape, and the
    /// byte after its backslash.
    #[inline(always)]
    pub fn string(&mut self, mut escape: impl FnMut(usize, u8) -> Option<()>) -> Option<()> {
        let mut from = self.at + 1;
        loop {
            let at = self.stop_from(from)?;
            let byte = self.byte(at)?;
            if byte == b'"' {
                self.at = at + 1;
                return Some(());
            }
            let escaped = self.byte(at + 1).filter(|_| byte == b'\\')?;
            from = at + 2;
            escape(at, escaped)?;
        }
    }

    /// Passes the string at whose quote it stands.
    #[inline(always)]
    pub fn skip_string(&mut self) -> Option<()> {
        let bytes = self.bytes;
        self.string(
            #[inline(always)]
            |at, escaped| {
                (unescaped(escaped).is_some()
                    || escaped == b'u' && is_hex(bytes.get(at + 2..at + 6)?))
                .then_some(())
            },
        )
    }

    /// Passes a sign if it `has_sign`, and one or more digits, and returns those. Their end does not
    /// wait for the sign's test, as it would if the cursor passed that first.
    #[inline(always)]
    fn digits(&mut self, has_sign: bool) -> Option<&'i [u8]> {
        let (rest, sign) = (self.bytes.get(self.at..)?, usize::from(has_sign));
        let length = match rest.first_chunk().map(|it| (digit_mask(it) | sign).trailing_ones()) {
            Some(length @ ..16) => length as usize,
            _ => {
                std::hint::cold_path();
                sign + count_digits(&rest[sign..])
            }
        };
        self.at += length;
        (length > sign).then(|| &rest[sign..length])
    }

    /// Passes the number that starts here. Returns whether it is negative, and its digits if it is
    /// an integer.
    #[inline(always)]
    pub fn number(&mut self) -> Option<(bool, Option<&'i [u8]>)> {
        let is_negative = self.byte(self.at)? == b'-';
        let start = self.at + usize::from(is_negative);
        let whole = self.digits(is_negative)?;
        // The next byte and not the length, on which the compiler would branch first.
        if whole[0] == b'0' && self.byte(start + 1).is_some_and(|next| next.is_ascii_digit()) {
            return None;
        }
        if !matches!(self.byte(self.at), Some(b'.' | b'e' | b'E')) {
            return Some((is_negative, Some(whole)));
        }
        if self.byte(self.at) == Some(b'.') {
            self.at += 1;
            self.digits(false)?;
        }
        if let Some(b'e' | b'E') = self.byte(self.at) {
            self.at += 1;
            self.digits(matches!(self.byte(self.at), Some(b'+' | b'-')))?;
        }
        Some((is_negative, None))
    }

    /// Passes `true`, `false` or `null`, with no branch on which: that is often a matter of chance.
    #[inline(always)]
    pub fn literal(&mut self) -> Option<()> {
        let is_false = self.byte(self.at)? == b'f';
        self.at += 4 + usize::from(is_false);
        let end = u32::from_le_bytes(*self.bytes.get(..self.at)?.last_chunk()?);
        let is = |word: &[u8; 4]| end == u32::from_le_bytes(*word);
        (is_false & is(b"alse") | !is_false & (is(b"true") | is(b"null"))).then_some(())
    }

    /// Passes any value.
    #[inline(always)]
    pub fn skip(&mut self) -> Option<()> {
        let first = if self.byte(self.at)? == b'"' { b'"' } else { self.peek()? };
        if first == b'"' {
            self.skip_string()
        } else if first <= b'9' {
            self.number().map(drop)
        } else if first | 0x20 == b'{' {
            let Self { bytes, stops, at, depth, .. } = *self;
            self.at = match first {
                b'{' => end_of_items::<b'{', b'}'>(bytes, stops, at, depth),
                _ => end_of_items::<b'[', b']'>(bytes, stops, at, depth),
            }?;
            Some(())
        } else {
            self.literal()
        }
    }
}

/// Where the object or array ends that opens `at` this place. It takes the parts of a cursor, since
/// those are passed in registers.
#[inline(never)]
fn end_of_items<const OPENING: u8, const CLOSING: u8>(
    bytes: &[u8],
    stops: &[u8],
    at: usize,
    depth: usize,
) -> Option<usize> {
    let depth = Some(depth + 1).filter(|&depth| depth < MAX_DEPTH)?;
    let mut cursor = Cursor { depth, ..Cursor::new("", bytes, stops, at + 1) };
    if !cursor.has_item(CLOSING, true) {
        return Some(cursor.at + 1);
    }
    loop {
        if OPENING == b'{' {
            cursor.sees(b'"').then_some(())?;
            cursor.skip_string()?;
            cursor.eat(b':')?;
        }
        cursor.skip()?;
        if cursor.byte(cursor.at)? != b',' && cursor.peek()? != b',' {
            return (cursor.byte(cursor.at)? == CLOSING).then_some(cursor.at + 1);
        }
        cursor.at += 1;
    }
}

#[inline(never)]
fn count_spaces(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|byte| matches!(byte, b' ' | b'\n' | b'\r' | b'\t')).count()
}

#[inline(never)]
fn count_digits(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

#[inline(always)]
fn digit_mask(bytes: &[u8; 16]) -> usize {
    let values = u8x16::from_array(*bytes) - u8x16::splat(b'0');
    usize::from(values.min(u8x16::splat(9)).simd_eq(values).to_bitmask() as u16)
}

#[inline(never)]
fn is_hex(digits: &[u8]) -> bool {
    digits.iter().fold(true, |all, it| all & it.is_ascii_hexdigit())
}

/// What a backslash and this byte stand for.
#[inline(always)]
pub(super) fn unescaped(byte: u8) -> Option<char> {
    const MEANINGS: [u8; 256] = {
        let (escapes, meanings) = (b"\"\\/bfnrt", b"\"\\/\x08\x0c\n\r\t");
        let (mut table, mut at) = ([0; 256], 0);
        while at < escapes.len() {
            table[escapes[at] as usize] = meanings[at];
            at += 1;
        }
        table
    };
    Some(MEANINGS[usize::from(byte)]).filter(|&meaning| meaning != 0).map(char::from)
}
