//! Reads cells for a type that does not say what it wants.
//!
//! serde reads the fields of a flattened struct, like an untagged enum, into a buffer before it
//! knows their types. So `479` must be offered as either a number or text, and only a refusal
//! shows which was wanted. The row is then read again with that column in the other form, and the
//! column keeps that form for later rows.

use std::cell::Cell;

use serde::de::{Expected, Unexpected, Visitor};

use super::cells::{RowCells, is_filled};
use super::error::{Error, Kind};
use crate::text::{boolean, float, integer};

/// A cell as it is offered.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Value {
    None,
    Unit,
    Bool(bool),
    Unsigned(u64),
    Signed(i64),
    /// The bits of an `f64`.
    Float(u64),
    /// The address of the cell.
    Text(usize),
}

impl Value {
    fn text(cell: &str) -> Self {
        Self::Text(cell.as_ptr().addr())
    }

    /// The number or boolean that a field of that type would read.
    fn parsed(cell: &str) -> Option<Self> {
        let negative = || integer(cell).ok().filter(|&number: &i64| number < 0);
        (integer(cell).ok().map(Self::Unsigned))
            .or_else(|| negative().map(Self::Signed))
            .or_else(|| float(cell).ok().map(|number: f64| Self::Float(number.to_bits())))
            .or_else(|| boolean(cell).ok().map(Self::Bool))
    }

    /// A number or boolean only if it is spelled as JSON would, so `0479` and `+49` stay text.
    #[inline]
    fn inferred(cell: &str) -> Option<Self> {
        match cell.strip_prefix('-').unwrap_or(cell).as_bytes() {
            b"true" | b"false" => cell.parse().ok().map(Self::Bool),
            [b'0', b'0'..=b'9', ..] => None,
            digits @ [b'0'..=b'9', ..] if digits.iter().all(u8::is_ascii_digit) => {
                Self::parsed(cell).filter(|number| !matches!(number, Self::Float(_)))
            }
            [b'0'..=b'9', ..] => {
                let number = cell.parse().ok().filter(|number: &f64| number.is_finite());
                number.map(|number| Self::Float(number.to_bits()))
            }
            _ => None,
        }
    }

    /// Another value that the same types refuse.
    fn twin(self) -> Self {
        match self {
            Self::None => Self::Unit,
            Self::Bool(value) => Self::Bool(!value),
            Self::Unsigned(number) => Self::Unsigned(number ^ 1),
            Self::Signed(number) => Self::Signed(number ^ 1),
            Self::Float(bits) => Self::Float(bits ^ 1),
            Self::Unit | Self::Text(_) => self,
        }
    }
}

/// A number with a decimal comma, as Rust spells it. A point may mark thousands, so it makes none.
#[inline(never)]
pub(super) fn with_point(cell: &str) -> String {
    let swapped = |c| match c {
        ',' => '.',
        '.' => ',',
        c => c,
    };
    cell.chars().map(swapped).collect()
}

thread_local! {
    /// The first refusal in this row that the cell's other form could mend. A flattened `Option`
    /// swallows errors and becomes `None`, and serde gives the maker of an error no other state.
    static MENDABLE: Cell<Option<Value>> = const { Cell::new(None) };
}

