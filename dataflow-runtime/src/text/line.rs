//! The types of record that steps on text take.

use std::borrow::Cow;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

/// A record that is text.
#[diagnostic::on_unimplemented(
    message = "this step needs a stream of text, but this one holds `{Self}`",
    label = "expected a stream of `&str` or `String`",
    note = "pick the text out first, as in `-> map(|record| record.text)`"
)]
pub trait Line {
    /// A part of it: borrowed from a borrowed line, copied from an owned one.
    type Piece;

    /// The whole text.
    fn text(&self) -> &str;

    /// The part in `range`.
    fn piece(&self, range: Range<usize>) -> Self::Piece;
}

macro_rules! line {
    ($($line:ty),* => $piece:ty) => {$(
        #[diagnostic::do_not_recommend]
        impl<'a> Line for $line {
            type Piece = $piece;

            #[inline(always)]
            fn text(&self) -> &str {
                self
            }

            #[inline(always)]
            fn piece(&self, range: Range<usize>) -> $piece {
                (&self[range]).into()
            }
        }
    )*};
}

line!(&'a str, &'a String, &'a &'a str => &'a str);
line!(String, Cow<'a, str>, Box<str>, Rc<str>, Arc<str> => String);
