//! The sources and sinks that `results` leaves out, on three workers and on three processes.

use std::io::{self, Write};
use std::net::TcpStream;
use std::{fs, thread};

use dataflow::{Cluster, Job, JobHandle, dataflow};
use futures::StreamExt;

use crate::cluster::{pass_on_three_processes, process};
use crate::support::{bound, output, saved};

/// Starts a job. In a cluster, all processes but the first only wait for its end.
fn lead<T: Send + 'static>(job: Job<'static, T>) -> Option<JobHandle<T>> {
    let Ok(cluster) = Cluster::from_env() else { return Some(job.spawn()) };
    let job = job.cluster(cluster).spawn();
    if process() == 0 {
        return Some(job);
    }
    job.join().unwrap();
    None
}

#[test]
#[ignore = "slow: .ci/checks/parallel runs it"]
fn on_three_processes() {
    pass_on_three_processes("io::jobs::");
}

mod jobs {
    use super::*;

    #[cfg(feature = "csv")]
    #[test]
    fn csv_rows_with_quoted_newlines_are_read_and_written() {
        #[derive(Clone, serde::Serialize, serde::Deserialize)]
        struct Row {
            id: u32,
            note: String,
        }
        let rows = |ids: std::ops::Range<u32>| -> String {
            ids.map(|id| format!("{id},\"first\n{},second\"\n", id % 7)).collect()
        };
        let text = format!("\u{feff}id,note\n{}x,y\n{}", rows(0..2_000), rows(2_000..4_000));
        let (folder, path) = saved("in.csv", text);
        let written = folder.path().join("out.csv");
        let job = dataflow! {
            #![parallel(3)]
            csv::<Row>(path, errors = bad)
                -> key_by(|row| &row.note)
                -> process((), |_, row, ctx| ctx.emit(row))
                -> write_csv(written);
            bad -> map(|bad| bad.line) -> collect
        };
        let Some(job) = lead(job.batch_limit(100)) else { return assert!(!written.exists()) };
        assert_eq!(job.join().unwrap(), [Some(4_002)]);
        assert!(fs::read_to_string(written).unwrap() == format!("id,note\n{}", rows(0..4_000)));
    }

