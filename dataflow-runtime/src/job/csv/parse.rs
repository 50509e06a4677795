//! `parse_csv::<T>`: reads each record of a stream of text as a CSV row. It keeps order, time and key.
//!
//! It is here, and not among the operators, since it shares its parser with the source `csv`.

use std::any::Any;
use std::collections::BTreeMap;
use std::marker::PhantomData;

use dataflow_core::{BadRecord, Severity};
use serde::de::DeserializeOwned;

use crate::connectors::csv::{Options, RowParser};
use crate::metrics::Tally;
use crate::protocol::{Flow, InputKind, Next, Numbering, Rejects, Setup, Stamp, Step, Stream};
use crate::state::{Format1, Outcome, Persist, StateVisitor};
use crate::text::Line;

/// The state of `parse_csv`.
pub fn parse_csv(_: Setup<'_>) -> Headers {
    Headers { options: Options::default(), by_origin: BTreeMap::new() }
}

pub struct Headers {
    options: Options,
    by_origin: BTreeMap<usize, Header>,
}

/// What the first row of an origin has shown.
struct Header {
    first_row: String,
    /// The input that had the origin then. `None` for that of a checkpoint, or of a window.
    input: Option<InputKind>,
    /// Whether the last record was on the first line of its input.
    is_on_line_one: bool,
    /// A `RowParser`, made from `first_row` when it is needed.
    parser: Option<Box<dyn Any + Send>>,
}

impl Headers {
    /// As for `csv`.
    pub fn delimiter(mut self, delimiter: u8) -> Self {
        self.options.delimiter = Some(delimiter);
        self
    }

    /// As for `csv`.
    pub fn header(mut self, has_header: bool) -> Self {
        self.options.has_header = Some(has_header);
        self
    }

    /// As for `csv`.
    pub fn quotes(mut self, has_quotes: bool) -> Self {
        self.options.has_quotes = has_quotes;
        self
    }

    /// As for `csv`.
    pub fn decimal(mut self, mark: u8) -> Self {
        self.options.decimal = mark;
        self
    }
}

#[diagnostic::on_unimplemented(
    message = "`parse_csv` cannot read `{Self}` from a row",
    label = "expected a type that implements `serde::Deserialize` and owns its fields",
    note = "add `#[derive(serde::Deserialize)]`, and use `String` for text"
)]
pub trait FromRow: DeserializeOwned + 'static {}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + 'static> FromRow for T {}

impl<T, K> Stream<T, K> {
    /// Declares `parse_csv`.
    pub fn parse_csv<'b, U: FromRow>(
        self,
        step: Step<'b>,
        headers: &'b mut Headers,
    ) -> (ParseCsv<'b, U>, Stream<U, K>)
    where
        T: Line,
    {
        step.sees_order();
        (ParseCsv { step, headers, parsed: step.tally(), records: PhantomData }, step.yields())
    }
}

pub struct ParseCsv<'b, U> {
    step: Step<'b>,
    headers: &'b mut Headers,
    parsed: Tally<'b>,
    records: PhantomData<U>,
}

impl<U> Rejects for ParseCsv<'_, U> {
    type Rejected = BadRecord;
}

impl<U: FromRow> ParseCsv<'_, U> {
    pub fn push<T: Line, K>(
        &mut self,
        line: T,
        stamp: Stamp<'_, K>,
        next: &mut impl Next<U, K>,
        errors: &mut impl Next<BadRecord>,
    ) -> Flow {
        let step = self.step;
        match step.call(|| self.parse(line.text(), stamp.origin)) {
            Ok(None) => Ok(()),
            Ok(Some(record)) => {
                self.parsed.add(1);
                next(record, stamp)
            }
            Err((fault, severity)) => {
                let mut bad = step.call.bad_record(fault.cause);
                bad.text = fault.text;
                // One client must not fail a job that `errors` is to shield.
                let is_client = self.input_of(stamp.origin).is_some_and(|kind| !kind.lasts());
                match severity {
                    Severity::Fatal if !is_client => {
                        Err(step.task().fail_over(step.id, "bad input", bad, None))
                    }
                    _ => step.reject(bad, stamp, errors),
                }
            }
        }
    }

    pub fn advance<N, E>(&mut self, _next: &mut N, _errors: &mut E) -> Flow {
        Ok(())
    }

    fn input_of(&self, origin: usize) -> Option<InputKind> {
        let task = self.step.task();
        Some(task.inputs().get(task.input_of_origin(origin)?)?.kind)
    }

    fn parse(&mut self, text: &str, origin: usize) -> Result<Option<U>, (BadRecord, Severity)> {
        let (input, place) = (self.input_of(origin), self.step.call.provenance());
        let is_on_line_one =
            place.is_some_and(|it| it.numbering == Numbering::Line && it.number == 1);
        let Headers { options, by_origin } = self.headers;
        // Another client, or the next file of a log, has a header of its own.
        let goes_on = |header: &&mut Header| {
            header.input.is_none_or(|then| Some(then) == input)
                && (header.is_on_line_one || !is_on_line_one)
        };
        let Some(header) = by_origin.get_mut(&origin).filter(goes_on) else {
            by_origin.remove(&origin);
            let Some((mut parser, is_header)) = RowParser::<U>::new(*options, text)? else {
                return Ok(None);
            };
            let record = if is_header { Ok(None) } else { parser.parse(text) };
            let parser = Some(Box::new(parser) as _);
            by_origin.insert(
                origin,
                Header { first_row: text.to_owned(), input, is_on_line_one, parser },
            );
            return record;
        };
        header.is_on_line_one = is_on_line_one;
        if header.parser.is_none() {
            let parser = RowParser::<U>::new(*options, &header.first_row)?;
            header.parser = parser.map(|(parser, _)| Box::new(parser) as _);
        }
        let parser = header.parser.as_mut().and_then(|it| it.downcast_mut::<RowParser<U>>());
        parser.expect("the first row has content").parse(text)
    }
}

impl Persist for Headers {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        let (origins, mut restored) = (visitor.origins(), Vec::new());
        let lasting = self.by_origin.iter().filter(|(_, it)| it.input.is_none_or(InputKind::lasts));
        let rows = lasting.map(|(&origin, it)| (origins.number_of(origin), it.first_row.clone()));
        visitor.values(|| Vec::from_iter(rows), |saved| restored.extend(saved))?;
        for (number, first_row) in restored {
            let header = Header { first_row, input: None, is_on_line_one: false, parser: None };
            self.by_origin.extend(origins.origin_of(number).map(|origin| (origin, header)));
        }
        Ok(())
    }

    /// The step is younger than that format.
    fn read_format_1(&mut self, _: &mut Format1<'_>) -> Outcome {
        Ok(())
    }
}
