//! `fields::<(A, B, …)>(delimiter)`: splits a line into a tuple. It keeps order, time and key.

use std::num::ParseIntError;
use std::ops::Range;
use std::str::FromStr;

use dataflow_core::BadRecord;

use super::convert::not_a;
use crate::metrics::Tally;
use crate::protocol::{Flow, Next, Rejects, Setup, Stamp, Step, Stream};
use crate::text::{BatchText, Line, boolean, float, integer, occurrences, read_digits, without_cr};

/// The delimiter.
pub fn fields(mut setup: Setup<'_>, delimiter: u8) -> u8 {
    if !delimiter.is_ascii() {
        setup.refuse("the delimiter must be an ASCII character");
    }
    delimiter
}

impl<T, K> Stream<T, K> {
    /// Declares `fields`.
    #[inline(always)]
    pub fn fields<'b, U: Fields<T>>(
        self,
        step: Step<'b>,
        delimiter: &mut u8,
    ) -> (Split<'b, impl Fn(&T) -> Option<U>, impl Fn(&T) -> Option<BadRecord>>, Stream<U, K>)
    where
        T: Line,
    {
        let (delimiter, batch) = (*delimiter, step.batch_text());
        let split = Split::new(
            step,
            #[inline(always)]
            move |line: &T| U::split(line, delimiter, batch),
            move |line: &T| bad_line(step, line.text(), delimiter, U::COMPLAINTS),
        );
        (split, step.yields())
    }
}

/// Says why a line makes no tuple, unless that is because it has no content. It reads the line
/// again, so that the loop over good lines carries no errors.
#[cold]
fn bad_line(step: Step<'_>, line: &str, delimiter: u8, fields: &[Complaint]) -> Option<BadRecord> {
    let delimiter = char::from(delimiter);
    line.chars().find(|&c| !c.is_whitespace() && c != delimiter)?;
    let texts = without_cr(line).split(delimiter);
    let (expected, found) = (fields.len(), texts.clone().count());
    let complaint = |((complain, text), number): ((&Complaint, _), usize)| {
        Some(format!("field {number} is {}", complain(text)?))
    };
    let in_field =
        fields.iter().zip(texts).zip(1..).find_map(complaint).filter(|_| expected == found);
    let cause = in_field.unwrap_or_else(|| {
        format!("expected {expected} fields separated by {delimiter:?}, found {found}")
    });
    Some(step.bad_text(line, cause))
}

pub struct Split<'b, F, G> {
    step: Step<'b>,
    tuples: Tally<'b>,
    split: F,
    bad_line: G,
}

impl<F, G> Rejects for Split<'_, F, G> {
    type Rejected = BadRecord;
}

impl<'b, F, G> Split<'b, F, G> {
    #[inline(always)]
    fn new(step: Step<'b>, split: F, bad_line: G) -> Self {
        Self { step, tuples: step.tally(), split, bad_line }
    }

    #[inline(always)]
    pub fn push<T, U, K>(
        &mut self,
        line: T,
        stamp: Stamp<'_, K>,
        next: &mut impl Next<U, K>,
        errors: &mut impl Next<BadRecord>,
    ) -> Flow
    where
        F: Fn(&T) -> Option<U>,
        G: Fn(&T) -> Option<BadRecord>,
    {
        match (self.split)(&line) {
            Some(tuple) => {
                self.tuples.add(1);
                next(tuple, stamp)
            }
            None => {
                std::hint::cold_path();
                let Some(bad) = (self.bad_line)(&line) else { return Ok(()) };
                self.step.reject(bad, stamp, errors)
            }
        }
    }
}

/// What is wrong with the text of a field, if anything is.
type Complaint = fn(&str) -> Option<String>;

#[diagnostic::on_unimplemented(
    message = "`fields` cannot split a `{L}` into `{Self}`",
    label = "expected a tuple of up to 12 numbers, strings, `bool`s or `char`s",
    note = "a `&str` field borrows from its line, so a stream of `String` needs `String` fields"
)]
pub trait Fields<L>: Sized {
    /// One for each field.
    const COMPLAINTS: &[Complaint];

    fn split(line: &L, delimiter: u8, batch: BatchText<'_>) -> Option<Self>;
}

pub trait Field<L>: Sized {
    const COMPLAINT: Complaint = |_| None;
    /// Whether it takes white space around its text.
    const TRIMS: bool = false;

