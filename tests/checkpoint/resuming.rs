//! Each source and sink goes on where a stopped job left it.

use std::io::Write;
use std::net::TcpListener;

use dataflow::{JobHandle, Window, dataflow};
use tokio::sync::mpsc;

use crate::{Desk, Fuse};

/// Runs `job` again and again, stopping it after a few records each time, until it has no more.
fn in_instalments<T>(job: impl for<'f> Fn(&'f Fuse) -> dataflow::Job<'f, T>) -> T
where
    T: Send,
{
    for instalment in 1.. {
        let fuse = Fuse::after(1 + instalment % 7);
        let result = job(&fuse).batch_limit(2).stop_on(fuse.blown.notified()).run().unwrap();
        if fuse.left.into_inner() == 1 + instalment % 7 {
            assert!(instalment > 3, "the job was hardly interrupted");
            return result;
        }
    }
    unreachable!()
}

fn wait_for<T>(handle: &JobHandle<T>, records: u64) {
    while handle.metrics().steps[0].records_out < records {
        std::thread::yield_now();
    }
}

#[test]
fn a_record_at_the_very_last_time_stays_in_the_checkpoint() {
    let desk = Desk::new();
    let times = [i64::MAX - 1, i64::MAX - 1, i64::MAX - 1].into_iter().chain([i64::MAX; 30]);
    let sorted = in_instalments(|fuse| {
        dataflow! {
            #![checkpoint(desk.path("state"))]
            iter(times.clone())
                -> inspect(move |_| fuse.burn())
                -> timestamps(|time| *time, max_ahead = any)
                -> in_time_order(late = drop)
                -> collect
        }
    });
    assert_eq!(sorted, Vec::from_iter(times));
}

#[test]
fn a_file_resumes_in_any_encoding_and_keeps_its_line_numbers() {
    // Long lines, so that runs stop in the middle of reads.
    let lines: Vec<String> =
        (0..60).map(|n| format!("{n}:{}", "中\u{a0a}文".repeat(n * 4))).collect();
    let text = lines.join("\r\n");
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
    };
    for bytes in
        [format!("\u{feff}{text}").into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]
    {
        let desk = Desk::new();
        let (input, folder) = (desk.with("in", bytes), desk.path("state"));
        let (read, numbers) = in_instalments(|fuse| {
            dataflow! {
                #![checkpoint(folder)]
                let lines = file(input) -> inspect(move |_| fuse.burn());
                lines -> collect;
                lines -> parse::<u8>(errors = bad) -> for_each(drop);
                bad -> filter_map(|bad| bad.line) -> collect;
            }
        });
        assert_eq!((read, numbers), (lines.clone(), Vec::from_iter(1..=60)));
    }
}

#[test]
fn bad_lines_are_reported_once() {
    let desk = Desk::new();
    let (input, folder) =
        (desk.with("in", b"good\nb\xffd\nmuch too long\n".repeat(12)), desk.path("state"));
    let mut seen = in_instalments(|fuse| {
        dataflow! {
            #![checkpoint(folder)]
            let good = file(input, max_line = 8, errors = bad) -> map(|_| 0);
            good | (bad -> filter_map(|bad| bad.line)) -> inspect(move |_| fuse.burn()) -> collect
        }
    });
    seen.sort();
    assert_eq!(seen, [vec![0; 12], (1..=36).filter(|line| line % 3 != 1).collect()].concat());
}

#[cfg(feature = "csv")]
#[test]
fn csv_rows_and_the_header_are_read_and_written_once() {
    #[derive(serde::Serialize, serde::Deserialize)]
    struct Row {
        id: u32,
        note: String,
    }
    let desk = Desk::new();
    let rows: String = (0..40).map(|id| format!("{id},\"two\nlines\"\n")).collect();
    let (input, output, folder) = (
        desk.with("in", format!("\u{feff}A title\nid,note\n{rows}")),
        desk.path("out"),
        desk.path("state"),
    );
    in_instalments(|fuse| {
        dataflow! {
            #![checkpoint(folder)]
            csv::<Row>(input) -> inspect(move |_| fuse.burn()) -> write_csv(output)
        }
    });
    assert_eq!(desk.read("out"), format!("id,note\n{rows}"));
}

