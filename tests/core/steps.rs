//! Each source, step and sink, and what they do with borrowed and bad records.

use std::fs;

use dataflow::dataflow;
use tokio::sync::mpsc;

use crate::support::{HOST, assert_fails, serve_and_wait, sorted, text};

#[test]
fn steps_act_as_an_iterators_do() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..50 {
        let numbers: Vec<u32> = (0..random.usize(..300)).map(|_| random.u32(..50)).collect();
        let (limit, mut seen, mut expected_seen) = (random.usize(..900), 0, 0);
        let expected: Vec<_> = (numbers.iter().map(|n| n + 1).filter(|n| n % 3 != 0))
            .flat_map(|n| 0..n % 7)
            .filter_map(|n| n.checked_sub(2))
            .inspect(|_| expected_seen += 1)
            .take(limit)
            .collect();
        let job = dataflow! {
            iter(&numbers)
                -> map(|n| n + 1)
                -> filter(|n| n % 3 != 0)
                -> flat_map(|n| 0..n % 7)
                -> filter_map(|n| n.checked_sub(2))
                -> inspect(|_| seen += 1)
                -> take(limit)
                -> collect
        };
        assert_eq!(job.batch_limit(random.usize(1..20)).run().unwrap(), expected);
        assert_eq!(seen, expected_seen);
    }
}

#[test]
fn files_are_read_and_written() {
    let folder = tempfile::tempdir().unwrap();
    let (input, output) = (folder.path().join("in.txt"), folder.path().join("out.txt"));
    fs::write(&input, "a b\r\nc").unwrap();
    fs::write(&output, "old contents, longer than the new").unwrap();
    dataflow! { file(input) -> words -> map(|word| (word, 1)) -> write(output) }.run().unwrap();
    assert_eq!(fs::read_to_string(output).unwrap(), "(\"a\", 1)\n(\"b\", 1)\n(\"c\", 1)\n");
}

#[test]
fn a_futures_stream_is_a_source() {
    let job = dataflow! { stream(futures::stream::iter(1..=3)) -> map(|n| n * 2) -> collect };
    assert_eq!(job.run().unwrap(), [2, 4, 6]);
}

#[tokio::test]
async fn channels_feed_and_drain_a_job() {
    let ((input, receiver), (sender, mut output)) = (mpsc::channel(1), mpsc::channel(1));
    let job = dataflow! { channel(receiver) -> flat_map(|n: u32| [n; 2]) -> send(sender) }.spawn();
    for n in 0..300 {
        input.send(n).await.unwrap();
        assert_eq!([output.recv().await, output.recv().await], [Some(n); 2]);
    }
    drop(input);
    assert_eq!(output.recv().await, None);
    job.await.unwrap();
}

#[test]
fn a_declared_type_steers_inference() {
    let job = dataflow! {
        let numbers: u64 = elements("1", "2") -> map(|text| text.parse().unwrap());
        let lines: &str = reader("text", text("a"));
        let nothing: char = iter([]);
        numbers -> map(|n| n.pow(2)) -> collect;
        lines -> collect;
        nothing -> collect
    };
    assert_eq!(job.run().unwrap(), (vec![1, 4], vec!["a".to_owned()], vec![]));
}

#[test]
fn steps_borrow_from_their_line() {
    let mut addresses = Vec::new();
    let job = dataflow! {
        reader("text", text("ab cd"))
            -> inspect(|line| assert_eq!(*line, "ab cd"))
            -> flat_map(|line| line.split(' '))
            -> map(str::trim)
            -> for_each(|word| addresses.push(word.as_ptr().addr()))
    };
    job.run().unwrap();
    assert_eq!(addresses[1] - addresses[0], "ab ".len());
}

#[test]
fn kept_borrows_become_owned_through_two_levels() {
    let (sender, mut receiver) = mpsc::unbounded_channel::<(String, Vec<u8>)>();
    let job = dataflow! {
        let lines = reader("text", text("k=v"));
        lines -> map(|line| (line, Some(line), (line, 1))) -> collect;
        lines -> map(|line| line.split_once('=')) -> collect;
        lines -> map(|line| (line, line.as_bytes())) -> send(sender)
    };
    let owned = str::to_owned;
    let expected = (owned("k=v"), Some(owned("k=v")), (owned("k=v"), 1));
    assert_eq!(job.run().unwrap(), (vec![expected], vec![Some((owned("k"), owned("v")))]));
    assert_eq!(receiver.try_recv().unwrap(), (owned("k=v"), b"k=v".to_vec()));
}

#[test]
fn a_bad_record_stops_the_job_after_those_before_it() {
    let mut seen = Vec::new();
    let job = dataflow! {
        reader("numbers.txt", text("1\n2\n3x\n4\n")) -> parse::<u8> -> for_each(|n| seen.push(n))
    };
    assert_fails(job.run(), &["numbers.txt, line 3", "\"3x\"", "invalid digit", "parse::<u8>"]);
    assert_eq!(seen, [1, 2]);
}

#[test]
fn bad_records_can_be_a_stream() {
    let job = dataflow! {
        reader("in", text("1\nx\n300\n4"))
            -> parse::<u32>(errors = bad)
            -> try_map(u8::try_from, errors = bad)
            -> collect;
        bad -> map(|bad| (bad.input, bad.line, bad.text)) -> collect
    };
    let (good, bad) = job.run().unwrap();
    let at = |line, text: &str| (Some("in".to_owned()), Some(line), Some(text.to_owned()));
    assert_eq!((good, bad), (vec![1, 4], vec![at(2, "x"), at(3, "300")]));
}

#[test]
fn dropped_records_are_counted() {
    let job =
        dataflow! { elements("1", "x", "y") -> parse::<u8>(errors = drop) -> collect }.spawn();
    crate::support::wait_until(|| job.is_finished());
    assert_eq!(job.metrics().steps[1].bad, 2);
    assert_eq!(job.join().unwrap(), [1]);
}

#[test]
fn a_satisfied_take_closes_only_the_sources_that_nothing_else_needs() {
    let (port, server) = serve_and_wait("a\nb\n");
    let (sender, receiver) = mpsc::unbounded_channel::<&str>();
    let job = dataflow! { (socket(HOST, port) -> take(1)) | channel(receiver) -> collect }.spawn();
    server.join().unwrap();
    sender.send("after").unwrap();
    drop(sender);
    assert_eq!(sorted(job.join().unwrap()), ["a", "after"]);
}

#[test]
fn take_ends_endless_streams() {
    let job = dataflow! {
        let naturals = iter(0u64..);
        naturals -> take(0) -> collect;
        naturals -> take(2) -> collect;
        naturals -> flat_map(|_| 7u8..) -> take(3) -> collect
    };
    assert_eq!(job.run().unwrap(), (vec![], vec![0, 1], vec![7, 8, 9]));
}
