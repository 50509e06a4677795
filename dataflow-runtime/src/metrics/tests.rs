//! Several workers' figures and a checkpoint, written as a parallel job writes them.

use std::time::{Duration, Instant};

use super::{Registry, Scope, StepTime};
use crate::graph::{Graph, Role, Timing};

fn graph() -> Graph {
    let mut graph = Graph::default();
    let nodes = [
        (Role::Source, "file"),
        (Role::Step, "timestamps"),
        (Role::Step, "exchange"),
        (Role::Sink, "print"),
    ];
    for (id, (role, kind)) in nodes.into_iter().enumerate() {
        graph.add(role, Vec::from_iter(id.checked_sub(1)), kind, kind, "_".into(), ("job.rs", 1));
    }
    (graph.nodes[1].behavior.timing, graph.nodes[2].behavior.counts) = (Timing::Assigns, true);
    graph
}

#[test]
fn workers_add_up_and_show_their_skew() {
    let registry = Registry::new(4, 2);
    let parts = [(60, 90, 5000), (40, 10, 2000)];
    for (recorder, (read, received, watermark)) in registry.recorders.iter().zip(parts) {
        recorder.counters[0].emitted.add(read);
        recorder.counters[2].emitted.add(received);
        let time = StepTime { watermark, due: None, follows_clock: false, is_idle: false };
        recorder.report().times.insert(1, (time, Instant::now()));
    }

    let metrics = registry.read(&graph(), Scope::Process);
    assert_eq!(metrics.steps[0].records_by_worker, [60, 40]);
    assert_eq!(metrics.steps[3].records_by_worker, [90, 10]);
    assert_eq!(metrics.steps[3].records_in, 100);
    assert_eq!(metrics.steps[1].event_time.as_ref().unwrap().watermark, Some(2000));
    let sample = r#"dataflow_worker_records_total{step="3",kind="print",worker="1"} 10"#;
    assert!(metrics.to_prometheus().lines().any(|line| line == sample));
}

#[test]
fn a_checkpoint_shows_once_there_is_one() {
    let registry = Registry::new(4, 1);
    let metrics = || registry.read(&graph(), Scope::Process);
    assert!(metrics().to_json().ends_with(r#""checkpoint":null}"#));
    assert!(!metrics().to_prometheus().contains("checkpoint"));

    registry.note_checkpoint(1, (4096, 512), Duration::from_millis(25));
    assert!(metrics().to_json().ends_with(r#""bytes":4096,"written":512,"duration":0.025000}}"#));
    assert!(metrics().to_prometheus().contains("\ndataflow_checkpoint_size_bytes 4096\n"));

    (2..=12).for_each(|number| registry.note_checkpoint(number, (1, 1), Duration::ZERO));
    assert!(metrics().checkpoints.iter().map(|it| it.number).eq((3..=12).rev()));
}
