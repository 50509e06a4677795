//! Running, stopping and cancelling a job, and the bound on its memory.

use std::io::{ErrorKind, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use dataflow::{Job, JobHandle, dataflow};
use tokio::sync::{mpsc, oneshot};

use crate::support::{HOST, listener, serve, serve_and_wait, server, wait_until};

fn wait_for_records<T>(job: &JobHandle<T>, count: u64) {
    wait_until(|| job.metrics().steps[0].records_out >= count);
}

/// The lines of a server, and their number once they have ended.
fn lines_and_count(port: u16) -> Job<'static, (Vec<String>, Vec<u64>)> {
    dataflow! {
        let lines = socket(HOST, port);
        lines -> collect;
        lines -> window(all) -> count -> collect
    }
}

#[test]
fn a_job_opens_nothing_until_it_runs() {
    let ((listener, port), folder) = (listener(), tempfile::tempdir().unwrap());
    let output = folder.path().join("out.txt");
    let job = dataflow! { socket(HOST, port) | socket("Master", 9999) -> write(output) };
    assert_eq!(job.graph().nodes().len(), 4);
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    assert!(!output.exists());
}

#[tokio::test]
async fn run_works_inside_a_runtime_and_may_borrow() {
    let (port, mut seen) = (serve("a\nb\n"), 0);
    dataflow! { socket(HOST, port) -> for_each(|_| seen += 1) }.run().unwrap();
    assert_eq!(seen, 2);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn run_works_in_tasks_and_fills_a_small_channel() {
    let (sender, mut receiver) = mpsc::channel(1);
    let job = dataflow! { iter(0..500) -> send(sender) };
    let running = tokio::task::spawn_blocking(|| job.run());
    for n in 0..500 {
        assert_eq!(receiver.recv().await, Some(n));
    }
    running.await.unwrap().unwrap();
    let in_a_task = tokio::spawn(async { dataflow! { elements(1) -> collect }.run() });
    assert_eq!(in_a_task.await.unwrap().unwrap(), [1]);
}

#[tokio::test]
async fn an_awaited_job_is_send_and_leaves_the_runtime_free() {
    let (sender, receiver) = mpsc::channel::<u8>(1);
    let job = tokio::spawn(async { dataflow! { channel(receiver) -> collect }.await });
    for n in 0..3 {
        sender.send(n).await.unwrap();
    }
    drop(sender);
    assert_eq!(job.await.unwrap().unwrap(), [0, 1, 2]);
}

#[test]
fn a_job_can_be_awaited_without_tokio() {
    let future = lines_and_count(serve("a\n")).into_future();
    assert_eq!(futures::executor::block_on(future).unwrap().1, [1]);
}

#[test]
fn dropping_the_future_cancels_the_job() {
    let (port, server) = serve_and_wait("a\n");
    let (sender, mut receiver) = mpsc::channel(1);
    let future = dataflow! { socket(HOST, port) -> send(sender) }.into_future();
    assert_eq!(receiver.blocking_recv().unwrap(), "a");
    drop(future);
    assert_eq!(receiver.blocking_recv(), None);
    server.join().unwrap();
}

#[test]
fn stop_fires_windows_and_cancel_does_not() {
    let endings = [(JobHandle::stop as fn(&_), vec![2]), (JobHandle::cancel, vec![])];
    for (end, counts) in endings {
        let (port, server) = serve_and_wait("a\nb\nhalf a li");
        let job = lines_and_count(port).spawn();
        wait_for_records(&job, 2);
        end(&job);
        assert_eq!(job.join().unwrap(), (vec!["a".to_owned(), "b".to_owned()], counts));
        server.join().unwrap();
    }
}

#[test]
fn stop_on_ends_a_job_that_is_waiting() {
    let ((port, server), (stop, stopped)) = (serve_and_wait("a\n"), oneshot::channel());
    let job = lines_and_count(port).stop_on(stopped).spawn();
    wait_for_records(&job, 1);
    stop.send(()).unwrap();
    assert_eq!(job.join().unwrap().1, [1]);
    server.join().unwrap();
}

#[test]
fn stop_on_takes_a_tokio_timer_and_ends_a_job_that_is_busy() {
    let timer = async { tokio::time::sleep(Duration::from_millis(20)).await };
    let mut expected = 0u64..;
    let job = dataflow! { iter(0..) -> for_each(|n| assert_eq!(Some(n), expected.next())) };
    job.stop_on(timer).run().unwrap();
}

#[test]
fn stop_loses_nothing_that_a_channel_has_accepted() {
    let (sender, receiver) = mpsc::unbounded_channel();
    (0..5000).for_each(|n| sender.send(n).unwrap());
    let job = dataflow! { channel(receiver) -> collect }.stop_on(async {});
    assert!(job.run().unwrap().into_iter().eq(0..5000));
    assert!(sender.is_closed());
}

#[test]
fn a_slow_sink_slows_an_endless_source_and_an_endless_flat_map() {
    const CAPACITY: usize = 4;
    for copies in [1, usize::MAX] {
        let made = Arc::new(AtomicU64::new(0));
        let (counter, (sender, mut receiver)) = (Arc::clone(&made), mpsc::channel(CAPACITY));
        let job = dataflow! {
            iter(0u64..)
                -> flat_map(move |n| std::iter::repeat_n(n, copies))
                -> inspect(|_| _ = counter.fetch_add(1, Relaxed))
                -> send(sender)
        };
        let job = job.spawn();
        for received in 1..=50 {
            receiver.blocking_recv().unwrap();
            std::thread::sleep(Duration::from_millis(1));
            assert!(made.load(Relaxed) - received <= CAPACITY as u64 + 1);
        }
        job.cancel();
        job.join().unwrap();
    }
}

#[test]
fn a_stalled_sink_stalls_the_server() {
    // Far more than the buffers of the system and of the job hold.
    const TOO_MUCH: usize = 256 << 20;
    let (port, server) = server(|mut client| {
        client.set_write_timeout(Some(Duration::from_millis(200))).unwrap();
        let lines = "a line\n".repeat(10_000);
        (0..TOO_MUCH / lines.len()).any(|_| client.write_all(lines.as_bytes()).is_err())
    });
    let (sender, _receiver) = mpsc::channel(1);
    let job = dataflow! { socket(HOST, port) -> send(sender) }.spawn();
    assert!(server.join().unwrap(), "the job read everything");
    job.cancel();
    job.join().unwrap();
}
