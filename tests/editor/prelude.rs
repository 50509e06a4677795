//! What the probes' jobs may name.

#![allow(dead_code)]

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Order {
    pub customer: String,
    pub cents: u64,
    pub time: i64,
}

impl Order {
    pub fn is_large(&self) -> bool {
        self.cents > 10_000
    }
}

#[derive(Clone)]
pub struct Settings {
    pub host: String,
    pub port: u16,
    pub patience: std::time::Duration,
}

pub fn all_orders() -> Vec<Order> {
    Vec::new()
}

pub fn label(_: &Settings, _: u16) -> char {
    'a'
}

pub fn receiver() -> tokio::sync::mpsc::Receiver<u8> {
    tokio::sync::mpsc::channel(1).1
}

pub fn sender() -> tokio::sync::mpsc::Sender<String> {
    tokio::sync::mpsc::channel(1).0
}

pub use connectors::{Nowhere, Numbers};

mod connectors {
    use dataflow::connector::{Context, Reader, Result, Sink, Source, Status, Values};

    pub struct Numbers;

    impl Source for Numbers {
        type Reader = Self;

        fn open(&mut self, _: &str, _: Option<()>, _: &Context<'_>) -> Result<Self> {
            Ok(Self)
        }
    }

    impl Reader for Numbers {
        type Batch = Values<u8>;
        type Position = ();

        fn read(&mut self, _: &mut Values<u8>, _: &Context<'_>) -> Result<Status> {
            Ok(Status::Ended)
        }

        fn position(&self) {}
    }

    pub struct Nowhere;

    impl Sink for Nowhere {
        type Writer = Vec<String>;

        fn open(&mut self, _: &Context<'_>) -> Result<Vec<String>> {
            Ok(Vec::new())
        }
    }
}

/// Whether an odd number of the records are odd.
pub struct Parity;

impl dataflow::Aggregate<u8> for Parity {
    type State = bool;
    type Output = bool;

    fn empty(&self) -> bool {
        false
    }

    fn add(&self, is_odd: &mut bool, number: &u8) {
        *is_odd ^= number % 2 == 1;
    }

    fn merge(&self, is_odd: &mut bool, other: bool) {
        *is_odd ^= other;
    }

    fn finish(&self, is_odd: &bool) -> bool {
        *is_odd
    }
}
