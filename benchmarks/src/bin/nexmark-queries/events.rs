//! The input files, and the flows that read them.

use std::collections::HashMap;

use dataflow::{dataflow, flow};
use nexmark::EventGenerator;
use nexmark::config::NexmarkConfig;
use nexmark::event::Event;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Bid {
    pub auction: u64,
    pub bidder: u64,
    pub price: u64,
    pub date_time: i64,
}

#[derive(Clone, Copy, Deserialize)]
pub struct BidWithChannel<'a> {
    pub auction: u64,
    pub bidder: u64,
    pub price: u64,
    pub date_time: i64,
    pub channel: &'a str,
}

#[derive(Deserialize)]
pub struct BidWithText<'a> {
    pub auction: u64,
    pub bidder: u64,
    pub price: u64,
    pub date_time: i64,
    pub channel: &'a str,
    pub url: &'a str,
    pub extra: &'a str,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Auction {
    pub id: u64,
    pub seller: u64,
    pub category: u64,
    pub reserve: u64,
    pub date_time: i64,
    pub expires: i64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Person {
    pub id: u64,
    pub name: String,
    pub city: String,
    pub state: String,
    pub date_time: i64,
}

flow! {
    pub fn bids() -> Timed<Bid> {
        file("bids.json") -> json::<Bid> -> timestamps(|bid| bid.date_time)
    }

    pub fn auctions() -> Timed<Auction> {
        file("auctions.json") -> json::<Auction> -> timestamps(|auction| auction.date_time)
    }

    pub fn people() -> Timed<Person> {
        file("people.json") -> json::<Person> -> timestamps(|person| person.date_time)
    }
}

/// The side input of q13.
pub type Labels = HashMap<u64, String>;

/// The events span a midnight.
pub fn generate(count: usize) -> anyhow::Result<()> {
    const MIDNIGHT: u64 = 19_675 * 86_400_000;
    let config =
        NexmarkConfig { base_time: MIDNIGHT - count as u64 / 20, ..NexmarkConfig::default() };
    dataflow! {
        let events = iter(EventGenerator::new(config).take(count));
        events
            -> filter_map(|it| if let Event::Bid(bid) = it { Some(bid) } else { None })
            -> to_json
            -> write("bids.json");
        events
            -> filter_map(|it| if let Event::Auction(auction) = it { Some(auction) } else { None })
            -> to_json
            -> write("auctions.json");
        events
            -> filter_map(|it| if let Event::Person(person) = it { Some(person) } else { None })
            -> to_json
            -> write("people.json");
        iter((0..10_000).step_by(2))
            -> map(|key| format!("{key},label-{key}"))
            -> write("labels.csv");
    }
    .run()?;
    Ok(())
}
