//! Metrics and the dashboard cover every worker of their process.

use dataflow::{Cluster, JobHandle, Metrics, StepMetrics, dataflow};

use crate::cluster::{pass_on_three_processes, process};
use crate::file_of;
use crate::support::eventually;

fn last_figures<T>(job: &JobHandle<T>) -> Metrics {
    eventually(|| job.is_finished().then(|| job.metrics()))
}

fn step<'m>(metrics: &'m Metrics, kind: &str) -> &'m StepMetrics {
    metrics.steps.iter().find(|step| step.kind == kind).unwrap()
}

#[test]
fn totals_are_one_workers_and_a_hot_key_shows() {
    let file = file_of((0..9_000).map(|n| if n % 90 == 0 { "x".into() } else { n.to_string() }));
    let job = dataflow! {
        #![parallel(3)]
        file(file.path())
            -> parse::<u32>(errors = drop)
            -> key_by(|_| "hot")
            -> count
            -> for_each(drop)
    };
    let metrics = last_figures(&job.batch_limit(50).spawn());
    let (parse, input) = (step(&metrics, "parse"), &metrics.inputs[0]);
    assert_eq!((parse.records_in, parse.records_out, parse.dropped), (9_000, 8_900, 100));
    assert_eq!((metrics.inputs.len(), input.records), (1, 9_000));
    assert_eq!(input.bytes, Some(file.path().metadata().unwrap().len()));
    let mut by_worker = step(&metrics, "count").records_by_worker.clone();
    by_worker.sort();
    assert_eq!(by_worker, [0, 0, 8_900]);
    assert_eq!(step(&metrics, "for_each").records_by_worker, [8_900, 0, 0]);
    assert_eq!(metrics.workers.len(), 3);
}

#[test]
#[ignore = "`each_process_reports_its_own_workers` runs it, as its processes"]
fn member() {
    let Ok(cluster) = Cluster::from_env() else { return };
    let job = dataflow! {
        #![parallel(2)]
        iter(0..600) -> key_by(|n| *n) -> count -> for_each(drop)
    };
    let job = job.cluster(cluster).spawn();
    let (metrics, whole) = (last_figures(&job), job.cluster_metrics());
    if process() == 0 {
        assert_eq!((whole.workers.len(), step(&whole, "count").records_in), (6, 600));
    }
    assert_eq!((metrics.state, metrics.workers.len()), (dataflow::JobState::Finished, 2));
    let shares = &step(&metrics, "count").records_by_worker;
    assert!(shares.iter().all(|share| (50..150).contains(share)), "{shares:?}");
    let at_both_ends = if process() == 0 { 600 } else { 0 };
    assert_eq!(step(&metrics, "iter").records_out, at_both_ends);
    assert_eq!(step(&metrics, "for_each").records_in, at_both_ends);

    let (_open, receiver) = tokio::sync::mpsc::channel::<u32>(1);
    let job = dataflow! {
        #![parallel(2)]
        channel(receiver) -> for_each(drop)
    };
    if process() == 1 {
        let job = job.cluster(Cluster::from_env().unwrap()).spawn();
        // It must not show the first process's input as one that fails to connect.
        eventually(|| job.metrics().inputs.is_empty().then_some(()));
        job.stop();
        job.join().unwrap();
    } else {
        job.cluster(Cluster::from_env().unwrap()).run().unwrap();
    }
}

#[test]
fn each_process_reports_its_own_workers() {
    pass_on_three_processes("figures::member");
}

#[cfg(feature = "dashboard")]
#[test]
fn the_dashboard_serves_each_workers_part() {
    use std::io::Write;

    let (sender, receiver) = tokio::sync::mpsc::unbounded_channel();
    let job = dataflow! {
        #![parallel(2)]
        channel(receiver) -> key_by(|_| 0) -> count -> for_each(drop)
    };
    let job = job.dashboard("127.0.0.1:0").spawn();
    (0..5u8).for_each(|n| sender.send(n).unwrap());
    eventually(|| (step(&job.metrics(), "count").records_in == 5).then_some(()));

    let mut stream = std::net::TcpStream::connect(job.dashboard_address().unwrap()).unwrap();
    stream.write_all(b"GET /metrics HTTP/1.0\r\nHost: localhost\r\n\r\n").unwrap();
    let page = std::io::read_to_string(stream).unwrap();
    let parts = page.lines().filter(|line| line.contains("kind=\"count\",worker="));
    let mut parts: Vec<_> = parts.filter_map(|line| line.rsplit(' ').next()).collect();
    parts.sort();
    assert_eq!(parts, ["0", "5"], "{page}");
}

#[test]
fn a_window_is_due_whichever_worker_has_its_key() {
    for key in 0..6 {
        let (sender, receiver) = tokio::sync::mpsc::channel(1);
        let job = dataflow! {
            #![parallel(3)]
            channel(receiver)
                -> timestamps(|time| *time)
                -> key_by(move |_| key)
                -> window(session(10ms), late = drop)
                -> count
                -> for_each(drop)
        }
        .spawn();
        sender.try_send(5).unwrap();
        eventually(|| step(&job.metrics(), "count").event_time.as_ref()?.due);
        drop(sender);
        job.join().unwrap();
    }
}

#[test]
fn the_wall_clock_moves_the_watermark_while_the_workers_sleep() {
    let (_open, receiver) = tokio::sync::mpsc::channel::<u8>(1);
    let job = dataflow! {
        #![parallel(2)]
        channel(receiver)
            -> arrival_time
            -> key_by(|n| *n)
            -> window(session(1h))
            -> count
            -> for_each(drop)
    }
    .spawn();
    let watermark = || step(&job.metrics(), "count").event_time.as_ref()?.watermark;
    let first = eventually(watermark);
    eventually(|| watermark().filter(|&later| later > first + 200));
    job.cancel();
}
