//! JSON's grammar: passes over the tokens and values of a text, and checks them.
//!
//! `None` means that the text is not JSON, or is nested too deeply to be read here.

use wide::u8x16;

/// So many bytes are compared at once.
pub(super) const AHEAD: usize = 32;

/// It is below serde_json's limit.
const MAX_DEPTH: u8 = 100;

#[derive(Clone, Copy)]
pub(super) struct Cursor<'de, 'i> {
    pub text: &'de str,
    /// The text, and up to [`AHEAD`] of the bytes that follow it. A cursor that has strayed into those
    /// is never [at the end](Self::is_at_end).
    pub bytes: &'i [u8],
    /// Where the text has a quote, a backslash or a control character.
    stops: &'i [u16],
    pub at: usize,
    /// The index of the first stop that is not before `at`.
    pub stop: usize,
    depth: u8,
}

impl<'de, 'i> Cursor<'de, 'i> {
    #[inline(always)]
    pub fn new(text: &'de str, bytes: &'i [u8], stops: &'i [u16]) -> Self {
        Self { text, bytes, stops, at: 0, stop: 0, depth: 0 }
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
            .get(self.at..)
            .is_some_and(|rest| rest.iter().all(|byte| b" \n\r\t".contains(byte)))
    }

    /// Passes any white space, and returns the byte after it.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            let byte = self.byte(self.at)?;
            if byte > b' ' {
                return Some(byte);
            }
            std::hint::cold_path();
            match byte {
                b' ' => {}
                b'\n' | b'\r' | b'\t' => self.stop += 1,
                _ => return Some(byte),
            }
            self.at += 1;
        }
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

    /// Passes the next stop, and returns where it is.
    #[inline(always)]
    fn pass_stop(&mut self) -> Option<usize> {
        self.stop += 1;
        self.stops.get(self.stop - 1).map(|&at| usize::from(at))
    }

    /// The stop after the next: if that opens a string without escapes, this closes it.
    #[inline(always)]
    pub fn string_end(&self) -> Option<usize> {
        self.stops.get(self.stop + 1).map(|&at| usize::from(at))
    }

    /// Passes the string at whose quote it stands, and returns its text, unless that has an escape.
    #[inline(always)]
    pub fn plain_string(&mut self) -> Option<&'de str> {
        let (start, end) = (self.at + 1, self.string_end()?);
        let text = (self.byte(end)? == b'"').then(|| self.text.get(start..end))??;
        (self.at, self.stop) = (end + 1, self.stop + 2);
        Some(text)
    }

    /// Passes the string at whose quote it stands. `escape` gets the place of each escape, and the
    /// byte after its backslash.
    #[inline(always)]
    pub fn string(&mut self, mut escape: impl FnMut(usize, u8) -> Option<()>) -> Option<()> {
        self.stop += 1;
        loop {
            let at = self.pass_stop()?;
            let byte = self.byte(at)?;
            if byte == b'"' {
                self.at = at + 1;
                return Some(());
            }
            let escaped = self.byte(at + 1).filter(|_| byte == b'\\')?;
            self.stop += usize::from((escaped == b'"') | (escaped == b'\\'));
            escape(at, escaped)?;
        }
    }

    #[inline(always)]
    fn skip_string(&mut self) -> Option<()> {
        let bytes = self.bytes;
        self.string(
            #[inline(always)]
            |at, escaped| {
                let is_hex = |digits: &[u8]| {
                    digits.iter().fold(true, |all, it| all & it.is_ascii_hexdigit())
                };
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
                sign + rest[sign..].iter().take_while(|byte| byte.is_ascii_digit()).count()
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
        let first = self.peek()?;
        if first == b'"' {
            self.skip_string()
        } else if first <= b'9' {
            self.number().map(drop)
        } else if first | 0x20 == b'{' {
            // On a copy, so that the callers can keep their cursor in registers.
            let mut copy = *self;
            let skipped = if first == b'{' {
                copy.skip_items::<b'{', b'}'>()
            } else {
                copy.skip_items::<b'[', b']'>()
            };
            (self.at, self.stop) = (copy.at, copy.stop);
            skipped
        } else {
            self.literal()
        }
    }

    #[inline(never)]
    fn skip_items<const OPENING: u8, const CLOSING: u8>(&mut self) -> Option<()> {
        self.open(OPENING)?;
        let mut has_item = self.has_item(CLOSING, true);
        while has_item {
            if OPENING == b'{' {
                self.sees(b'"').then_some(())?;
                self.skip_string()?;
                self.eat(b':')?;
            }
            self.skip()?;
            has_item = self.byte(self.at) != Some(CLOSING) && self.has_item(CLOSING, false);
        }
        self.close(CLOSING)
    }
}

#[inline(always)]
fn digit_mask(bytes: &[u8; 16]) -> usize {
    let values = u8x16::from_array(*bytes) - u8x16::splat(b'0');
    usize::from(values.min(u8x16::splat(9)).simd_eq(values).to_bitmask() as u16)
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
