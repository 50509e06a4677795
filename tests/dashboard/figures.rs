//! What `handle.metrics()` says.

use std::io::Write;
use std::net::TcpStream;
use std::time::Duration;

use dataflow::{Activity, EventTime, InputMetrics, InputState, JobState, Metrics, dataflow};
use tokio::sync::mpsc;

use crate::support::{Server, eventually, last_figures, once};

#[test]
fn counts_are_those_of_a_naive_model() {
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let numbers: Vec<i64> = (0..random.usize(..300)).map(|_| random.i64(-20..100)).collect();
        let total = numbers.len() as u64;
        let good = numbers.iter().filter(|&&n| n >= 0).count() as u64;
        let even = numbers.iter().filter(|&&n| n >= 0 && n % 2 == 0).count() as u64;
        let job = dataflow! {
            let good = iter(numbers) -> try_map(u64::try_from, errors = drop);
            (good -> filter(|n| n % 2 == 0)) | good | good -> collect;
            good -> take(5) -> for_each(drop);
        };
        let (metrics, _) = last_figures(job.batch_limit(random.usize(1..50)));
        let counts = |kind| {
            let step = metrics.steps.iter().find(|step| step.kind == kind).unwrap();
            (step.records_in, step.records_out, step.dropped)
        };
        assert_eq!(metrics.inputs[0].records, total);
        assert_eq!(counts("try_map"), (total, good, total - good));
        assert_eq!(counts("filter"), (good, even, 0));
        assert_eq!(counts("collect"), (even + 2 * good, 0, 0));
        assert_eq!(counts("take"), (good.min(5), good.min(5), 0));
    }
}

#[test]
fn records_in_a_named_stream_are_not_dropped() {
    let (metrics, _) = last_figures(dataflow! {
        elements("1", "x") -> parse::<u8>(errors = bad) -> collect;
        bad -> collect;
    });
    assert_eq!((metrics.steps[1].bad, metrics.steps[1].dropped), (1, 0));
}

fn window(metrics: &Metrics) -> EventTime {
    metrics.steps.iter().rev().find_map(|step| step.event_time.clone()).unwrap()
}

#[test]
fn a_window_names_the_input_that_holds_it_back() {
    let (a, b) = (Server::new(), Server::new());
    let (first, second) = (a.port, b.port);
    let job = dataflow! {
        socket("127.0.0.1", first) | socket("127.0.0.1", second)
            -> parse::<i64>
            -> timestamps(|time| *time)
            -> window(tumbling(10s), late = drop)
            -> count
            -> collect
    }
    .spawn();
    let (_open, mut slow) = (a.greet("25000\n"), b.greet(""));
    let time = window(&once(&job, |metrics| metrics.inputs[0].records == 1));
    assert_eq!((time.held_by, time.behind, time.watermark), (Some(b.address()), None, None));

    slow.write_all(b"4000\n").unwrap();
    let time = window(&once(&job, |metrics| metrics.inputs[1].records == 1));
    assert_eq!((time.held_by, time.behind), (Some(b.address()), Some(Duration::from_secs(21))));
    assert_eq!((time.watermark, time.due), (Some(3999), Some(9999)));

    slow.write_all(b"26000\n").unwrap();
    let time = window(&once(&job, |metrics| metrics.inputs[1].records == 2));
    assert_eq!((time.held_by, time.behind), (Some(a.address()), Some(Duration::from_secs(1))));
    job.cancel();
    once(&job, |metrics| metrics.state == JobState::Cancelled);
}

#[test]
fn an_input_lags_behind_those_that_it_meets_and_no_others() {
    let [(a, first), (b, second), (c, third)] = [(); 3].map(|()| mpsc::channel::<i64>(1));
    let job = dataflow! {
        let early = channel(first) -> timestamps(|time| *time);
        let later = channel(second) -> timestamps(|time| *time);
        early | later -> window(tumbling(1h), late = drop) -> count -> for_each(drop);
        channel(third) -> timestamps(|time| *time) -> for_each(drop);
    }
    .spawn();
    for (sender, time) in [(&a, 1000), (&b, 8000), (&c, 90_000)] {
        sender.try_send(time).unwrap();
    }
    let lags = eventually(|| {
        let inputs = job.metrics().inputs;
        inputs.iter().map(|it| Some(it.event_time?.lag?.as_secs())).collect::<Option<Vec<_>>>()
    });
    assert_eq!(lags, [7, 0, 0]);
    job.cancel();
}

