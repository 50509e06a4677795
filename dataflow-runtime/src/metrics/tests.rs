//! Several workers' sheets and a checkpoint, written as a parallel job writes them.

use std::time::{Duration, Instant};

use super::{InputReport, Spread, TimeReport, Volume};
use crate::engine::Control;
use crate::wiring::{GO_ON, Plan};
use crate::{Graph, InputState};

fn graph() -> Graph {
    let mut plan = Plan::new("job.rs");
    let source = plan.source("file", "file(path)", 1);
    let timed = plan.step(source, "timestamps", "timestamps(time)", 2);
    let exchange = plan.step(timed, "exchange", "exchange", 3);
    plan.sink(exchange, "print", "print", 4);
    let mut graph = plan.job((), |_, _| GO_ON, |()| ()).graph();
    graph.nodes[2].counts = true;
    graph
}

#[test]
fn workers_add_up_and_show_their_skew() {
    let control = Control::new(graph(), Default::default(), 2, None);
    let parts = [(60, 90, InputState::Ended, 5000), (40, 10, InputState::Reading, 2000)];
    for (sheet, (read, received, state, watermark)) in control.ledger.sheets.iter().zip(parts) {
        sheet.counters[0].emitted.add(read);
        sheet.counters[2].emitted.add(received);
        let volume = Volume { records: read, bytes: Some(2 * read), size: Some(300) };
        let input = InputReport { state, volume, ..InputReport::new(0, 0, "log", Instant::now()) };
        sheet.report().inputs.push(input);
        let spread = Some(Spread::of(format!("at {watermark}").into(), watermark));
        sheet.report().times.push(TimeReport { node: 1, watermark, due: None, spread });
    }

    let metrics = control.metrics();
    assert_eq!(metrics.steps[0].records_by_worker, [60, 40]);
    assert_eq!(metrics.steps[3].records_by_worker, [90, 10]);
    assert_eq!(metrics.steps[3].records_in, 100);
    let [input] = &metrics.inputs[..] else { panic!("{:?}", metrics.inputs) };
    assert_eq!((input.records, input.bytes, input.size), (100, Some(200), Some(300)));
    assert_eq!(input.state, InputState::Reading);
    let time = metrics.steps[1].event_time.clone().unwrap();
    assert_eq!((time.watermark, time.held_by.as_deref()), (Some(2000), Some("at 2000")));
    assert_eq!(time.behind, Some(Duration::from_secs(3)));
    let sample = r#"dataflow_worker_records_total{step="3",kind="print",worker="1"} 10"#;
    assert!(metrics.to_prometheus().lines().any(|line| line == sample));
}

#[test]
fn a_checkpoint_shows_once_there_is_one() {
    let control = Control::new(graph(), Default::default(), 1, None);
    assert!(control.metrics().to_json().ends_with(r#""checkpoint":null}"#));
    assert!(!control.metrics().to_prometheus().contains("checkpoint"));

    control.checkpointed(4096, Duration::from_millis(25));
    assert!(control.metrics().to_json().ends_with(r#""bytes":4096,"duration":0.025000}}"#));
    assert!(control.metrics().to_prometheus().contains("\ndataflow_checkpoint_size_bytes 4096\n"));
}
