//! A job that is stopped or cancelled ends, whatever holds it up, and destroys nothing.

use std::time::Duration;
use std::{fs, thread};

use dataflow::{ErrorKind, Job, dataflow};
use tokio::sync::{Notify, mpsc};

use crate::support::{HOST, listener, reserved_port, wait_until};

#[track_caller]
fn assert_gives_up(job: Job<'_>, started: &Notify, phrase: &str) {
    let signal = async {
        started.notified().await;
        tokio::time::sleep(Duration::from_millis(10)).await;
    };
    let error = job.stop_on(signal).run().unwrap_err();
    assert!(
        error.kind() == ErrorKind::Undelivered && error.to_string().contains(phrase),
        "{error}"
    );
}

#[test]
fn a_stop_says_what_a_stalled_sink_or_an_endless_step_has_not_delivered() {
    let cases: [&(dyn Fn(&Notify) + Sync); 6] = [
        &|started| {
            let (sender, _stalled) = mpsc::channel(1);
            let job = dataflow! {
                iter(0u64..)
                    -> inspect(|n|
                        if *n == 1 {
                            started.notify_one()
                        }
                    )
                    -> send(sender)
            };
            assert_gives_up(job, started, "not sent to the channel");
        },
        &|started| {
            let stalled =
                futures::sink::unfold((), |(), _| std::future::pending::<Result<(), u8>>());
            let job =
                dataflow! { iter(0u64..) -> inspect(|_| started.notify_one()) -> sink(stalled) };
            assert_gives_up(job, started, "not delivered");
        },
        &|started| {
            let (_stalled, port) = listener();
            let job = dataflow! {
                elements("x".repeat(64 << 20))
                    -> inspect(|_| started.notify_one())
                    -> send_to(HOST, port)
            };
            assert_gives_up(job, started, "1 lines, and all after them, were not written to 127");
        },
        &|started| {
            let (_reserved, port) = reserved_port();
            started.notify_one();
            let job = dataflow! { elements(1) -> send_to(HOST, port, retries = 1000) };
            assert_gives_up(job, started, "nothing was written");
        },
        &|started| {
            let job = dataflow! {
                elements(0, 1 << 40)
                    -> timestamps(|t| *t)
                    -> process(
                        (),
                        |_, t, ctx| ctx.set_timer(t),
                        on_timer = |_, ctx| {
                            started.notify_one();
                            thread::sleep(Duration::from_millis(1));
                            ctx.emit(());
                            ctx.set_timer(ctx.time() + 1);
                        }
                    )
                    -> for_each(drop)
            };
            assert_gives_up(job, started, "have not fired");
        },
        &|started| {
            let job = dataflow! {
                elements(0u64)
                    -> flat_map(|n| {
                        started.notify_one();
                        n..
                    })
                    -> for_each(drop)
            };
            assert_gives_up(job, started, "items were not delivered");
        },
    ];
    // Each waits out the grace, so they wait together.
    thread::scope(|scope| cases.map(|case| scope.spawn(|| case(&Notify::new()))).map(drop));
}

#[test]
fn a_stop_waits_for_a_sink_that_is_only_slow() {
    let (sender, mut receiver) = mpsc::channel(1);
    let job = dataflow! { elements(0) -> flat_map(|_| 0..20) -> send(sender) }.spawn();
    assert_eq!(receiver.blocking_recv(), Some(0));
    job.stop();
    for n in 1..20 {
        thread::sleep(Duration::from_millis(5));
        assert_eq!(receiver.blocking_recv(), Some(n));
    }
    job.join().unwrap();
}

#[test]
fn a_job_that_is_cancelled_before_its_first_line_leaves_its_output_alone() {
    let old = tempfile::NamedTempFile::new().unwrap();
    fs::write(&old, "precious\n").unwrap();
    let job = dataflow! { interval(1ms) -> window(all) -> count -> write(old.path()) }.spawn();
    wait_until(|| job.metrics().steps[0].records_out > 0);
    job.cancel();
    job.join().unwrap();
    assert_eq!(fs::read_to_string(&old).unwrap(), "precious\n");
}
