//! A record arrives on another worker as it left, whatever its serde derive says, or the job fails.

use std::collections::{HashMap, HashSet};
use std::error::Error as _;
use std::fmt::Debug;
use std::marker::PhantomData;
use std::thread;

use dataflow::{Cluster, ErrorKind, Job, dataflow};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::file_of;
use crate::support::assert_mentions;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Level {
    #[serde(skip)]
    #[expect(dead_code, reason = "it only shifts the others")]
    Unknown,
    Low,
    Mid,
    High,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type")]
enum Event {
    Click {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        note: Option<u8>,
        tags: HashSet<u8>,
        #[serde(flatten)]
        rest: HashMap<String, f64>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Patch(Option<Option<u8>>, u128);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Sale {
    shop: u64,
    #[serde(skip)]
    amount: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Price(#[serde(deserialize_with = "in_cents")] u64);

fn in_cents<'de, D: Deserializer<'de>>(euros: D) -> Result<u64, D::Error> {
    u64::deserialize(euros).map(|euros| 100 * euros)
}

/// What the first of two processes gets, each with one worker. Here they are threads.
fn on_a_cluster<T: Send>(job: impl Fn() -> Job<'static, T> + Sync) -> dataflow::Result<T> {
    let hosts = crate::cluster::hosts(2);
    let run = |process| {
        job()
            .cluster(Cluster::new(hosts.split(','), process, "a secret for the tests alone")?)
            .run()
    };
    thread::scope(|scope| {
        scope.spawn(|| run(1).is_ok());
        run(0)
    })
}

/// Sends copies of `record` to the owners of many keys, and back.
fn round_trip<T>(workers: usize, record: T) -> Job<'static, Vec<T>>
where
    T: Clone + Debug + Send + Serialize + serde::de::DeserializeOwned + 'static,
{
    dataflow! {
        #![parallel(workers)]
        iter(std::iter::repeat_n(record, 16).enumerate())
            -> key_by(|numbered| numbered.0)
            -> process((), |_, (_, record), ctx| ctx.emit(record))
            -> collect
    }
}

macro_rules! arrives {
    ($record:expr, $run:expr) => {{
        let record = $record;
        assert_eq!($run(record.clone()).unwrap(), vec![record; 16]);
    }};
}

fn click() -> Event {
    let rest = (0..9).map(|n| (n.to_string(), 0.1 * f64::from(n))).collect();
    Event::Click { note: None, tags: (0..9).collect(), rest }
}

#[test]
fn between_threads_every_record_arrives_whole() {
    arrives!(Sale { shop: 1, amount: 5 }, |record| round_trip(3, record).run());
    arrives!((Level::Low, Level::Mid, Price(3), click()), |record| round_trip(3, record).run());
}

#[test]
fn a_key_arrives_whole_too() {
    #[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
    struct Shop(#[serde(skip)] u8, ());
    let job = dataflow! {
        #![parallel(2)]
        iter(0..9) -> key_by(|n| Shop(n % 3, ())) -> window(all) -> count -> collect
    };
    assert_eq!(Vec::from_iter(job.run().unwrap().into_iter().map(|total| total.1)), [3, 3, 3]);
}

#[test]
fn moved_records_keep_their_borrows_through_two_exchanges() {
    let lines = Vec::from_iter((0..60_000).map(|n| format!("{} line {n}", n % 97)));
    let (file, suffix) = (file_of(&lines), String::from("!"));
    let job = dataflow! {
        #![parallel(3)]
        file(file.path())
            -> map(move |line| (line, suffix.as_str()))
            -> key_by(|pair| &pair.0[..2])
            -> process((), |_, pair, ctx| ctx.emit(pair))
            -> map(|(line, end)| (line, end))
            -> collect
    };
    let found = job.batch_limit(500).run().unwrap();
    assert!(found.into_iter().eq(lines.into_iter().map(|line| (line, "!".to_owned()))));
}

#[test]
fn between_processes_a_record_keeps_its_names() {
    fn run<T>(record: T) -> dataflow::Result<Vec<T>>
    where
        T: Clone + Debug + Send + Sync + Serialize + serde::de::DeserializeOwned + 'static,
    {
        on_a_cluster(|| round_trip(1, record.clone()))
    }
    arrives!((Level::Low, Level::High, click(), Sale { shop: 1, amount: 0 }), run);
    arrives!(Patch(Some(None), u128::MAX), run);
    for (error, name) in [
        (run(Sale { shop: 1, amount: 5 }).unwrap_err(), "Sale"),
        (run(Price(3)).unwrap_err(), "Price"),
    ] {
        assert_eq!(error.kind(), ErrorKind::Cluster);
        assert_mentions(error, &[name, "cannot cross whole"]);
    }
}

/// The first record of a type decides whether it is flat, and that must hold for the later ones.
#[test]
fn a_later_record_may_differ_from_the_first() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Note {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        text: Option<String>,
        #[serde(deserialize_with = "in_cents")]
        price: u64,
    }
    let run = |notes: &[Note]| {
        on_a_cluster(|| {
            let notes = notes.iter().flat_map(|note| vec![note.clone(); 16]).collect::<Vec<_>>();
            dataflow! {
                #![parallel(1)]
                iter(notes.into_iter().enumerate())
                    -> key_by(|numbered| numbered.0)
                    -> process((), |_, (_, note), ctx| ctx.emit(note))
                    -> collect
            }
        })
    };
    let first = Note { text: Some("a".into()), price: 0 };
    let bare = Note { text: None, price: 0 };
    assert_eq!(run(&[first.clone(), bare.clone()]).unwrap()[15..17], [first.clone(), bare]);
    assert_mentions(
        run(&[first.clone(), Note { price: 1, ..first }]).unwrap_err(),
        &["cannot cross whole"],
    );
}

#[test]
fn a_skipped_field_is_noticed_without_debug() {
    #[derive(Serialize, Deserialize)]
    struct Opaque {
        shop: u32,
        #[serde(skip)]
        amount: u64,
    }
    let job = || {
        dataflow! {
            #![parallel(1)]
            iter(0..16)
                -> map(|shop| vec![Opaque { shop, amount: 5 }])
                -> key_by(|sales| sales[0].shop)
                -> fold(0, |total, sales| total + sales[0].amount)
                -> collect
        }
    };
    assert_eq!(job().run().unwrap()[0], (0, 5));
    assert_mentions(on_a_cluster(job).unwrap_err(), &["skips a field of `Opaque`", "`Debug`"]);
}

#[test]
fn a_record_that_is_not_send_is_encoded_and_a_panic_in_that_is_named() {
    #[derive(Deserialize)]
    struct Local(u8, PhantomData<*const ()>);
    impl Serialize for Local {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            assert!(self.0 < 9, "it cannot be written");
            serializer.serialize_tuple_struct("Local", 2).and_then(|mut fields| {
                use serde::ser::SerializeTupleStruct;
                fields
                    .serialize_field(&self.0)
                    .and(fields.serialize_field(&self.1))
                    .and(fields.end())
            })
        }
    }
    let job = |count| {
        dataflow! {
            #![parallel(2)]
            iter(0..count)
                -> map(|n| Local(n, PhantomData))
                -> fold(0, |sum, local| sum + local.0)
                -> collect
        }
    };
    assert_eq!(job(4).run().unwrap(), [0, 1, 3, 6]);
    let error = job(12).run().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Panic);
    assert_mentions(error, &["panicked: it cannot be written"]);
}

#[test]
fn an_error_keeps_its_source_from_any_worker() {
    let job = dataflow! {
        #![parallel(3)]
        iter(0..999u32) -> try_map(u8::try_from) -> for_each(drop)
    };
    assert!(job.run().unwrap_err().source().unwrap().is::<std::num::TryFromIntError>());
}

#[test]
fn processes_whose_windows_differ_refuse_each_other() {
    let hosts = crate::cluster::hosts(2);
    let [first, second] = [0, 1].map(|process| {
        let cluster = Cluster::new(hosts.split(','), process, "a secret for the tests alone");
        let job = dataflow! {
            #![parallel(1)]
            iter(0..9) -> window(count(2 + process)) -> count -> print
        };
        job.cluster(cluster.unwrap()).spawn()
    });
    assert_mentions(second.join().unwrap_err(), &["different jobs"]);
    first.cancel();
}
