//! `postgres` of `dataflow!`, on `tokio-postgres`. Programs get it with the feature `postgres` of
//! `dataflow-dsl`.
//!
//! Rows are run in an open transaction as they come, and are also kept for the checkpoint. Once that
//! is saved, the transaction is committed together with its id. After a crash or a lost connection
//! the rows are run again, unless the server has that id. So no prepared transaction is needed, and
//! a row that the server refuses fails the job before a checkpoint holds it.

#![cfg(feature = "client")]

mod address;
mod connection;
mod failure;
mod grouping;
mod parameters;
mod rows;
mod session;
mod sink;
mod tls;

pub use sink::postgres;
