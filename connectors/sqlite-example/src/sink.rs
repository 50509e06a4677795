use std::path::PathBuf;

use dataflow_core::{Context, Result, Sink, Transaction};
use rusqlite::Connection;

use crate::Row;

const TABLES: &str = "create table if not exists archive (id integer, body text);
                      create table if not exists commits (id text primary key)";

/// The table `archive` of a database. Rows wait in the checkpoint, and then appear exactly once.
pub struct Archive(pub PathBuf);

impl Sink for Archive {
    type Writer = Vec<Row>;

    fn open(&mut self, _: &Context<'_>) -> Result<Vec<Row>> {
        Connection::open(&self.0)?.execute_batch(TABLES)?;
        Ok(Vec::new())
    }

    fn commit(&mut self, id: Transaction, rows: Vec<Row>, _: &Context<'_>) -> Result<()> {
        let mut db = Connection::open(&self.0)?;
        let transaction = db.transaction()?;
        // The id is stored together with the rows, so a commit that is repeated finds it.
        if transaction.execute("insert or ignore into commits values (?)", [id.to_string()])? == 1 {
            let mut insert = transaction.prepare("insert into archive values (?, ?)")?;
            rows.into_iter().try_for_each(|row| insert.execute(row).map(drop))?;
        }
        Ok(transaction.commit()?)
    }
}
