use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use dataflow::dataflow;
use tokio::sync::{Barrier, mpsc, oneshot};

use crate::support::{assert_fails, eventually, output, saved};

/// Finishes after a number of polls that depends on `seed`.
pub async fn dawdle(seed: u64) {
    for _ in 0..fastrand::Rng::with_seed(seed).u8(..12) {
        tokio::task::yield_now().await;
    }
}

#[test]
fn keeps_order_and_its_limit() {
    for limit in [1, 3, 64] {
        let (running, most) = (&AtomicUsize::new(0), &AtomicUsize::new(0));
        let job = dataflow! {
            iter(0..500u64)
                -> map_async(limit, |number| async move {
                    most.fetch_max(running.fetch_add(1, SeqCst) + 1, SeqCst);
                    dawdle(number).await;
                    running.fetch_sub(1, SeqCst);
                    number * 2
                })
                -> collect
        };
        assert_eq!(job.run().unwrap(), Vec::from_iter((0..500).map(|number| number * 2)));
        assert!(most.load(SeqCst) <= limit);
    }
}

#[test]
fn runs_as_many_as_its_limit_at_once() {
    let barrier = &Barrier::new(8);
    let job = dataflow! {
        iter(0..32)
            -> map_async(8, |_| barrier.wait())
            -> filter(|wait| wait.is_leader())
            -> collect
    };
    assert_eq!(job.run().unwrap().len(), 4);
}

async fn shout(line: String) -> String {
    tokio::time::sleep(Duration::from_millis(1)).await;
    tokio::spawn(async move { line.to_uppercase() }).await.unwrap()
}

#[tokio::test]
async fn takes_lines_in_their_owned_form_and_can_use_tokio() {
    let (_folder, path) = saved("words.txt", "a\nb\nc\n");
    let job = dataflow! { file(path) -> map_async(2, shout) -> collect };
    assert_eq!(job.await.unwrap(), ["A", "B", "C"]);
}

#[test]
fn keeps_keys_and_holds_time_back() {
    let mut expected = BTreeMap::new();
    (0..400i64).for_each(|time| *expected.entry((time % 3, time / 10 * 10)).or_default() += 1);
    for batch_limit in [1, 7, 1000] {
        let job = dataflow! {
            iter(0..400i64)
                -> timestamps(|time| *time)
                -> key_by(|time| time % 3)
                -> map_async(16, |time| dawdle(time as u64))
                -> window(tumbling(10ms), late = drop)
                -> count
                -> map(|(key, window, count)| ((key, window.start), count))
                -> collect
        };
        assert_eq!(BTreeMap::from_iter(job.batch_limit(batch_limit).run().unwrap()), expected);
    }
}

#[test]
fn a_result_comes_while_the_input_is_quiet() {
    let ((requests, receiver), (sender, mut results)) =
        (mpsc::channel::<oneshot::Receiver<u8>>(1), output());
    let job = dataflow! {
        channel(receiver) -> map_async(4, |answer| answer) -> send(sender)
    }
    .spawn();
    let (answer, question) = oneshot::channel();
    requests.try_send(question).unwrap();
    eventually(|| (job.metrics().steps[0].records_out == 1).then_some(()));
    answer.send(42).unwrap();
    assert_eq!(results.one(), Ok(42));
}

#[test]
fn passes_backpressure_on_and_can_be_cancelled() {
    static PULLED: AtomicUsize = AtomicUsize::new(0);
    let job = dataflow! {
        iter(0..)
            -> inspect(|_| _ = PULLED.fetch_add(1, SeqCst))
            -> map_async(5, |_: u64| std::future::pending::<u8>())
            -> print
    }
    .spawn();
    eventually(|| (PULLED.load(SeqCst) >= 6).then_some(()));
    job.cancel();
    let _cancelled = job.join();
    assert_eq!(PULLED.load(SeqCst), 6);
}

#[test]
fn a_satisfied_take_abandons_the_futures() {
    let job = dataflow! {
        iter(0..)
            -> map_async(4, |number: u64| async move {
                dawdle(number).await;
                if number >= 3 {
                    std::future::pending::<()>().await
                }
                number
            })
            -> take(3)
            -> collect
    };
    assert_eq!(job.run().unwrap(), [0, 1, 2]);
}

#[test]
fn a_failure_after_it_names_the_line_of_its_own_record() {
    let (_folder, path) = saved("numbers.txt", "1\nx\n3\n4\n5\n6\n7\n");
    let job = dataflow! { file(path) -> map_async(3, shout) -> parse::<u8> -> for_each(drop) };
    assert_fails(job.run(), &["numbers.txt, line 2", "\"X\""]);
}

#[test]
fn records_before_a_bad_one_go_through() {
    let mut seen = Vec::new();
    let job = dataflow! {
        elements("1", "2", "x", "4")
            -> parse::<u8>
            -> map_async(8, |n| shout(n.to_string()))
            -> for_each(|text| seen.push(text))
    };
    assert_fails(job.run(), &["\"x\""]);
    assert_eq!(seen, ["1", "2"]);
}

#[test]
fn a_panic_and_a_limit_of_zero_name_the_step() {
    let job = dataflow! {
        elements(1)
            -> map_async(2, |_| async {
                shout(String::new()).await;
                panic!("boom")
            })
            -> for_each(|_: u8| {})
    };
    assert_fails(job.run(), &["boom", "in `map_async"]);
    let limit = 0;
    let job = dataflow! { elements(1) -> map_async(limit, dawdle) -> print };
    assert_fails(job.run(), &["at least 1", "in `map_async"]);
}
