//! The stateful queries, for the peers whose library leaves them to the user. They rely on the
//! events being in order of time.

use std::collections::VecDeque;
use std::hash::Hash;

use super::logic::{Auction, Bid, Person, SLIDE_MS, Seller, Side, WINDOW_MS};

type ById<V> = hashbrown::HashMap<usize, V, foldhash::fast::RandomState>;

/// The state of one query.
pub trait State: Default + Clone + Send + 'static {
    type Record: Clone + Send;
    type Row: Hash + Clone + Send;

    fn add(&mut self, record: Self::Record, rows: &mut Vec<Self::Row>);
    /// No record before `frontier` is still to come.
    fn close(&mut self, _frontier: i64, _rows: &mut Vec<Self::Row>) {}
}

/// A state for each span of `SIZE` milliseconds that is open, with its end.
#[derive(Clone, Default)]
struct Spans<S, const SIZE: i64>(VecDeque<(i64, S)>);

impl<S: Default, const SIZE: i64> Spans<S, SIZE> {
    #[inline]
    fn at(&mut self, time: i64) -> &mut S {
        if self.0.back().is_none_or(|(end, _)| *end <= time) {
            self.0.push_back((time - time.rem_euclid(SIZE) + SIZE, S::default()));
        }
        &mut self.0.back_mut().expect("a span is open").1
    }

    fn pop_ended(&mut self, frontier: i64) -> Option<(i64, S)> {
        self.0.pop_front_if(|(end, _)| *end <= frontier)
    }
}

/// q3.
#[derive(Clone, Default)]
pub struct LocalItems(ById<Seller>);

impl State for LocalItems {
    type Record = Side;
    type Row = (Person, Auction);

    #[inline]
    fn add(&mut self, side: Side, rows: &mut Vec<Self::Row>) {
        self.0.entry(side.seller()).or_default().join(side, |row| rows.push(row));
    }
}

/// q5. A bid is counted once, in its pane, and panes are added to and taken from a running total.
#[derive(Clone, Default)]
pub struct HotItems {
    filling: Spans<ById<u64>, SLIDE_MS>,
    counted: Spans<ById<u64>, SLIDE_MS>,
    totals: ById<u64>,
    last_end: i64,
}

impl HotItems {
    fn next_end(&self) -> Option<i64> {
        match self.totals.is_empty() {
            true => self.filling.0.front().map(|(end, _)| *end),
            false => Some(self.last_end + SLIDE_MS),
        }
    }
}

impl State for HotItems {
    type Record = Bid;
    /// The window's end, the number of bids and the auction.
    type Row = (i64, (u64, usize));

    #[inline]
    fn add(&mut self, bid: Bid, _: &mut Vec<Self::Row>) {
        *self.filling.at(bid.time).entry(bid.auction).or_default() += 1;
    }

    fn close(&mut self, frontier: i64, rows: &mut Vec<Self::Row>) {
        while let Some(end) = self.next_end().filter(|&end| end <= frontier) {
            self.last_end = end;
            if let Some((_, pane)) = self.filling.pop_ended(end) {
                pane.iter().for_each(|(&id, bids)| *self.totals.entry(id).or_default() += bids);
                self.counted.0.push_back((end, pane));
            }
            let hottest = self.totals.iter().map(|(&id, &bids)| (bids, id)).max();
            rows.extend(hottest.map(|hottest| (end, hottest)));
            let leaving = self.counted.pop_ended(end + SLIDE_MS - WINDOW_MS);
            for (id, bids) in leaving.into_iter().flat_map(|(_, pane)| pane) {
                let rest = |_: &usize, total| (total > bids).then(|| total - bids);
                self.totals.entry(id).and_replace_entry_with(rest);
            }
        }
    }
}

/// q7.
#[derive(Clone, Default)]
pub struct HighestBid(Spans<Option<Bid>, WINDOW_MS>);

impl State for HighestBid {
    type Record = Bid;
    /// The window's end, and the bid.
    type Row = (i64, Bid);

    #[inline]
    fn add(&mut self, bid: Bid, _: &mut Vec<Self::Row>) {
        let highest = self.0.at(bid.time);
        if *highest < Some(bid) {
            *highest = Some(bid);
        }
    }

    fn close(&mut self, frontier: i64, rows: &mut Vec<Self::Row>) {
        while let Some((end, highest)) = self.0.pop_ended(frontier) {
            rows.extend(highest.map(|bid| (end, bid)));
        }
    }
}

/// q8.
#[derive(Clone, Default)]
pub struct NewSellers(Spans<(ById<Person>, Vec<Auction>), WINDOW_MS>);

impl State for NewSellers {
    type Record = Side;
    /// The window's end, and the pair.
    type Row = (i64, Person, Auction);

    #[inline]
    fn add(&mut self, side: Side, _: &mut Vec<Self::Row>) {
        let (people, auctions) = self.0.at(side.time());
        match side {
            Side::Person(person) => drop(people.insert(person.id, person)),
            Side::Auction(auction) => auctions.push(auction),
        }
    }

    fn close(&mut self, frontier: i64, rows: &mut Vec<Self::Row>) {
        while let Some((end, (people, auctions))) = self.0.pop_ended(frontier) {
            let pair =
                |auction: Auction| Some((end, people.get(&auction.seller)?.clone(), auction));
            rows.extend(auctions.into_iter().filter_map(pair));
        }
    }
}

/// q11. Sessions that have ended are swept out once a second.
#[derive(Clone, Default)]
pub struct Sessions {
    /// The start, the end and the number of bids.
    open: ById<(i64, i64, u64)>,
    next_sweep: i64,
}

impl State for Sessions {
    type Record = Bid;
    /// The bidder, and the session.
    type Row = (usize, (i64, i64, u64));

    #[inline]
    fn add(&mut self, Bid { bidder, time, .. }: Bid, rows: &mut Vec<Self::Row>) {
        let session = self.open.entry(bidder).or_insert((time, time, 0));
        if session.1 < time {
            rows.push((bidder, std::mem::replace(session, (time, time, 0))));
        }
        session.1 = time + WINDOW_MS;
        session.2 += 1;
    }

    fn close(&mut self, frontier: i64, rows: &mut Vec<Self::Row>) {
        if frontier >= self.next_sweep {
            self.next_sweep = frontier.saturating_add(1000);
            rows.extend(self.open.extract_if(|_, (_, end, _)| *end < frontier));
        }
    }
}
