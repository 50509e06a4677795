//! The Nexmark queries in Renoir. The source has one replica, so `key_by` needs no shuffle, and
//! each query runs as one fused block.
//!
//! Its sliding windows start at a key's first event and its sessions follow the wall clock, so q5
//! and q11 use hand-written state. So does q3, since its joins would shuffle both sides.

use std::hash::Hash;

use peers::Tally;
use peers::nexmark::logic::{Bid, Side, WINDOW_MS, bid, in_euros, is_local, is_watched, side};
use peers::nexmark::state::{HotItems, LocalItems, Sessions, State};
use peers::nexmark::{Query, fingerprint};
use renoir::Stream;
use renoir::operator::{Operator, StreamElement};
use renoir::prelude::*;

/// A count and a wrapping sum, in a form that Renoir can send between threads.
type Checksum = (u64, i64);

fn main() {
    peers::nexmark::run(|query, events| {
        let context = StreamContext::new(RuntimeConfig::local(1).unwrap());
        let events = context.stream_iter(events.iter());
        let output = match query {
            Query::Q0 => check(events.filter_map(bid)),
            Query::Q1 => check(events.filter_map(bid).map(in_euros)),
            Query::Q2 => {
                check(events.filter_map(bid).filter(is_watched).map(|bid| (bid.auction, bid.price)))
            }
            Query::Q3 => {
                let sides = events.filter(|event| is_local(event)).filter_map(side);
                check(stateful::<LocalItems>(sides))
            }
            Query::Q5 => check(stateful::<HotItems>(by_second(events.filter_map(bid)))),
            Query::Q7 => highest_bid(events.filter_map(bid)),
            Query::Q8 => new_sellers(events.filter_map(side)),
            Query::Q11 => check(stateful::<Sessions>(by_second(events.filter_map(bid)))),
        };
        context.execute_blocking();
        let (count, sum) = output.get().expect("the job is local").pop().unwrap_or_default();
        Tally { count, sum }
    });
}

/// Stamps records with the start of their span of `SIZE`, which aligns Renoir's tumbling windows.
fn in_spans<const SIZE: i64, T: Clone + Send + 'static>(
    records: Stream<impl Operator<Out = T> + 'static>,
    time_of: impl Fn(&T) -> i64 + Clone + Send + 'static,
) -> Stream<impl Operator<Out = T>> {
    let mut latest = i64::MIN;
    records.add_timestamps(
        move |record| time_of(record) / SIZE * SIZE,
        move |_, &start| (std::mem::replace(&mut latest, start) < start).then_some(start),
    )
}

fn by_second(bids: Stream<impl Operator<Out = Bid> + 'static>) -> Stream<impl Operator<Out = Bid>> {
    in_spans::<1000, _>(bids, |bid| bid.time)
}

fn window_end(time: i64) -> i64 {
    (time / WINDOW_MS + 1) * WINDOW_MS
}

fn highest_bid(bids: Stream<impl Operator<Out = Bid> + 'static>) -> StreamOutput<Vec<Checksum>> {
    let highest = in_spans::<WINDOW_MS, _>(bids, |bid| bid.time)
        .key_by(|_| ())
        .window::<Bid, _>(EventTimeWindow::tumbling(WINDOW_MS))
        .max();
    check(highest.drop_key().map(|bid| (window_end(bid.time), bid)))
}

fn new_sellers(sides: Stream<impl Operator<Out = Side> + 'static>) -> StreamOutput<Vec<Checksum>> {
    let pairs = in_spans::<WINDOW_MS, _>(sides, Side::time)
        .key_by(Side::seller)
        .window(EventTimeWindow::tumbling(WINDOW_MS))
        .fold((None, Vec::new()), |(person, auctions), side| match side {
            Side::Person(new) => *person = Some(new.clone()),
            Side::Auction(auction) => auctions.push(*auction),
        })
        .drop_key()
        .filter_map(|(person, auctions)| Some((person?, auctions)))
        .flat_map(|(person, auctions)| {
            auctions.into_iter().map(move |it| (window_end(it.time), person.clone(), it))
        });
    check(pairs)
}

fn stateful<S: State>(
    records: Stream<impl Operator<Out = S::Record> + 'static>,
) -> Stream<impl Operator<Out = S::Row>> {
    let (mut state, mut rows, mut is_ending) = (S::default(), Vec::new(), false);
    records.rich_map_custom(move |mut input| {
        loop {
            if let Some(row) = rows.pop() {
                return StreamElement::Item(row);
            } else if std::mem::take(&mut is_ending) {
                return StreamElement::FlushAndRestart;
            }
            match input.next() {
                StreamElement::Item(record) | StreamElement::Timestamped(record, _) => {
                    state.add(record, &mut rows)
                }
                StreamElement::Watermark(time) => state.close(time, &mut rows),
                StreamElement::FlushAndRestart => {
                    state.close(i64::MAX, &mut rows);
                    is_ending = true;
                }
                StreamElement::FlushBatch => return StreamElement::FlushBatch,
                StreamElement::Terminate => return StreamElement::Terminate,
            }
        }
    })
}

fn check(rows: Stream<impl Operator<Out: Hash> + 'static>) -> StreamOutput<Vec<Checksum>> {
    let add = |total: &mut Checksum, (count, sum): Checksum| {
        *total = (total.0 + count, total.1.wrapping_add(sum));
    };
    rows.map(|row| (1, fingerprint(row))).fold_assoc((0, 0), add, add).collect_vec()
}
