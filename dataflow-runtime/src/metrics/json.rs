//! [`Metrics`] as JSON.

use super::{
    Activity, CheckpointMetrics, EventTime, Failure, InputMetrics, Metrics, StepMetrics,
    WorkerMetrics,
};
use crate::graph::Role;
use crate::text::json::{ToJson, object};

impl Metrics {
    /// The figures as one line of JSON, as the dashboard serves them at `/metrics.json`.
    ///
    /// Fields have the names that they have here. Durations are seconds, event times are
    /// milliseconds, and states and roles are words in snake case.
    pub fn to_json(&self) -> String {
        object(&[
            ("id", &self.id),
            ("name", &self.name),
            ("state", &self.state.word()),
            ("failure", &self.failure),
            ("elapsed", &self.elapsed),
            ("steps", &self.steps),
            ("inputs", &self.inputs),
            ("workers", &self.workers),
            ("checkpoint", &self.checkpoint),
        ])
    }
}

impl ToJson for Failure {
    fn json(&self) -> String {
        object(&[("step", &self.step), ("message", &self.message)])
    }
}

impl ToJson for StepMetrics {
    fn json(&self) -> String {
        object(&[
            ("kind", &self.kind),
            ("text", &self.text),
            ("role", &self.role),
            ("element_type", &self.element_type),
            ("location", &self.location),
            ("flow", &self.flow),
            ("inputs", &self.inputs),
            ("records_in", &self.records_in),
            ("records_out", &self.records_out),
            ("records_by_worker", &self.records_by_worker),
            ("late", &self.late),
            ("bad", &self.bad),
            ("dropped", &self.dropped),
            ("blocked", &self.blocked),
            ("event_time", &self.event_time),
        ])
    }
}

impl ToJson for Role {
    fn json(&self) -> String {
        self.name().json()
    }
}

impl ToJson for EventTime {
    fn json(&self) -> String {
        object(&[
            ("watermark", &self.watermark),
            ("due", &self.due),
            ("held_by", &self.held_by),
            ("behind", &self.behind),
        ])
    }
}

impl ToJson for InputMetrics {
    fn json(&self) -> String {
        object(&[
            ("step", &self.step),
            ("name", &self.name),
            ("state", &self.state.word()),
            ("records", &self.records),
            ("bytes", &self.bytes),
            ("size", &self.size),
            ("clients", &self.clients),
        ])
    }
}

impl ToJson for WorkerMetrics {
    fn json(&self) -> String {
        let (activity, blocked_by) = match self.activity {
            Activity::Waiting => ("waiting", None),
            Activity::Computing => ("computing", None),
            Activity::Blocked(step) => ("blocked", Some(step)),
        };
        object(&[
            ("activity", &activity),
            ("blocked_by", &blocked_by),
            ("waiting", &self.waiting),
            ("computing", &self.computing),
            ("blocked", &self.blocked),
        ])
    }
}

impl ToJson for CheckpointMetrics {
    fn json(&self) -> String {
        object(&[
            ("age", &self.age),
            ("bytes", &self.bytes),
            ("written", &self.written),
            ("duration", &self.duration),
        ])
    }
}
