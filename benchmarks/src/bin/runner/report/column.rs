//! What a column of a table shows, and the target that it is held to.

use crate::results::Row;

pub struct Column {
    title: &'static str,
    source: Source,
    target: Option<Target>,
    /// The rows that the target is for, or none for all.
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

    /// `None` if the row has no target, or no figure.
    pub fn is_met(&self, row: &Row) -> Option<bool> {
        let is_judged = self.judged.is_empty() || self.judged.contains(&row.name.as_str());
        Some(match self.target.filter(|_| is_judged)? {
            Target::AtLeast(bound) => self.value(row)? >= bound,
            Target::AtMost(bound) => self.value(row)? <= bound,
        })
    }
}
