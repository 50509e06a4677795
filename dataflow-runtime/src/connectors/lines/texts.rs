//! A batch of records that may span lines.

use dataflow_core::{BadRecord, Batch, Collector, Location, Severity, Stop};

#[derive(Default)]
pub struct Texts {
    /// Each record, with a line break after it.
    text: String,
    entries: Vec<Entry>,
}

enum Entry {
    /// The line of its file on which it starts, and where it ends in the text.
    Record {
        line: u64,
        end: usize,
    },
    Bad(Box<BadRecord>, Severity),
}

impl Texts {
    pub(in crate::connectors) fn push(&mut self, line: u64, record: &str) {
        self.entries.push(Entry::Record { line, end: self.text.len() + record.len() });
        self.text.extend([record, "\n"]);
    }

    pub(in crate::connectors) fn reject(&mut self, bad: BadRecord, severity: Severity) {
        self.entries.push(Entry::Bad(Box::new(bad), severity));
    }

    /// As [`Batch::feed`], with what `convert` makes of each record's line and text.
    #[inline(always)]
    pub(in crate::connectors) fn feed_as<'b, T>(
        &'b self,
        collector: &mut impl Collector<T>,
        mut convert: impl FnMut(u64, &'b str) -> Result<T, BadRecord>,
    ) -> Result<(), Stop> {
        let mut start = 0;
        for entry in &self.entries {
            let record = match entry {
                &Entry::Record { line, end } => {
                    collector.locate(Location::Line(line, start));
                    let text = &self.text[std::mem::replace(&mut start, end + 1)..end];
                    convert(line, text).map_err(|bad| (bad, Severity::Error))
                }
                Entry::Bad(bad, severity) => Err(((**bad).clone(), *severity)),
            };
            match record {
                Ok(record) => collector.collect(record)?,
                Err((bad, severity)) => collector.reject(bad, severity)?,
            }
        }
        Ok(())
    }
}

impl Batch for Texts {
    type Record<'b> = &'b str;

    fn clear(&mut self) {
        self.text.clear();
        self.entries.clear();
    }

    fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline(always)]
    fn feed<'b>(&'b self, collector: &mut impl Collector<&'b str>) -> Result<(), Stop> {
        self.feed_as(collector, |_, text| Ok(text))
    }

    fn text(&self) -> &str {
        &self.text
    }
}
