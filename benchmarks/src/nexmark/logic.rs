//! The per-record logic of the queries, identical in every engine.

use compact_str::CompactString;

use super::Event;

/// The size of every window, and the gap between sessions.
pub const WINDOW_MS: i64 = 10_000;
/// The distance between the windows of q5.
pub const SLIDE_MS: i64 = 2_000;

/// Ordered by price first.
#[derive(Clone, Copy, Hash, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bid {
    pub price: usize,
    pub auction: usize,
    pub bidder: usize,
    pub time: i64,
}

#[derive(Clone, Copy, Hash)]
pub struct Auction {
    pub id: usize,
    pub seller: usize,
    pub reserve: usize,
    pub time: i64,
}

/// Its strings are stored inline, so that no engine pays an allocation to copy one.
#[derive(Clone, Hash)]
pub struct Person {
    pub id: usize,
    pub name: CompactString,
    pub city: CompactString,
    pub state: CompactString,
    pub time: i64,
}

/// A record of either side of a join.
#[derive(Clone)]
pub enum Side {
    Person(Person),
    Auction(Auction),
}

impl Side {
    #[inline]
    pub fn seller(&self) -> usize {
        match self {
            Self::Person(person) => person.id,
            Self::Auction(auction) => auction.seller,
        }
    }

    #[inline]
    pub fn time(&self) -> i64 {
        match self {
            Self::Person(person) => person.time,
            Self::Auction(auction) => auction.time,
        }
    }
}

#[inline]
pub fn bid(event: &Event) -> Option<Bid> {
    let Event::Bid(bid) = event else { return None };
    let time = bid.date_time as i64;
    Some(Bid { price: bid.price, auction: bid.auction, bidder: bid.bidder, time })
}

#[inline]
pub fn auction(event: &Event) -> Option<Auction> {
    let Event::Auction(auction) = event else { return None };
    let time = auction.date_time as i64;
    Some(Auction { id: auction.id, seller: auction.seller, reserve: auction.reserve, time })
}

#[inline]
pub fn person(event: &Event) -> Option<Person> {
    let Event::Person(person) = event else { return None };
    let [name, city, state] = [&person.name, &person.city, &person.state].map(CompactString::new);
    Some(Person { id: person.id, name, city, state, time: person.date_time as i64 })
}

#[inline]
pub fn side(event: &Event) -> Option<Side> {
    auction(event).map(Side::Auction).or_else(|| person(event).map(Side::Person))
}

/// q1.
#[inline]
pub fn in_euros(bid: Bid) -> Bid {
    Bid { price: bid.price * 908 / 1000, ..bid }
}

/// q2.
#[inline]
pub fn is_watched(bid: &Bid) -> bool {
    bid.auction.is_multiple_of(123)
}

/// q3: the people of three states, and the auctions of one category.
#[inline]
pub fn is_local(event: &Event) -> bool {
    match event {
        Event::Person(person) => matches!(person.state.as_str(), "or" | "id" | "ca"),
        Event::Auction(auction) => auction.category == 10,
        Event::Bid(_) => false,
    }
}

/// What q3 keeps for one seller.
#[derive(Clone, Default)]
pub struct Seller {
    person: Option<Person>,
    /// The auctions that came before the person.
    waiting: Vec<Auction>,
}

impl Seller {
    #[inline]
    pub fn join(&mut self, side: Side, mut emit: impl FnMut((Person, Auction))) {
        match (side, &self.person) {
            (Side::Auction(auction), Some(person)) => emit((person.clone(), auction)),
            (Side::Auction(auction), None) => self.waiting.push(auction),
            (Side::Person(person), _) => {
                for auction in std::mem::take(&mut self.waiting) {
                    emit((person.clone(), auction));
                }
                self.person = Some(person);
            }
        }
    }
}