    #[cfg(feature = "json")]
    #[test]
    fn json_that_borrows_is_read_and_written() {
        #[derive(serde::Serialize, serde::Deserialize)]
        struct Visit<'a> {
            page: &'a str,
        }
        let visits: String = (0..900).map(|n| format!("{{\"page\":\"/{}\"}}\n\n", n % 9)).collect();
        let (folder, path) = saved("in.json", visits + "{\n");
        let written = folder.path().join("out.json");
        let job = dataflow! {
            #![parallel(3)]
            file(path)
                -> json::<Visit>(errors = bad)
                -> key_by(|visit| visit.page)
                -> count
                -> to_json
                -> write(written);
            bad -> map(|bad| bad.line) -> collect
        };
        let Some(job) = lead(job.batch_limit(20)) else { return assert!(!written.exists()) };
        assert_eq!(job.join().unwrap(), [Some(1_801)]);
        let expected = (0..900).map(|n| format!("[\"/{}\",{}]", n % 9, n / 9 + 1));
        assert!(fs::read_to_string(written).unwrap().lines().eq(expected));
    }

    #[test]
    fn a_followed_file_grows_and_is_rotated() {
        let ((folder, path), (sender, mut counts)) = (saved("app.log", "a\nb\n"), output());
        let job = dataflow! {
            #![parallel(3)]
            file(path, follow = true)
                -> key_by(|line| *line)
                -> count
                -> map(|(_, n)| n)
                -> send(sender)
        };
        let Some(job) = lead(job) else { return };
        assert_eq!(counts.take(2), [1, 1]);
        fs::File::options().append(true).open(&path).unwrap().write_all(b"a\n").unwrap();
        assert_eq!(counts.one(), 2);
        fs::rename(&path, folder.path().join("app.log.1")).unwrap();
        fs::write(&path, "a\nb\n").unwrap();
        assert_eq!(counts.take(2), [3, 2]);
        job.stop();
        job.join().unwrap();
        assert_eq!(counts.rest(), [0u64; 0]);
    }

    #[test]
    fn the_clients_of_listen_keep_their_order_and_their_watermarks() {
        let ((listener, address), (sender, mut sums)) = (bound(), output());
        let (taken, mut seen) = output();
        let job = dataflow! {
            #![parallel(3)]
            let events = listen(listener)
                -> fields::<(i64, u8)>(b' ')
                -> timestamps(|e| e.0)
                -> key_by(|e| e.1);
            events -> count -> send(taken);
            events
                -> window(tumbling(10ms), late = drop)
                -> count
                -> map(|(client, window, count)| (window.start, client, count))
                -> send(sender)
        };
        let Some(job) = lead(job) else { return };
        let mut clients = [0, 1].map(|_| TcpStream::connect(address).unwrap());
        for (client, line, count) in [(0, "1 0", 1), (1, "2 1", 1), (0, "99 0", 2), (1, "3 1", 2)] {
            writeln!(clients[client], "{line}").unwrap();
            assert_eq!(seen.one(), (client as u8, count));
        }
        writeln!(clients[1], "10 1").unwrap();
        let mut fired = sums.take(2);
        fired.sort();
        assert_eq!(fired, [(0, 0, 1), (0, 1, 2)]);
        job.stop();
        job.join().unwrap();
        assert_eq!(sums.rest(), [(10, 1, 1), (90, 0, 1)]);
    }

    #[test]
    fn a_reader_feeds_send_to_and_a_futures_sink() {
        let text: String = (0..5_000).map(|n| format!("{n}\n")).collect();
        let ((server, address), (sender, receiver)) = (bound(), futures::channel::mpsc::channel(2));
        let job = dataflow! {
            #![parallel(3)]
            let numbers = reader("numbers", io::Cursor::new(text.clone()))
                -> try_map(|line| line.parse::<u32>());
            numbers -> send_to(address.ip(), address.port());
            numbers -> sink(sender)
        };
        let Some(job) = lead(job.batch_limit(50)) else { return };
        let served = thread::spawn(move || io::read_to_string(server.accept().unwrap().0).unwrap());
        assert!(futures::executor::block_on(receiver.collect::<Vec<_>>()).into_iter().eq(0..5_000));
        assert!(served.join().unwrap() == text);
        job.join().unwrap();
    }

    #[test]
    fn unreadable_lines_go_to_their_stream_in_order() {
        let (_folder, path) = saved("mixed.txt", b"hit\n\xff\nmiss\n".repeat(40));
        let job = dataflow! {
            #![parallel(3)]
            file(path, errors = bad) -> contains("hit") -> window(all) -> count -> collect;
            bad -> map(|bad| bad.line) -> collect
        };
        let Some(job) = lead(job) else { return };
        assert_eq!(job.join().unwrap(), (vec![40], (0..40).map(|n| Some(3 * n + 2)).collect()));
    }

    #[test]
    fn a_loop_tags_the_lines_of_its_inputs() {
        let parts = [3, 0, 500].map(|lines| std::io::Cursor::new("line\n".repeat(lines)));
        let job = dataflow! {
            #![parallel(3)]
            union(for (tag, part) in parts.into_iter().enumerate() {
                reader("part", part) -> map(|_| tag)
            })
            -> key_by(|tag| *tag)
            -> window(all)
            -> count
            -> collect
        };
        let Some(job) = lead(job) else { return };
        let mut counts = job.join().unwrap();
        counts.sort();
        assert_eq!(counts, [(0, 3), (2, 500)]);
    }

    #[test]
    fn the_wall_clock_fires_windows_while_the_input_is_open() {
        let ((server, address), (sender, mut counts)) = (bound(), output());
        let job = dataflow! {
            #![parallel(3)]
            socket(address.ip(), address.port())
                -> words
                -> arrival_time
                -> key_by(|word| *word)
                -> window(tumbling(20ms))
                -> count
                -> map(|(.., count)| count)
                -> send(sender)
        };
        let Some(job) = lead(job) else { return };
        let mut client = server.accept().unwrap().0;
        for _ in 0..2 {
            client.write_all(b"a b c d\n").unwrap();
            assert_eq!(counts.take(4), [1; 4]);
        }
        drop(client);
        job.join().unwrap();
    }
}