/// Called whenever a type refuses a value. Returns that value, if a cell can be offered as it.
pub(super) fn note_refusal(found: Unexpected<'_>, expected: &dyn Expected) -> Option<Value> {
    let value = match found {
        Unexpected::Option => Value::None,
        Unexpected::Unit => Value::Unit,
        Unexpected::Bool(value) => Value::Bool(value),
        Unexpected::Unsigned(number) => Value::Unsigned(number),
        Unexpected::Signed(number) => Value::Signed(number),
        Unexpected::Float(number) => Value::Float(number.to_bits()),
        Unexpected::Str(cell) => Value::text(cell),
        _ => return None,
    };
    let is_mendable = match found {
        Unexpected::Str(cell) => Value::parsed(cell).is_some(),
        _ => expected.to_string() == "a string",
    };
    if is_mendable && MENDABLE.get().is_none() {
        MENDABLE.set(Some(value));
    }
    Some(value)
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Filled {
    #[default]
    Inferred,
    Text,
    Parsed,
}

/// How the cells of one column are offered.
#[derive(Clone, Copy, Default, PartialEq)]
struct Form {
    filled: Filled,
    refuses_none: bool,
    /// Whether a cell of only spaces is `None`, because the field takes no such text.
    refuses_spaces: bool,
}

#[derive(Clone, Default)]
pub(super) struct Forms {
    columns: Vec<Form>,
    /// Whether an empty cell is first offered as `None`, for the sake of a flattened `Option`.
    offers_none: bool,
    pub has_decimal_comma: bool,
    /// The column that offers its value's twin, to show whether it is the one that was refused.
    suspect: Option<usize>,
}

impl Forms {
    pub fn new(offers_none: bool, has_decimal_comma: bool) -> Self {
        Self { offers_none, has_decimal_comma, ..Self::default() }
    }

    /// Whether an `Option` reads this cell as `None`.
    #[inline]
    pub fn is_none(&self, column: usize, cell: &str) -> bool {
        let refuses_spaces = || self.columns.get(column).is_some_and(|form| form.refuses_spaces);
        cell.is_empty() || !is_filled(cell) && refuses_spaces()
    }

    #[inline]
    fn value(&self, column: usize, cell: &str) -> Value {
        let form = self.columns.get(column).copied().unwrap_or_default();
        let value = match form.filled {
            _ if self.offers_none && !form.refuses_none && self.is_none(column, cell) => {
                Some(Value::None)
            }
            Filled::Inferred if self.has_decimal_comma => Value::inferred(&with_point(cell)),
            Filled::Parsed if self.has_decimal_comma => Value::parsed(&with_point(cell)),
            Filled::Inferred => Value::inferred(cell),
            Filled::Text => None,
            Filled::Parsed => Value::parsed(cell),
        };
        let value = value.unwrap_or(Value::text(cell));
        if self.suspect == Some(column) { value.twin() } else { value }
    }

    #[inline]
    pub fn offer<'de, V: Visitor<'de>>(
        &self,
        column: usize,
        cell: &'de str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.value(column, cell) {
            Value::None => visitor.visit_none(),
            Value::Unit => visitor.visit_unit(),
            Value::Bool(value) => visitor.visit_bool(value),
            Value::Unsigned(number) => visitor.visit_u64(number),
            Value::Signed(number) => visitor.visit_i64(number),
            Value::Float(bits) => visitor.visit_f64(f64::from_bits(bits)),
            Value::Text(_) => visitor.visit_borrowed_str(cell),
        }
    }

    /// Calls `read` until it refuses nothing, or no other form is left to try.
    #[inline(always)]
    pub fn settle<'r, T>(
        &mut self,
        cells: impl RowCells<'r>,
        read: impl Fn(&Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut outcome = read(self.for_first_try());
        self.mend(cells, read, &mut outcome);
        outcome
    }

    /// The first try of [`Self::settle`], which may take a quicker way than the others.
    #[inline(always)]
    pub fn for_first_try(&self) -> &Self {
        MENDABLE.set(None);
        self
    }

    /// The rest of [`Self::settle`]. It works in place, as moving a new record costs a stall.
    #[inline(always)]
    pub fn mend<'r, T>(
        &mut self,
        cells: impl RowCells<'r>,
        read: impl Fn(&Self) -> Result<T, Error>,
        outcome: &mut Result<T, Error>,
    ) {
        if outcome.is_err() || MENDABLE.get().is_some() {
            self.retry(cells, &{ read }, outcome);
        }
    }

    #[cold]
    #[inline(never)]
    fn retry<'r, T>(
        &mut self,
        cells: impl RowCells<'r>,
        read: &dyn Fn(&Self) -> Result<T, Error>,
        settled: &mut Result<T, Error>,
    ) {
        // The first try may have been by position, whose errors name no column.
        let mut outcome = read(self.for_first_try());
        // An untagged enum may refuse one form in passing, and the other for good.
        let (mut tried, mut last_record) = (Vec::new(), None);
        let outcome = loop {
            let refused = take_refusal(&outcome);
            let column = match refused {
                Some(value) => self.refused_column(value, cells, read),
                None => outcome.as_ref().err().and_then(|error| error.0.column),
            };
            let Some(column) = column else { break outcome };
            self.columns.resize(self.columns.len().max(column + 1), Form::default());
            let mut form = self.columns[column];
            match refused {
                Some(Value::None) => form.refuses_none = true,
                _ if !is_filled(cells.get(column)) => form.refuses_spaces = true,
                Some(Value::Text(_)) => form.filled = Filled::Parsed,
                Some(_) => form.filled = Filled::Text,
                None => {}
            }
            if form == self.columns[column] || tried.contains(&(column, form)) {
                break outcome.map_err(|error| error.in_column(column));
            }
            tried.push((column, form));
            self.columns[column] = form;
            last_record = outcome.ok().or(last_record);
            outcome = read(self);
        };
        *settled = outcome.or_else(|error| last_record.ok_or(error));
    }

    fn refused_column<'r, T>(
        &mut self,
        value: Value,
        cells: impl RowCells<'r>,
        read: &dyn Fn(&Self) -> Result<T, Error>,
    ) -> Option<usize> {
        (0..cells.len()).find(|&column| {
            if self.value(column, cells.get(column)) != value {
                return false;
            }
            self.suspect = Some(column);
            let is_refused =
                matches!(value, Value::Text(_)) || take_refusal(&read(self)) == Some(value.twin());
            self.suspect = None;
            is_refused
        })
    }
}

/// The value whose refusal failed the last reading, or else one that it swallowed.
fn take_refusal<T>(outcome: &Result<T, Error>) -> Option<Value> {
    let swallowed = MENDABLE.take();
    match outcome.as_ref().map_err(|error| error.0.kind) {
        Err(Kind::Refused(value)) => Some(value),
        _ => swallowed,
    }
}