#[test]
fn iterators_loops_ticks_and_take_go_on() {
    let desk = Desk::new();
    let folder = desk.path("state");
    let (mut values, ticks) = in_instalments(|fuse| {
        dataflow! {
            #![checkpoint(folder)]
            union(for start in [0, 100] { iter(start..start + 20) }) | elements(-1, -2)
                -> inspect(move |_| fuse.burn())
                -> collect;
            interval(1ms) -> take(25) -> inspect(move |_| fuse.burn()) -> collect;
        }
    });
    values.sort();
    assert_eq!(values, Vec::from_iter((-2..20).chain(100..120)));
    assert_eq!(ticks, Vec::from_iter(0..25));
}

#[cfg(feature = "parallel")]
#[test]
fn a_shared_iterator_goes_on() {
    let desk = Desk::new();
    let folder = desk.path("state");
    let values = in_instalments(|fuse| {
        dataflow! {
            #![parallel(3)]
            #![checkpoint(folder)]
            iter(0..200) -> inspect(move |_| fuse.burn()) -> collect
        }
    });
    assert_eq!(values, Vec::from_iter(0..200));
}

#[cfg(all(feature = "csv", feature = "parallel"))]
#[test]
fn shared_rows_go_on() {
    let desk = Desk::new();
    let rows: String = (0..48).map(|id| format!("{id},\"two\nlines\"\n")).collect();
    let (input, folder) = (desk.with("in", rows), desk.path("state"));
    let ids = in_instalments(|fuse| {
        dataflow! {
            #![parallel(3)]
            #![checkpoint(folder)]
            csv::<(u32, String)>(input)
                -> inspect(move |_| fuse.burn())
                -> map(|row| row.0)
                -> collect
        }
    });
    assert_eq!(ids, Vec::from_iter(0..48));
}

#[test]
fn an_iterator_that_does_not_replay_skips_nothing() {
    let desk = Desk::new();
    let run = |values: Box<dyn Iterator<Item = u8> + Send>| {
        let fuse = Fuse::after(1);
        let job = dataflow! {
            #![checkpoint(desk.path("state"))]
            iter(values, replay = false) -> inspect(|_| fuse.burn()) -> collect
        };
        job.stop_on(fuse.blown.notified()).run().unwrap()
    };
    assert_eq!(run(Box::new(std::iter::repeat(1))), [1]);
    assert_eq!(run(Box::new(2..)), [1, 2]);
}

