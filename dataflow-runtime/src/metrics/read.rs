//! Adds the workers' readings up to [`Metrics`].

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::cluster::Gathered;
use super::event_time::Skews;
use super::inputs::Inputs;
use super::reading::{Reading, StepReading};
use super::{
    Activity, CheckpointMetrics, Failure, JobState, Metrics, Registry, Scope, StepMetrics,
    WorkerMetrics,
};
use crate::graph::{Graph, Role};
use crate::sys::lock;

impl Registry {
    pub fn read(&self, graph: &Graph, scope: Scope) -> Metrics {
        let (state, now) = self.ended.get().copied().unwrap_or((JobState::Running, Instant::now()));
        let Gathered { own, in_each, readings, processes } = self.gather(graph, scope, now);
        let report = self.recorders[0].report().clone();
        let skews = Skews::new(graph, &report);
        let inputs = Inputs {
            report: &report,
            times: skews.of_inputs(),
            earlier: self.earlier_records.get().map_or(&[], Vec::as_slice),
            // A worker that is held up has not looked, so it does not know that an input is silent.
            looked: if readings[0].activity == Activity::Waiting { Some(now) } else { report.at },
            has_ended: state != JobState::Running,
        };
        let checkpoints = Vec::from_iter(
            lock(&self.checkpoints)
                .iter()
                .map(|&(it, at)| CheckpointMetrics { age: now - at, ..it }),
        );
        let workers = readings.iter().zip(own * in_each..).map(|(reading, number)| WorkerMetrics {
            number,
            process: number / in_each,
            activity: reading.activity,
            waiting: reading.waiting,
            computing: reading.computing,
            blocked: reading.steps.iter().map(|step| step.blocked).sum(),
        });
        let unexplained = || Failure { step: None, message: "the job failed".to_owned() };
        let failure = (state == JobState::Failed)
            .then(|| self.failure.get().cloned().unwrap_or_else(unexplained));
        Metrics {
            id: self.id.clone(),
            name: graph.name.clone(),
            state,
            is_resumed: self.earlier_records.get().is_some(),
            is_suspended: state == JobState::Finished && self.is_suspended.load(Relaxed),
            failure,
            elapsed: now - self.started,
            steps: self.steps(graph, &readings, &skews),
            flows: graph.flows.clone(),
            inputs: inputs.read(),
            workers: workers.collect(),
            processes,
            checkpoint: checkpoints.first().copied(),
            checkpoints,
        }
    }

    fn steps(&self, graph: &Graph, readings: &[Reading], skews: &Skews<'_>) -> Vec<StepMetrics> {
        let (failed, sizes) = (self.failed_step(), lock(&self.state_sizes).clone());
        let steps = graph.nodes.iter().map(|node| {
            let parts = readings.iter().map(|reading| reading.steps[node.id]);
            let total =
                |of: fn(StepReading) -> u64| parts.clone().map(of).fold(0, u64::saturating_add);
            let (late, bad) = (total(|part| part.late), total(|part| part.bad));
            let handled = |part: StepReading| match node.role {
                Role::Source => part.records_out,
                _ => part.records_in,
            };
            // The bad record that fails a job is in its error.
            let lost = late + if failed == Some(node.id) { bad.saturating_sub(1) } else { bad };
            StepMetrics {
                kind: node.kind,
                text: node.redacted.clone(),
                role: node.role,
                element_type: node.element_type.clone(),
                location: node.location(),
                flow: node.flow.map(|call| graph.flows[call].name),
                flow_call: node.flow,
                inputs: node.inputs.clone(),
                records_in: total(|part| part.records_in),
                records_out: total(|part| part.records_out),
                records_by_worker: parts.clone().map(handled).collect(),
                late,
                bad,
                dropped: if graph.has_side_output(node.id) { 0 } else { lost },
                blocked: parts.clone().map(|part| part.blocked).sum(),
                event_time: skews.of_step(node.id, readings),
                state: sizes.get(&node.id).copied(),
            }
        });
        steps.collect()
    }
}
