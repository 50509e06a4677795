//! Both connectors in a job, and each through a hundred kills.

use std::ops::Range;
use std::path::Path;

use dataflow::connector::Result;
use dataflow::dataflow;
use dataflow_sqlite_example::{Archive, Events};
use dataflow_testkit::{Guarantee, Kit};
use rusqlite::Connection;

fn insert_events(database: &Path, ids: Range<u64>) -> Result<()> {
    let db = Connection::open(database)?;
    db.execute_batch("begin; create table events (id integer primary key, body text)")?;
    let mut insert = db.prepare("insert into events values (?1, 'event ' || ?1)")?;
    for id in ids {
        insert.execute([id as i64])?;
    }
    Ok(db.execute_batch("commit")?)
}

fn archived_ids(database: &Path) -> Result<Vec<u64>> {
    let db = Connection::open(database)?;
    let mut select = db.prepare("select id from archive where body = 'event ' || id")?;
    select.query_map([], |row| row.get::<_, i64>(0))?.map(|id| Ok(id? as u64)).collect()
}

#[test]
fn a_job_without_checkpoints_copies_rows() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let database = folder.path().join("db");
    insert_events(&database, 0..6)?;
    let (events, archive) = (Events(database.clone()), Archive(database.clone()));
    dataflow! { read_from(events) -> filter(|row| row.0 % 2 == 1) -> write_to(archive) }.run()?;
    assert_eq!(archived_ids(&database)?, [1, 3, 5]);
    Ok(())
}

#[test]
fn the_source_is_exactly_once() {
    let report = Kit::new().kills(100).source(
        |folder, numbers| insert_events(&folder.join("db"), numbers),
        |folder| Events(folder.join("db")),
        |(id, _body)| id as u64,
    );
    println!("{report}");
    report.assert(Guarantee::ExactlyOnce);
}

#[test]
fn the_sink_is_exactly_once() {
    let report = Kit::new().kills(100).sink(
        |folder| Archive(folder.join("db")),
        |number| (number as i64, format!("event {number}")),
        |folder| archived_ids(&folder.join("db")),
    );
    println!("{report}");
    report.assert(Guarantee::ExactlyOnce);
}

/// The manual's doctests cannot link to SQLite, so what it shows of this crate is checked here.
#[test]
fn the_manual_quotes_this_code() {
    let code = [include_str!("kit.rs"), include_str!("../src/sink.rs")].concat();
    let blocks = include_str!("../../../docs/connectors.md").split("```rust,ignore\n").skip(1);
    let quotes: Vec<_> = blocks.filter_map(|block| block.split("```").next()).collect();
    assert!(!quotes.is_empty());
    for quote in quotes {
        assert!(code.contains(quote), "the manual is out of date:\n{quote}");
    }
}
