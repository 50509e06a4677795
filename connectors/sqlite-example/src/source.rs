use std::path::PathBuf;

use dataflow_core::{Batch, Context, Reader, Result, Source, Status, Values};
use rusqlite::{Connection, OpenFlags};

use crate::Row;

/// The table `events (id integer primary key, body text)` of a database, in order of `id`.
pub struct Events(pub PathBuf);

pub struct Cursor {
    db: Connection,
    last_id: i64,
}

impl Source for Events {
    type Reader = Cursor;

    fn open(&mut self, _: &str, last_id: Option<i64>, _: &Context<'_>) -> Result<Cursor> {
        let db = Connection::open_with_flags(&self.0, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        Ok(Cursor { db, last_id: last_id.unwrap_or(i64::MIN) })
    }
}

impl Reader for Cursor {
    type Batch = Values<Row>;
    type Position = i64;

    fn read(&mut self, batch: &mut Values<Row>, cx: &Context<'_>) -> Result<Status> {
        let query = "select id, body from events where id > ? order by id limit ?";
        let page = (self.last_id, i64::try_from(cx.limit())?);
        for row in self.db.prepare(query)?.query_map(page, |row| Row::try_from(row))? {
            let row = row?;
            self.last_id = row.0;
            batch.push(row);
        }
        Ok(if batch.is_empty() { Status::Ended } else { Status::More })
    }

    fn position(&self) -> i64 {
        self.last_id
    }
}
