//! Parquet with workers, checkpoints, many files, and records whose fields vary.

use std::sync::atomic::{AtomicUsize, Ordering};

use dataflow::connector::{Context, Result, Sink, Write, Writer};
use dataflow::dataflow;
use serde::{Deserialize, Serialize};

use crate::kills::{self, RECORDS, given};
use crate::read;

#[test]
#[ignore = "the job that is killed"]
fn copy() {
    let [input, output, saved] = ["/in", "/out", "/saved"].map(|name| given("ROOT") + name);
    kills::run(dataflow! {
        #![parallel(kills::workers())]
        #![checkpoint(saved, every = 5ms)]
        parquet::<(u64, Vec<u64>)>(input)
            -> inspect(|_| kills::pace())
            -> write_files(output, roll = 30ms, format = parquet)
    });
}

#[test]
fn a_copy_is_exactly_once_through_kills() {
    for (processes, kills) in [(1, 25), (2, 5)] {
        let root = tempfile::tempdir().unwrap();
        let row = |n| (n, Vec::from_iter(0..n % 4));
        dataflow! {
            iter(0..RECORDS)
                -> map(row)
                -> write_files(root.path().join("in"), path = |row| row.0 % 3, format = parquet)
        }
        .run()
        .unwrap();
        kills::through_kills("jobs::copy", processes, kills, |command| {
            _ = command.env("ROOT", root.path())
        });
        let rows = read::<(u64, Vec<u64>)>(root.path().join("out")).unwrap();
        assert!(rows.iter().all(|found| *found == row(found.0)));
        kills::assert_each_once(rows.into_iter().map(|row| row.0));
    }
}

#[test]
fn each_of_many_files_has_its_own_watermark() {
    let folder = tempfile::tempdir().unwrap();
    dataflow! {
        iter(0..20_000_i64) -> write_files(folder.path(), path = |n| n / 100, format = parquet)
    }
    .run()
    .unwrap();
    std::fs::write(folder.path().join("_SUCCESS"), "").unwrap();
    let counts = dataflow! {
        #![parallel(2)]
        parquet::<i64>(folder.path())
            -> timestamps(|n| *n)
            -> window(tumbling(1s), late = drop)
            -> count
            -> map(|(_, count)| count)
            -> collect
    };
    assert_eq!(counts.batch_limit(30).run().unwrap(), [1000; 20]);

    // Most files still wait to be opened when the job has enough.
    let few = dataflow! { parquet::<i64>(folder.path()) -> take(150) -> collect };
    assert_eq!(few.run().unwrap().len(), 150);
}

#[test]
fn fields_may_come_late_and_in_any_order() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "kind")]
    enum Event {
        Ping,
        Move { x: i32, y: i32 },
        Jump { height: Vec<u8>, y: i32, x: i32 },
    }
    let (moved, jumped) = (Event::Move { x: 1, y: 2 }, Event::Jump { height: vec![3], y: 4, x: 5 });
    let events = [Event::Ping, moved.clone(), jumped, Event::Ping, moved];
    let folder = tempfile::tempdir().unwrap();
    dataflow! { iter(events.clone()) -> write_files(folder.path(), format = parquet) }
        .run()
        .unwrap();
    assert_eq!(read::<Event>(&folder).unwrap(), events);
}

#[test]
fn a_column_of_nulls_has_the_type_of_its_field() {
    use std::borrow::Cow;
    use std::sync::Arc;

    use dataflow::Decimal;

    fn file_of_a_null<T: Serialize + Send + 'static>() -> Vec<u8> {
        let (folder, rows) = (tempfile::tempdir().unwrap(), [(None::<T>,)]);
        dataflow! { iter(rows) -> write_files(folder.path(), format = parquet) }.run().unwrap();
        let mut paths = std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
        let part = paths.find(|path| path.extension().is_some_and(|it| it == "parquet"));
        std::fs::read(part.unwrap()).unwrap()
    }
    let (decimal, text) = (file_of_a_null::<Decimal<0>>(), file_of_a_null::<String>());
    assert_ne!(decimal, text);
    assert_eq!(file_of_a_null::<i128>(), decimal);
    assert_eq!(file_of_a_null::<u128>(), decimal);
    assert_eq!(file_of_a_null::<Cow<'static, str>>(), text);
    assert_eq!(file_of_a_null::<Arc<str>>(), text);
}

