//! What a step's state is made with, before any record flows.

use std::fmt::Display;
use std::time::Duration;

use dataflow_core::{Error, ErrorKind};

use super::Needles;
use crate::graph::{Behavior, Graph, Timing};

/// The part of a job in the making that its steps fill in.
#[derive(Default)]
pub(crate) struct Draft {
    pub graph: Graph,
    pub needles: Needles,
    /// The first argument that was refused.
    pub refusal: Option<Error>,
}

/// Lets a step tell the runtime what it needs, and refuse its arguments.
pub struct Setup<'p> {
    pub(crate) draft: &'p mut Draft,
    pub(crate) node: usize,
}

impl Setup<'_> {
    /// Makes the job fail with `cause` before it opens anything, unless this step is left out.
    pub(crate) fn refuse(&mut self, cause: impl Display) {
        if self.behavior().is_left_out {
            return;
        }
        let error = self.draft.graph.nodes[self.node].blame(Error::new(ErrorKind::Config, cause));
        self.draft.refusal.get_or_insert(error);
    }

    /// `duration` in milliseconds, which are the unit of event time.
    pub(crate) fn millis(&mut self, what: &str, duration: Duration) -> i64 {
        if !duration.subsec_nanos().is_multiple_of(1_000_000) {
            self.refuse(format_args!("{what} must be whole milliseconds, but is {duration:?}"));
        }
        self.behavior().sizes.insert(format!("{what} {duration:?}"));
        i64::try_from(duration.as_millis()).unwrap_or(i64::MAX)
    }

    /// As [`Self::millis`], for a duration that cannot be zero.
    pub(crate) fn positive_millis(&mut self, what: &str, duration: Duration) -> i64 {
        if duration.is_zero() {
            self.refuse(format_args!("{what} must be at least 1ms, but is 0"));
        }
        self.millis(what, duration).max(1)
    }

    /// `count`, which cannot be zero.
    pub(crate) fn positive(&mut self, what: &str, count: usize) -> usize {
        if count == 0 {
            self.refuse(format_args!("{what} must be at least 1, but is 0"));
        }
        self.behavior().sizes.insert(format!("{what} {count}"));
        count.max(1)
    }

    /// Refuses windows of which one record would fall in too many.
    pub(crate) fn limit_overlap(&mut self, windows: u64) {
        const LIMIT: u64 = 1_000_000;
        if windows > LIMIT {
            self.refuse(format_args!(
                "each record would fall in {windows} windows; the limit is {LIMIT}"
            ));
        }
    }

    pub(crate) fn behavior(&mut self) -> &mut Behavior {
        &mut self.draft.graph.nodes[self.node].behavior
    }

    pub(crate) fn timing(&mut self, timing: Timing) {
        self.behavior().timing = timing;
    }

    /// Says that this step drops every line in which `finder` finds nothing.
    pub(crate) fn requires_needle(&mut self, finder: &memchr::memmem::Finder<'static>) {
        self.draft.needles.add(self.node, finder);
    }
}
