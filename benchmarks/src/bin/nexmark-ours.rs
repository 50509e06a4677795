//! The Nexmark queries in `dataflow!`.

use dataflow::{Result, dataflow};
use peers::Tally;
use peers::nexmark::logic::{Seller, auction, bid, in_euros, is_local, is_watched, person, side};
use peers::nexmark::{Events, Query, fingerprint};

fn main() {
    peers::nexmark::run(|query, events| {
        let job = match query {
            Query::Q0 => pass_through,
            Query::Q1 => currency_conversion,
            Query::Q2 => selection,
            Query::Q3 => local_items,
            Query::Q5 => hot_items,
            Query::Q7 => highest_bid,
            Query::Q8 => new_sellers,
            Query::Q11 => sessions,
        };
        let mut tally = Tally::default();
        job(events, &mut tally).expect("the job failed");
        tally
    });
}

fn pass_through(events: Events, tally: &mut Tally) -> Result<()> {
    dataflow! { iter(events) -> filter_map(bid) -> for_each(|bid| tally.add(fingerprint(bid))) }
        .run()
}

fn currency_conversion(events: Events, tally: &mut Tally) -> Result<()> {
    dataflow! {
        iter(events)
            -> filter_map(bid)
            -> map(in_euros)
            -> for_each(|bid| tally.add(fingerprint(bid)))
    }
    .run()
}

fn selection(events: Events, tally: &mut Tally) -> Result<()> {
    dataflow! {
        iter(events)
            -> filter_map(bid)
            -> filter(is_watched)
            -> for_each(|bid| tally.add(fingerprint((bid.auction, bid.price))))
    }
    .run()
}

fn local_items(events: Events, tally: &mut Tally) -> Result<()> {
    dataflow! {
        iter(events)
            -> filter(|event| is_local(event))
            -> filter_map(side)
            -> key_by(|side| side.seller())
            -> process(Seller::default(), |seller, side, ctx|
                seller.join(side, |row| ctx.emit(row))
            )
            -> for_each(|row| tally.add(fingerprint(row)))
    }
    .run()
}

fn hot_items(events: Events, tally: &mut Tally) -> Result<()> {
    dataflow! {
        iter(events)
            -> filter_map(bid)
            -> timestamps(|bid| bid.time)
            -> key_by(|bid| bid.auction)
            -> window(sliding(10s, 2s), late = drop)
            -> count
            -> window(tumbling(2s), late = drop)
            -> max(|&(auction, _, bids)| (bids, auction))
            -> for_each(|(window, hottest)| tally.add(fingerprint((window.end, hottest))))
    }
    .run()
}

fn highest_bid(events: Events, tally: &mut Tally) -> Result<()> {
    dataflow! {
        iter(events)
            -> filter_map(bid)
            -> timestamps(|bid| bid.time)
            -> window(tumbling(10s), late = drop)
            -> max(|bid| *bid)
            -> for_each(|(window, bid)| tally.add(fingerprint((window.end, bid))))
    }
    .run()
}

fn new_sellers(events: Events, tally: &mut Tally) -> Result<()> {
    dataflow! {
        let all = iter(events);
        let people = all -> filter_map(person) -> timestamps(|p| p.time) -> key_by(|p| p.id);
        let auctions = all -> filter_map(auction) -> timestamps(|a| a.time) -> key_by(|a| a.seller);
        window_join(people, auctions, tumbling(10s), late = drop)
            -> for_each(|(_, window, p, a)| tally.add(fingerprint((window.end, p, a))));
    }
    .run()
}

fn sessions(events: Events, tally: &mut Tally) -> Result<()> {
    dataflow! {
        iter(events)
            -> filter_map(bid)
            -> timestamps(|bid| bid.time)
            -> key_by(|bid| bid.bidder)
            -> window(session(10s), late = drop)
            -> count
            -> for_each(|(bidder, w, bids)|
                tally.add(fingerprint((bidder, (w.start, w.end, bids))))
            )
    }
    .run()
}