    fn read(line: &L, range: Range<usize>, batch: BatchText<'_>) -> Option<Self>;
}

impl<'a, L: Line<Piece = &'a str>> Field<L> for &'a str {
    #[inline(always)]
    fn read(line: &L, range: Range<usize>, _: BatchText<'_>) -> Option<Self> {
        Some(line.piece(range))
    }
}

/// An empty field is `None`.
impl<L, F: Field<L>> Field<L> for Option<F> {
    const COMPLAINT: Complaint = |text| F::COMPLAINT(text).filter(|_| !text.is_empty());

    #[inline(always)]
    fn read(line: &L, range: Range<usize>, batch: BatchText<'_>) -> Option<Self> {
        if range.is_empty() { Some(None) } else { F::read(line, range, batch).map(Some) }
    }
}

macro_rules! parsed {
    ($parse:path => $($field:ty),*) => {$(
        impl<L: Line> Field<L> for $field {
            const COMPLAINT: Complaint =
                |text| $parse(text).map(|_: Self| ()).err().map(not_a::<Self>);

            #[inline(always)]
            fn read(line: &L, range: Range<usize>, _: BatchText<'_>) -> Option<Self> {
                $parse(&line.text()[range]).ok()
            }
        }
    )*};
}

parsed!(str::parse => String, char);
parsed!(integer => i128, u128);
parsed!(float => f32, f64);
parsed!(boolean => bool);

#[inline(never)]
fn rare_integer<N: FromStr<Err = ParseIntError>>(text: &str) -> Option<N> {
    integer(text).ok()
}

macro_rules! integers {
    ($($field:ty),*) => {$(
        impl<L: Line> Field<L> for $field {
            const COMPLAINT: Complaint = |text| integer::<Self>(text).err().map(not_a::<Self>);
            const TRIMS: bool = true;

            #[inline(always)]
            fn read(line: &L, range: Range<usize>, batch: BatchText<'_>) -> Option<Self> {
                let bytes = &line.text().as_bytes()[range.clone()];
                let number = read_digits(bytes, batch).and_then(|number| Self::try_from(number).ok());
                // The standard parser takes the rarer forms, such as `-1`.
                // A `match`, because `or_else` is not inlined here.
                match number {
                    Some(number) => Some(number),
                    None => rare_integer(&line.text()[range]),
                }
            }
        }
    )*};
}

integers!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

/// Where each of `N` fields ends, if the line has so many.
#[inline(always)]
fn field_ends<const N: usize>(
    line: &str,
    delimiter: u8,
    batch: BatchText<'_>,
) -> Option<[usize; N]> {
    let mut delimiters = occurrences(delimiter, line.as_bytes(), batch);
    let mut ends = [line.len(); N];
    for end in &mut ends[..N - 1] {
        *end = delimiters.next()?;
    }
    delimiters.next().is_none().then_some(ends)
}

macro_rules! tuple {
    ($count:literal; $($field:ident)*) => {
        #[diagnostic::do_not_recommend]
        impl<L: Line, $($field: Field<L>),*> Fields<L> for ($($field,)*) {
            const COMPLAINTS: &[Complaint] = &[$($field::COMPLAINT),*];

            #[inline(always)]
            fn split(line: &L, delimiter: u8, batch: BatchText<'_>) -> Option<Self> {
                let mut ends = field_ends::<$count>(line.text(), delimiter, batch)?;
                // A line that ends in CR CR LF, as some exports do, has one CR left.
                if ![$($field::TRIMS),*][$count - 1] && delimiter != b'\r' {
                    ends[$count - 1] = without_cr(line.text()).len();
                }
                let mut read = 0;
                Some(($({
                    let start = if read == 0 { 0 } else { ends[read - 1] + 1 };
                    read += 1;
                    $field::read(line, start..ends[read - 1], batch)?
                },)*))
            }
        }
    };
}

tuple!(1; F0);
tuple!(2; F0 F1);
tuple!(3; F0 F1 F2);
tuple!(4; F0 F1 F2 F3);
tuple!(5; F0 F1 F2 F3 F4);
tuple!(6; F0 F1 F2 F3 F4 F5);
tuple!(7; F0 F1 F2 F3 F4 F5 F6);
tuple!(8; F0 F1 F2 F3 F4 F5 F6 F7);
tuple!(9; F0 F1 F2 F3 F4 F5 F6 F7 F8);
tuple!(10; F0 F1 F2 F3 F4 F5 F6 F7 F8 F9);
tuple!(11; F0 F1 F2 F3 F4 F5 F6 F7 F8 F9 F10);
tuple!(12; F0 F1 F2 F3 F4 F5 F6 F7 F8 F9 F10 F11);