#[test]
fn stop_fires_nothing_and_a_key_that_never_returns_still_fires() {
    let (desk, server) = (Desk::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = server.local_addr().unwrap().port();
    let start = || {
        dataflow! {
            #![checkpoint(desk.path("state"))]
            let events = socket("127.0.0.1", port, replay = false)
                -> fields::<(i64, &str)>(b',')
                -> timestamps(|e| e.0)
                -> key_by(|e| e.1);
            events -> window(tumbling(10s), late = drop) -> count -> collect;
            events
                -> process(
                    (),
                    |_, e, ctx| ctx.set_timer(e.0 + 5),
                    on_timer = |_, ctx| ctx.emit(ctx.key().clone())
                )
                -> collect;
        }
        .spawn()
    };

    let first = start();
    let mut client = server.accept().unwrap().0;
    client.write_all(b"1,a\n").unwrap();
    wait_for(&first, 1);
    first.stop();
    assert_eq!(first.join().unwrap(), (vec![], vec![]));

    let second = start();
    server.accept().unwrap().0.write_all(b"20000,b\n").unwrap();
    let (windows, timers) = second.join().unwrap();
    let window = |key: &str, start| (key.to_owned(), Window { start, end: start + 10_000 }, 1);
    assert_eq!(windows, [window("a", 0), window("b", 20_000)]);
    assert_eq!(timers, ["a", "b"]);
}

#[test]
fn a_followed_log_goes_on_from_half_a_line() {
    let desk = Desk::new();
    let log = desk.with("log", "one\ntw");
    let start = || {
        dataflow! {
            #![checkpoint(desk.path("state"), every = 5ms)]
            file(log, follow = true) -> write(desk.path("out"))
        }
        .spawn()
    };

    let first = start();
    wait_for(&first, 1);
    while first.metrics().checkpoint.is_none_or(|last| last.bytes == 0) {
        std::thread::yield_now();
    }
    first.stop();
    first.join().unwrap();
    desk.with("log", "one\ntwo\nthree\n");
    let second = start();
    wait_for(&second, 2);
    second.stop();
    second.join().unwrap();
    assert_eq!(desk.read("out"), "one\ntwo\nthree\n");
}

#[test]
fn checkpoints_shrink_when_sessions_close() {
    let desk = Desk::new();
    let size_after = |times: Vec<i64>| {
        let (sender, receiver) = mpsc::unbounded_channel();
        times.into_iter().try_for_each(|time| sender.send(time)).unwrap();
        let job = dataflow! {
            #![checkpoint(desk.path("state"), every = 1h)]
            channel(receiver, replay = false)
                -> timestamps(|time: &i64| *time, lag = 1h)
                -> key_by(|time| *time)
                -> window(session(1s), late = drop)
                -> count
                -> for_each(drop)
        };
        job.stop_on(async {}).run().unwrap();
        let saved = dataflow::wiring::Inspection::open(&desk.path("state"), None, false).unwrap();
        saved.contents().items.iter().map(|item| item.bytes).sum::<u64>()
    };
    let keys = crate::effort(10_000, 100_000);
    assert!(size_after((0..keys).collect()) > 3 * keys as u64);
    assert!(size_after(vec![100_000_000]) < 500);
}

#[test]
fn an_output_is_untouched_until_a_line_is_written_or_the_job_has_finished() {
    let desk = Desk::new();
    let (old, state) = (desk.with("old", "precious\n"), desk.path("state"));
    let run = |fails: bool, stops: bool| {
        let fuse = Fuse::after(if stops { 1 } else { usize::MAX });
        let job = dataflow! {
            #![checkpoint(state, every = 1ms)]
            interval(1ms)
                -> inspect(|n| {
                    fuse.burn();
                    assert!(!fails || *n < 30)
                })
                -> take(60)
                -> window(all)
                -> count
                -> filter(|n| *n < 60)
                -> write(old)
        };
        (job.stop_on(fuse.blown.notified()).run().is_ok(), desk.read("old"))
    };
    assert_eq!(run(false, true), (true, "precious\n".into()));
    assert_eq!(run(true, false), (false, "precious\n".into()));
    assert_eq!(run(false, false), (true, String::new()));
}

#[test]
fn a_latest_join_resumes_with_the_times_of_its_table_and_its_late_updates() {
    let desk = Desk::new();
    let (left, state) = (desk.with("left", ""), desk.path("state"));
    let right = desk.with("right", "50,a,kept\n100,b,new\n40,c,late\n");
    let run = |records| {
        let fuse = Fuse::after(records);
        let job = dataflow! {
            #![checkpoint(state)]
            let lefts = file(left, follow = true)
                -> fields::<(i64, &str)>(b',')
                -> inspect(|_| fuse.burn())
                -> timestamps(|l| l.0)
                -> key_by(|l| l.1);
            let rights = file(right, follow = true)
                -> fields::<(i64, &str, &str)>(b',')
                -> inspect(|_| fuse.burn())
                -> timestamps(|r| r.0)
                -> key_by(|r| r.1);
            latest_join(lefts, rights, late = drop) -> filter_map(|(_, _, r)| Some(r?.2)) -> collect
        };
        job.stop_on(fuse.blown.notified()).run().unwrap()
    };
    desk.with("left", "60,z\n");
    assert!(run(4).is_empty());
    desk.with("right", desk.read("right") + "45,a,older\n900,z,end\n");
    desk.with("left", "60,z\n200,a\n200,c\n900,z\n");
    assert_eq!(run(5), ["kept", "late"]);
}

#[test]
fn the_one_state_of_a_process_without_a_key_resumes_under_the_unit_key() {
    let (desk, fuse) = (Desk::new(), Fuse::after(1));
    let (input, state) = (desk.with("input", "a\n"), desk.path("state"));
    macro_rules! run {
        ($fuse:ident, $($key:tt)*) => {
            dataflow! {
                #![checkpoint(state)]
                file(input, follow = true) $($key)*
                    -> process(0, |seen, _, ctx| { *seen += 1; ctx.emit(*seen); $fuse.burn() }) -> collect
            }
            .stop_on($fuse.blown.notified())
            .run()
            .unwrap()
        };
    }
    assert_eq!(run!(fuse,), [1]);
    desk.with("input", "a\nb\n");
    let fuse = Fuse::after(1);
    assert_eq!(run!(fuse, -> key_by(|_| ())), [1, 2]);
}
