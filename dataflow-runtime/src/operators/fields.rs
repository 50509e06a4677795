//! `fields::<(A, B, …)>(delimiter)`: splits a line into a tuple. It keeps order, time and key.

use std::ops::Range;

use super::Rejects;
use super::convert::not_a;
use crate::BadRecord;
use crate::metrics::Tally;
use crate::text::{Line, Surroundings, boolean, float, integer, positions, read_digits};
use crate::wiring::{Flow, Next, Setup, Stamp, Step, Stream};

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
    ) -> (Split<'b, impl FnMut(T) -> Result<U, BadRecord>>, Stream<U, K>)
    where
        T: Line,
    {
        let (delimiter, batch) = (*delimiter, step.surroundings());
        let split = Split::new(
            step,
            delimiter,
            #[inline(always)]
            move |line: T| {
                U::split(&line, delimiter, batch).map_err(|cause| step.bad_text(line.text(), cause))
            },
        );
        (split, step.yields())
    }
}

#[cold]
fn is_blank(line: Option<&str>, delimiter: u8) -> bool {
    line.is_some_and(|line| line.chars().all(|c| c.is_whitespace() || c == char::from(delimiter)))
}

/// Skips a line that makes no tuple because it has no content.
pub struct Split<'b, F> {
    step: Step<'b>,
    tuples: Tally<'b>,
    delimiter: u8,
    split: F,
}

impl<F> Rejects for Split<'_, F> {
    type Rejected = BadRecord;
}

impl<'b, F> Split<'b, F> {
    #[inline(always)]
    fn new(step: Step<'b>, delimiter: u8, split: F) -> Self {
        Self { step, tuples: step.tally(), delimiter, split }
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
        F: FnMut(T) -> Result<U, BadRecord>,
    {
        match (self.split)(line) {
            Ok(tuple) => {
                self.tuples.add(1);
                next(tuple, stamp)
            }
            Err(bad) if is_blank(bad.text.as_deref(), self.delimiter) => Ok(()),
            Err(bad) => self.step.reject(bad, stamp, errors),
        }
    }
}

#[diagnostic::on_unimplemented(
    message = "`fields` cannot split a `{L}` into `{Self}`",
    label = "expected a tuple of up to 12 numbers, strings, `bool`s or `char`s",
    note = "a `&str` field borrows from its line, so a stream of `String` needs `String` fields"
)]
pub trait Fields<L>: Sized {
    fn split(line: &L, delimiter: u8, batch: Surroundings<'_>) -> Result<Self, String>;
}

pub trait Field<L>: Sized {
    fn read(line: &L, range: Range<usize>, batch: Surroundings<'_>) -> Result<Self, String>;
}

impl<'a, L: Line<Piece = &'a str>> Field<L> for &'a str {
    #[inline(always)]
    fn read(line: &L, range: Range<usize>, _: Surroundings<'_>) -> Result<Self, String> {
        Ok(line.piece(range))
    }
}

/// An empty field is `None`.
impl<L, F: Field<L>> Field<L> for Option<F> {
    #[inline(always)]
    fn read(line: &L, range: Range<usize>, batch: Surroundings<'_>) -> Result<Self, String> {
        if range.is_empty() { Ok(None) } else { F::read(line, range, batch).map(Some) }
    }
}

macro_rules! parsed {
    ($parse:path => $($field:ty),*) => {$(
        impl<L: Line> Field<L> for $field {
            #[inline(always)]
            fn read(line: &L, range: Range<usize>, _: Surroundings<'_>) -> Result<Self, String> {
                $parse(&line.text()[range]).map_err(not_a::<Self>)
            }
        }
    )*};
}

parsed!(str::parse => String, char);
parsed!(integer => i128, u128);
parsed!(float => f32, f64);
parsed!(boolean => bool);

macro_rules! integers {
    ($($field:ty),*) => {$(
        impl<L: Line> Field<L> for $field {
            #[inline(always)]
            fn read(line: &L, range: Range<usize>, batch: Surroundings<'_>) -> Result<Self, String> {
                let bytes = &line.text().as_bytes()[range.clone()];
                let number = read_digits(bytes, batch).and_then(|number| Self::try_from(number).ok());
                // The standard parser takes the rarer forms, such as `-1`, and words the errors.
                // A `match`, because `map_or_else` is not inlined here.
                match number {
                    Some(number) => Ok(number),
                    None => integer(&line.text()[range]).map_err(not_a::<Self>),
                }
            }
        }
    )*};
}

integers!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

/// Where each of `N` fields ends.
#[inline(always)]
fn field_ends<const N: usize>(
    line: &str,
    delimiter: u8,
    batch: Surroundings<'_>,
) -> Result<[usize; N], String> {
    // What is left of a line that ends in CR CR LF, as some exports do.
    let line = line.strip_suffix('\r').unwrap_or(line);
    let mut delimiters = positions(delimiter, line.as_bytes(), batch);
    let mut ends = [line.len(); N];
    for end in &mut ends[..N - 1] {
        *end = delimiters.next().ok_or_else(|| wrong_count(line, delimiter, N))?;
    }
    delimiters.next().map_or(Ok(ends), |_| Err(wrong_count(line, delimiter, N)))
}

#[cold]
fn wrong_count(line: &str, delimiter: u8, expected: usize) -> String {
    let delimiter = char::from(delimiter);
    format!(
        "expected {expected} fields separated by {delimiter:?}, found {}",
        line.split(delimiter).count()
    )
}

#[cold]
fn in_field(number: usize, cause: String) -> String {
    format!("field {number} is {cause}")
}

macro_rules! tuple {
    ($count:literal; $($field:ident)*) => {
        #[diagnostic::do_not_recommend]
        impl<L: Line, $($field: Field<L>),*> Fields<L> for ($($field,)*) {
            #[inline(always)]
            fn split(line: &L, delimiter: u8, batch: Surroundings<'_>) -> Result<Self, String> {
                let ends = field_ends::<$count>(line.text(), delimiter, batch)?;
                let mut read = 0;
                Ok(($({
                    let start = if read == 0 { 0 } else { ends[read - 1] + 1 };
                    read += 1;
                    $field::read(line, start..ends[read - 1], batch).map_err(|cause| in_field(read, cause))?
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
