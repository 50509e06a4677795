//! [`Metrics`] as JSON.

use super::{
    Activity, CheckpointMetrics, EventTime, Failure, InputMetrics, InputTime, Metrics,
    ProcessMetrics, StateSize, StepMetrics, WorkerMetrics,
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
            ("is_resumed", &self.is_resumed),
            ("is_suspended", &self.is_suspended),
            ("failure", &self.failure),
            ("elapsed", &self.elapsed),
            ("steps", &self.steps),
            ("flows", &self.flows),
            ("inputs", &self.inputs),
            ("workers", &self.workers),
            ("processes", &self.processes),
            ("checkpoints", &self.checkpoints),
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
            ("flow_call", &self.flow_call),
            ("inputs", &self.inputs),
            ("records_in", &self.records_in),
            ("records_out", &self.records_out),
            ("records_by_worker", &self.records_by_worker),
            ("late", &self.late),
            ("bad", &self.bad),
            ("dropped", &self.dropped),
            ("blocked", &self.blocked),
            ("event_time", &self.event_time),
            ("state", &self.state),
        ])
    }
}

impl ToJson for StateSize {
    fn json(&self) -> String {
        object(&[("entries", &self.entries), ("bytes", &self.bytes)])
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
            ("held_by_input", &self.held_by_input),
            ("behind", &self.behind),
            ("follows_clock", &self.follows_clock),
            ("is_idle", &self.is_idle),
        ])
    }
}

impl ToJson for InputTime {
    fn json(&self) -> String {
        object(&[("watermark", &self.watermark), ("lag", &self.lag), ("is_idle", &self.is_idle)])
    }
}

impl ToJson for InputMetrics {
    fn json(&self) -> String {
        object(&[
            ("step", &self.step),
            ("name", &self.name),
            ("state", &self.state.word()),
            ("records", &self.records),
            ("earlier_records", &self.earlier_records),
            ("bytes", &self.bytes),
            ("size", &self.size),
            ("clients", &self.clients),
            ("event_time", &self.event_time),
            ("open_splits", &self.open_splits),
            ("splits", &self.splits),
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
            ("number", &self.number),
            ("process", &self.process),
            ("activity", &activity),
            ("blocked_by", &blocked_by),
            ("waiting", &self.waiting),
            ("computing", &self.computing),
            ("blocked", &self.blocked),
        ])
    }
}

impl ToJson for ProcessMetrics {
    fn json(&self) -> String {
        object(&[("address", &self.address), ("age", &self.age)])
    }
}

impl ToJson for CheckpointMetrics {
    fn json(&self) -> String {
        object(&[
            ("number", &self.number),
            ("age", &self.age),
            ("bytes", &self.bytes),
            ("written", &self.written),
            ("duration", &self.duration),
        ])
    }
}