#[test]
fn of_many_splits_the_slowest_are_listed() {
    let folder = tempfile::tempdir().unwrap();
    for n in 1..=120 {
        std::fs::write(folder.path().join(format!("{n}.log")), format!("{n}000\n")).unwrap();
    }
    let path = folder.path().to_owned();
    let job = dataflow! {
        files(path, watch = true) -> parse::<i64> -> timestamps(|time| *time) -> for_each(drop)
    }
    .spawn();
    let lag = |input: &InputMetrics| Some(input.event_time?.lag?.as_secs());
    let input = once(&job, |metrics| lag(&metrics.inputs[0]) == Some(119)).inputs.remove(0);
    assert_eq!(input.open_splits, Some(120));
    assert!(input.splits.iter().map(lag).eq((20..120).rev().map(Some)));
    assert!(input.splits[0].name.ends_with("1.log"), "{}", input.splits[0].name);
    job.cancel();
}

#[test]
fn it_tells_which_sink_blocks_and_then_that_it_waits() {
    let server = Server::new();
    let port = server.port;
    let ((roomy, _kept), (full, mut rx)) = (mpsc::channel(9), mpsc::channel(1));
    let job = dataflow! {
        let lines = socket("127.0.0.1", port);
        lines -> send(roomy);
        lines -> send(full);
    }
    .spawn();
    let _open = server.greet("a\nb\n");
    let margin = Duration::from_millis(100);
    let metrics =
        once(&job, |metrics| metrics.steps[2].blocked > metrics.steps[1].blocked + margin);
    assert_eq!(metrics.workers[0].activity, Activity::Blocked(2));

    assert_eq!(rx.blocking_recv().as_deref(), Some("a"));
    once(&job, |metrics| metrics.workers[0].activity == Activity::Waiting);
}

#[test]
fn a_socket_goes_through_its_states() {
    let server = Server::new();
    let port = server.port;
    let job = dataflow! { socket("127.0.0.1", port, retries = 1000) -> collect }.spawn();
    let reaches = |state| once(&job, |metrics| metrics.inputs[0].state == state);
    let mut client = server.greet("");
    assert_eq!(reaches(InputState::Idle).inputs[0].name, server.address());
    eventually(|| {
        client.write_all(b"line\n").unwrap();
        (job.metrics().inputs[0].state == InputState::Reading).then_some(())
    });
    drop((server, client));
    reaches(InputState::Connecting);
    job.stop();
    reaches(InputState::Ended);
}

#[test]
fn progress_through_a_file() {
    const SIZE: u64 = 1_000_000;
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("{:99}\n", "").repeat(SIZE as usize / 100)).unwrap();
    let (path, (tx, mut rx)) = (file.path().to_owned(), mpsc::channel(3000));
    let job = dataflow! { file(path) -> send(tx) }.spawn();
    let blocked = once(&job, |metrics| metrics.workers[0].activity == Activity::Blocked(1));
    let input = &blocked.inputs[0];
    assert_eq!((input.name.as_str(), input.size), (file.path().to_str().unwrap(), Some(SIZE)));
    assert!((1..SIZE).contains(&input.bytes.unwrap()), "{input:?}");

    while rx.blocking_recv().is_some() {}
    let ended = once(&job, |metrics| metrics.state == JobState::Finished);
    assert_eq!((ended.inputs[0].bytes, ended.inputs[0].records), (Some(SIZE), SIZE / 100));
    assert_eq!(job.metrics().to_json(), ended.to_json(), "the clocks have stopped");
}

#[test]
fn a_listeners_clients_count_as_one_input() {
    let address = Server::new().address();
    let own = address.clone();
    let job = dataflow! { listen(own) -> collect }.spawn();
    let mut clients = [(); 2].map(|()| eventually(|| TcpStream::connect(&address).ok()));
    clients.iter_mut().for_each(|client| client.write_all(b"line\n").unwrap());
    let metrics = once(&job, |metrics| metrics.inputs[0].records == 2);
    assert_eq!((metrics.inputs.len(), metrics.inputs[0].clients), (1, Some(2)));
    drop(clients);
    once(&job, |metrics| metrics.inputs[0].clients == Some(0));
    job.cancel();
}
