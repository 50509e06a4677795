//! What a column of a table shows, and the target that it is held to.

use crate::results::Row;

pub struct Column {
    title: &'static str,
    source: Source,
    target: Option<Target>,
    /// The rows that the target is for, or none for all. In the others, the ratio must not be a loss.
    judged: &'static [&'static str],
}

enum Source {
    Figure(&'static str),
    Derived(fn(&Row) -> Option<f64>),
}

#[derive(Clone, Copy)]
enum Target {
    AtLeast(f64),
    AtMost(f64),
}

impl Column {
    pub const fn figure(title: &'static str, key: &'static str) -> Self {
        Self { title, source: Source::Figure(key), target: None, judged: &[] }
    }

    pub const fn derived(title: &'static str, value: fn(&Row) -> Option<f64>) -> Self {
        Self { title, source: Source::Derived(value), target: None, judged: &[] }
    }

    pub const fn at_least(self, bound: f64) -> Self {
        Self { target: Some(Target::AtLeast(bound)), ..self }
    }

    pub const fn at_most(self, bound: f64) -> Self {
        Self { target: Some(Target::AtMost(bound)), ..self }
    }

    pub const fn on(self, judged: &'static [&'static str]) -> Self {
        Self { judged, ..self }
    }

    pub fn heading(&self) -> String {
        match self.target {
            None => self.title.to_owned(),
            Some(Target::AtLeast(bound)) => format!("{} (≥ {bound})", self.title),
            Some(Target::AtMost(bound)) => format!("{} (≤ {bound})", self.title),
        }
    }

    pub fn value(&self, row: &Row) -> Option<f64> {
        match self.source {
            Source::Figure(key) => row.get(key),
            Source::Derived(value) => value(row),
        }
    }

    /// `None` if the value has no target, and is no loss either.
    pub fn is_met(&self, row: &str, value: f64) -> Option<bool> {
        let is_judged = self.judged.is_empty() || self.judged.contains(&row);
        match self.target? {
            Target::AtLeast(bound) if is_judged => Some(value >= bound),
            Target::AtMost(bound) if is_judged => Some(value <= bound),
            Target::AtLeast(_) => (value < 1.0).then_some(false),
            Target::AtMost(_) => (value > 1.0).then_some(false),
        }
    }
}