#[test]
fn a_large_part_has_several_row_groups() {
    let folder = tempfile::tempdir().unwrap();
    dataflow! { iter(0..300_000_u32) -> write_files(folder.path(), roll = 1h, format = parquet) }
        .run()
        .unwrap();
    assert!(read::<u32>(&folder).unwrap().into_iter().eq(0..300_000));
}

#[test]
fn a_row_may_borrow_its_text() {
    #[derive(Serialize, Deserialize)]
    struct Visit<'a> {
        page: &'a str,
        note: Option<&'a str>,
    }
    let folder = tempfile::tempdir().unwrap();
    let visit =
        |n: usize| Visit { page: ["/", "/pay"][n % 2], note: n.is_multiple_of(3).then_some("é") };
    dataflow! { iter(0..6000) -> map(visit) -> write_files(folder.path(), format = parquet) }
        .run()
        .unwrap();
    let job = dataflow! {
        #![parallel(2)]
        parquet::<Visit>(folder.path())
            -> filter(|visit| visit.note == Some("é"))
            -> key_by(|visit| visit.page)
            -> window(all)
            -> count
            -> collect
    };
    let mut counts = job.run().unwrap();
    counts.sort();
    assert_eq!(counts, [("/".to_owned(), 1000), ("/pay".to_owned(), 1000)]);
}

#[test]
fn a_field_that_swallows_an_error_leaves_the_next_rows_as_they_are() {
    use std::collections::BTreeMap;

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Size<N> {
        width: N,
        height: N,
    }
    #[derive(Serialize)]
    struct Written {
        size: Size<u32>,
        list: Vec<u32>,
        map: BTreeMap<u32, u32>,
    }
    #[derive(Debug, PartialEq, Deserialize)]
    struct Read {
        #[serde(deserialize_with = "or_none")]
        size: Option<Size<u8>>,
        #[serde(deserialize_with = "or_none")]
        list: Option<Vec<u8>>,
        #[serde(deserialize_with = "or_none")]
        map: Option<BTreeMap<u8, u8>>,
    }
    fn or_none<'de, D: serde::Deserializer<'de>, T: Deserialize<'de>>(
        value: D,
    ) -> Result<Option<T>, D::Error> {
        Ok(T::deserialize(value).ok())
    }

    let folder = tempfile::tempdir().unwrap();
    let written = [(300, 1), (2, 3), (4, 300), (5, 6)].map(|(width, height)| Written {
        size: Size { width, height },
        list: vec![width, height],
        map: [(width, height), (9, 9)].into(),
    });
    dataflow! { iter(written) -> write_files(folder.path(), format = parquet) }.run().unwrap();
    let expected = [None, Some((2, 3)), None, Some((5, 6))].map(|row| Read {
        size: row.map(|(width, height)| Size { width, height }),
        list: row.map(|(width, height)| vec![width, height]),
        map: row.map(|entry| [entry, (9, 9)].into()),
    });
    assert_eq!(read::<Read>(&folder).unwrap(), expected);
}

/// Counts the records between two flushes, which is a batch, and notes the most.
struct Batches<'a>(usize, &'a AtomicUsize);

impl Sink for Batches<'_> {
    type Writer = Self;

    fn open(&mut self, _: &Context<'_>) -> Result<Self> {
        Ok(Self(0, self.1))
    }
}

impl Writer for Batches<'_> {
    type Prepared = ();

    fn prepare(&mut self, _: &Context<'_>) -> Result<()> {
        Ok(())
    }

    fn flush(&mut self, _: &Context<'_>) -> Result<()> {
        self.1.fetch_max(std::mem::take(&mut self.0), Ordering::Relaxed);
        Ok(())
    }
}

impl Write<i64> for Batches<'_> {
    fn write(&mut self, _: i64, _: &Context<'_>) -> Result<()> {
        self.0 += 1;
        Ok(())
    }
}

#[test]
fn long_rows_come_in_small_batches() {
    const ROW_BYTES: usize = 16 << 10;
    let (folder, most) = (tempfile::tempdir().unwrap(), AtomicUsize::new(0));
    dataflow! {
        iter(0..2000_i64)
            -> map(|n| (n, format!("{n:ROW_BYTES$}")))
            -> write_files(folder.path(), format = parquet)
    }
    .run()
    .unwrap();
    dataflow! {
        parquet::<(i64, String)>(folder.path()) -> map(|row| row.0) -> write_to(Batches(0, &most))
    }
    .run()
    .unwrap();
    let bytes = most.into_inner() * ROW_BYTES;
    assert!((1..512 << 10).contains(&bytes), "a batch had {bytes} bytes");
}
