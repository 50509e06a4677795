//! Borrowed records, watermarks and metrics.

use std::sync::atomic::Ordering::SeqCst;

use dataflow::connector::{
    Batch, Collector, Context, Location, Reader, Result, Severity, Source, Status, Stop,
};
use dataflow::{BadRecord, InputState, dataflow};

use crate::fixtures::{Numbers, Store};
use crate::support::{assert_mentions, eventually, output};

/// Text such as `a=1;b=2`, as a source and as its own batch.
#[derive(Default)]
struct Settings(String);

struct Setting<'b> {
    key: &'b str,
    value: &'b str,
}

impl Source for Settings {
    type Reader = Self;

    fn open(&mut self, _: &str, _: Option<()>, _: &Context<'_>) -> Result<Self> {
        Ok(std::mem::take(self))
    }
}

impl Reader for Settings {
    type Batch = Self;
    type Position = ();

    fn read(&mut self, batch: &mut Self, _: &Context<'_>) -> Result<Status> {
        std::mem::swap(self, batch);
        Ok(Status::Ended)
    }

    fn position(&self) {}
}

impl Batch for Settings {
    type Record<'b> = Setting<'b>;

    fn clear(&mut self) {
        self.0.clear();
    }

    fn len(&self) -> usize {
        self.0.split_terminator(';').count()
    }

    fn feed<'b>(&'b self, collector: &mut impl Collector<Setting<'b>>) -> Result<(), Stop> {
        for (offset, text) in (0..).zip(self.0.split_terminator(';')) {
            collector.locate(Location::Offset(offset));
            match text.split_once('=') {
                Some((key, value)) => collector.collect(Setting { key, value })?,
                None => collector.reject(BadRecord::new("it has no `=`"), Severity::Error)?,
            }
        }
        Ok(())
    }
}

#[test]
fn records_borrow_from_a_batch_of_the_users_own() {
    let settings = Settings("a=xx;b=y;oops;a=zzz".to_owned());
    let job = dataflow! {
        read_from(settings, errors = bad)
            -> key_by(|setting| setting.key)
            -> sum(|setting| setting.value.len())
            -> collect;
        bad -> map(|bad| bad.cause) -> collect;
    };
    let (sums, bad) = job.run().unwrap();
    assert_eq!(sums, [("a".to_owned(), 2), ("b".to_owned(), 1), ("a".to_owned(), 5)]);
    assert_eq!(bad, ["it has no `=`"]);
}

#[test]
fn time_follows_the_slowest_split() {
    let (numbers, (sender, mut counts)) = (Numbers::new(2, 3000), output());
    numbers.pause_at.store(1500, SeqCst);
    let job = dataflow! {
        read_from(numbers.clone())
            -> timestamps(|time| *time)
            -> window(tumbling(1s), late = drop)
            -> count
            -> map(|(_, count)| count)
            -> send(sender)
    }
    .spawn();
    eventually(|| (job.metrics().steps[0].records_out == 4500).then_some(()));
    assert_eq!(counts.one(), 1000);
    assert!(counts.rest().is_empty(), "the second split is far ahead, but closes no window");
    numbers.pause_at.store(i64::MAX, SeqCst);
    job.join().unwrap();
    assert_eq!(counts.rest(), [1000; 5]);
}

#[test]
fn the_metrics_show_a_users_connectors() {
    let (numbers, store) = (Numbers::new(1, 10), Store::default());
    numbers.pause_at.store(7, SeqCst);
    let job = dataflow! { read_from(numbers) -> write_to(store.clone()) };
    #[cfg(feature = "dashboard")]
    let job = job.dashboard("127.0.0.1:0");
    let job = job.spawn();
    // With no checkpoint, and before the job ends.
    eventually(|| (store.numbers().len() == 7).then_some(()));

    let is_idle = |metrics: &dataflow::Metrics| metrics.inputs[0].state == InputState::Idle;
    let metrics = eventually(|| Some(job.metrics()).filter(is_idle));
    let [input] = &metrics.inputs[..] else { panic!("{:?}", metrics.inputs) };
    assert_eq!((&*input.name, input.records, input.bytes), ("the numbers", 7, Some(56)));
    let lines = [
        r#"input_records_total{input="0",step="0",name="the numbers"} 7"#,
        r#"records_in_total{step="1",kind="write_to"} 7"#,
        r#"text="write_to(store.clone())""#,
    ];
    assert_mentions(metrics.to_prometheus(), &lines);
    #[cfg(feature = "dashboard")]
    {
        let address = job.dashboard_address().unwrap();
        assert_mentions(get(address, "/metrics"), &lines);
        assert_mentions(get(address, "/metrics.json"), &["the numbers", "write_to(store"]);
    }
    job.stop();
    job.join().unwrap();
}

#[cfg(feature = "dashboard")]
fn get(address: std::net::SocketAddr, path: &str) -> String {
    use std::io::Write;

    let mut stream = std::net::TcpStream::connect(address).unwrap();
    write!(stream, "GET {path} HTTP/1.0\r\nHost: localhost\r\n\r\n").unwrap();
    std::io::read_to_string(stream).unwrap()
}
