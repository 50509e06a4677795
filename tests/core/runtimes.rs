//! A job and the tokio runtime around it.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use dataflow::{ErrorKind, dataflow};
use tokio::sync::mpsc;
use tokio::time::sleep;

use crate::support::assert_fails;

const MOMENT: Duration = Duration::from_millis(20);

#[tokio::test]
async fn tasks_that_a_closure_spawns_outlive_the_job() {
    for is_awaited in [true, false] {
        let (sender, mut finished) = mpsc::unbounded_channel();
        let (go, gate) = tokio::sync::watch::channel(false);
        let job = dataflow! {
            iter(0..100)
                -> for_each(move |n| {
                    let (sender, mut gate) = (sender.clone(), gate.clone());
                    tokio::spawn(async move {
                        gate.changed().await.unwrap();
                        sender.send(n)
                    });
                })
        };
        if is_awaited { job.await } else { job.run() }.unwrap();
        go.send(true).unwrap();
        for _ in 0..100 {
            finished.recv().await.unwrap();
        }
    }
}

#[tokio::test]
async fn so_do_those_that_the_futures_of_an_awaited_job_spawn() {
    let job = dataflow! {
        iter(0..9)
            -> map_async(2, |n| async move {
                sleep(MOMENT / 10).await;
                [tokio::spawn(async move {
                    sleep(5 * MOMENT).await;
                    n
                })]
            })
            -> collect
    };
    for (n, [task]) in job.await.unwrap().into_iter().enumerate() {
        assert_eq!(task.await.unwrap(), n);
    }
}

#[test]
fn outside_a_runtime_the_job_waits_for_such_tasks_or_says_that_it_cannot() {
    static FINISHED: AtomicUsize = AtomicUsize::new(0);
    let task = || async {
        sleep(MOMENT).await;
        FINISHED.fetch_add(1, SeqCst)
    };
    dataflow! { iter(0..100) -> for_each(|_| drop(tokio::spawn(task()))) }.run().unwrap();
    assert_eq!(FINISHED.load(SeqCst), 100);
    let job =
        dataflow! { iter(0..2) -> for_each(|_| drop(tokio::spawn(std::future::pending::<()>()))) };
    assert_fails(job.run(), &["2 tasks"]);
}

#[tokio::test]
async fn async_steps_keep_their_timers_while_run_blocks_the_runtime() {
    let ticks = futures::stream::once(async { sleep(MOMENT).await });
    let slow = futures::sink::unfold((), |(), _| async {
        sleep(MOMENT).await;
        Ok::<_, String>(())
    });
    let job = dataflow! {
        stream(ticks) | (interval(1ms) -> take(2) -> map(drop))
            -> map_async(2, |()| sleep(MOMENT))
            -> sink(slow)
    };
    job.run().unwrap();
}

#[tokio::test]
async fn stop_on_is_refused_only_where_run_blocks_the_runtime() {
    let job = || dataflow! { interval(1ms) -> for_each(drop) }.stop_on(sleep(MOMENT));
    let error = job().run().unwrap_err();
    assert!(error.kind() == ErrorKind::Config && error.to_string().contains("`.await`"), "{error}");
    job().await.unwrap();
    tokio::task::spawn_blocking(move || job().run()).await.unwrap().unwrap();
}
