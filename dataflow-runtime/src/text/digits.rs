//! Reads a decimal number eight digits at a time, with no branch on each digit.

use super::BatchText;

/// The number that 1 to 16 digits spell. Anything else is `None`.
#[inline(always)]
pub(crate) fn read_digits(digits: &[u8], batch_text: BatchText<'_>) -> Option<u64> {
    let word = |part: &[u8]| batch_text.load(part, |bytes| u64::from_le_bytes(*bytes));
    match digits.len() {
        1..=8 => up_to_eight(word(digits), digits.len()),
        9..=16 => {
            let (head, tail) = digits.split_last_chunk()?;
            let low = up_to_eight(u64::from_le_bytes(*tail), 8)?;
            Some(
                up_to_eight(u64::from_le_bytes(*digits.first_chunk()?), head.len())? * 100_000_000
                    + low,
            )
        }
        _ => None,
    }
}

/// The number in the first `count` bytes of `word`.
#[inline(always)]
fn up_to_eight(word: u64, count: usize) -> Option<u64> {
    const EACH: u64 = 0x0101_0101_0101_0101;
    // The shift drops the bytes after the number, and brings in leading zeros.
    let digits = (word ^ (u64::from(b'0') * EACH)) << (64 - 8 * count);
    let is_over_nine = (digits | digits.wrapping_add(6 * EACH)) & (0xF0 * EACH) != 0;
    let pairs = (digits.wrapping_mul(1 + (10 << 8)) >> 8) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs.wrapping_mul(1 + (100 << 16)) >> 16) & 0x0000_FFFF_0000_FFFF;
    (!is_over_nine).then_some(fours.wrapping_mul(1 + (10_000 << 32)) >> 32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_standard_parser() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..100_000 {
            let mut digit =
                |_| if rng.u8(..) < 8 { rng.char('\0'..'\u{900}') } else { rng.digit(10) };
            let text: String = (0..20).map(&mut digit).collect();
            let part = &text[..text.floor_char_boundary(rng.usize(0..20))];
            let expected = part.parse().ok().filter(|_| part.len() <= 16 && !part.starts_with('+'));
            for batch in [&*text, ""] {
                assert_eq!(
                    read_digits(part.as_bytes(), BatchText::new(batch)),
                    expected,
                    "{part:?}"
                );
            }
        }
    }
}
