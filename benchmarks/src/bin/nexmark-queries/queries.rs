//! The queries. `nexmark/queries.sql` asks DuckDB the same questions.

use std::cmp::{Ordering, Reverse};
use std::sync::Arc;

use dataflow::{Result, dataflow, flow};

use crate::events::{self, Auction, Bid, BidWithChannel, BidWithText, Labels};

pub const ALL: [fn(&str) -> Result<()>; 23] = [
    q0, q1, q2, q3, q4, q5, q6, q7, q8, q9, q10, q11, q12, q13, q14, q15, q16, q17, q18, q19, q20,
    q21, q22,
];

const HOUR: i64 = 3_600_000;
const DAY: i64 = 24 * HOUR;

flow! {
    /// Each auction with its highest bid, or the first of those. Every auction ends within a minute.
    fn winning_bids() -> Timed<(Auction, Bid)> {
        interval_join(
            events::auctions() -> key_by(|a| a.id),
            events::bids() -> key_by(|b| b.auction),
            0s..=1min,
            late = drop
        )
        -> filter(|(_, a, b)| b.date_time <= a.expires)
        -> key_by(|(id, ..)| *id)
        -> window(session(1min), late = drop)
        -> max(|(_, a, b)| (b.price, Reverse((b.date_time, b.bidder)), *a))
        -> map(|(auction, _, (price, Reverse((date_time, bidder)), a))|
            (a, Bid { auction, bidder, price, date_time })
        )
    }
}

fn q0(out: &str) -> Result<()> {
    dataflow! {
        file("bids.json")
            -> json::<BidWithText>
            -> map(|b| (b.auction, b.bidder, b.price, b.date_time, b.extra))
            -> to_json
            -> write(out)
    }
    .run()
}

fn q1(out: &str) -> Result<()> {
    dataflow! {
        events::bids()
            -> map(|b| (b.auction, b.bidder, 0.908 * b.price as f64, b.date_time))
            -> to_json
            -> write(out)
    }
    .run()
}

fn q2(out: &str) -> Result<()> {
    dataflow! {
        events::bids()
            -> filter(|b| b.auction % 123 == 0)
            -> map(|b| (b.auction, b.price))
            -> to_json
            -> write(out)
    }
    .run()
}

fn q3(out: &str) -> Result<()> {
    dataflow! {
        let people = events::people()
            -> filter(|p| matches!(&*p.state, "or" | "id" | "ca"))
            -> key_by(|p| p.id);
        let auctions = events::auctions() -> filter(|a| a.category == 10) -> key_by(|a| a.seller);
        interval_join(people, auctions, -365d..=365d, late = drop)
            -> map(|(_, p, a)| (p.name, p.city, p.state, a.id))
            -> to_json
            -> write(out)
    }
    .run()
}

fn q4(out: &str) -> Result<()> {
    dataflow! {
        self::winning_bids()
            -> key_by(|(a, _)| a.category)
            -> window(all)
            -> mean(|(_, b)| b.price as f64)
            -> to_json
            -> write(out)
    }
    .run()
}

fn q5(out: &str) -> Result<()> {
    dataflow! {
        let counts = events::bids()
            -> key_by(|b| b.auction)
            -> window(sliding(10s, 2s), late = drop)
            -> count;
        let most = counts -> window(tumbling(2s)) -> max(|(.., bids)| *bids);
        window_join(
            counts -> key_by(|(.., bids)| *bids),
            most -> key_by(|(_, bids)| *bids),
            tumbling(2s)
        )
        -> map(|(bids, window, (auction, ..), _)| (window.end, auction, bids))
        -> to_json
        -> write(out)
    }
    .run()
}

fn q6(out: &str) -> Result<()> {
    dataflow! {
        self::winning_bids()
            -> timestamps(|(a, _)| a.expires, lag = 1min)
            -> key_by(|(a, _)| a.seller)
            -> window(tumbling(1ms), late = drop)
            -> top(1000, |(a, _)| Reverse(a.id))
            -> flat_map(|(.., closed)| closed)
            -> key_by(|(a, _)| a.seller)
            -> window(count(10, every = 1))
            -> mean(|(_, b)| b.price as f64)
            -> to_json
            -> write(out)
    }
    .run()
}

/// Keeps the bids that share the highest price.
fn highest(mut bids: Vec<Bid>, bid: Bid) -> Vec<Bid> {
    match bids.first().map_or(Ordering::Equal, |best| bid.price.cmp(&best.price)) {
        Ordering::Less => {}
        Ordering::Equal => bids.push(bid),
        Ordering::Greater => bids = vec![bid],
    }
    bids
}

fn q7(out: &str) -> Result<()> {
    dataflow! {
        events::bids()
            -> window(tumbling(10s), late = drop)
            -> fold(Vec::new(), highest)
            -> flat_map(|(_, bids)| bids)
            -> map(|b| (b.auction, b.bidder, b.price, b.date_time))
            -> to_json
            -> write(out)
    }
    .run()
}

fn q8(out: &str) -> Result<()> {
    dataflow! {
        let sellers = events::auctions()
            -> key_by(|a| a.seller)
            -> window(tumbling(10s), late = drop)
            -> count;
        window_join(
            events::people() -> key_by(|p| p.id),
            sellers -> key_by(|(id, ..)| *id),
            tumbling(10s),
            late = drop
        )
        -> map(|(id, window, p, _)| (id, p.name, window.start))
        -> to_json
        -> write(out)
    }
    .run()
}

fn q9(out: &str) -> Result<()> {
    dataflow! {
        self::winning_bids()
            -> map(|(a, b)| (a.id, a.seller, a.reserve, b.bidder, b.price, b.date_time))
            -> to_json
            -> write(out)
    }
    .run()
}

fn q10(out: &str) -> Result<()> {
    dataflow! {
        events::bids()
            -> map(|b| (b.auction, b.bidder, b.price, b.date_time))
            -> write_files(
                out,
                path = |b| format!("day={}/minute={}", b.3 / DAY, b.3 % DAY / 60_000),
                format = csv
            )
    }
    .run()
}

fn q11(out: &str) -> Result<()> {
    dataflow! {
        events::bids()
            -> key_by(|b| b.bidder)
            -> window(session(10s), late = drop)
            -> count
            -> map(|(bidder, session, bids)| (bidder, bids, session.start, session.end))
            -> to_json
            -> write(out)
    }
    .run()
}

fn q12(out: &str) -> Result<()> {
    dataflow! {
        file("bids.json")
            -> json::<Bid>
            -> arrival_time
            -> key_by(|b| b.bidder)
            -> window(tumbling(10s))
            -> count
            -> map(|(bidder, window, bids)| (bidder, bids, window.start, window.end))
            -> to_json
            -> write(out)
    }
    .run()
}

fn q13(out: &str) -> Result<()> {
    dataflow! {
        let labels = file("labels.csv")
            -> fields::<(u64, String)>(b',')
            -> window(all)
            -> fold(Vec::new(), |mut all, label| {
                all.push(label);
                all
            })
            -> map(|all| Arc::new(Labels::from_iter(all)));
        with_latest(events::bids(), labels)
            -> filter_map(|(b, labels)|
                Some((
                    b.auction,
                    b.bidder,
                    b.price,
                    b.date_time,
                    labels.get(&(b.auction % 10_000))?.clone()
                ))
            )
            -> to_json
            -> write(out)
    }
    .run()
}

fn q14(out: &str) -> Result<()> {
    let part_of_day = |time: i64| match time % DAY / HOUR {
        8..=18 => "dayTime",
        ..=6 | 20.. => "nightTime",
        _ => "otherTime",
    };
    dataflow! {
        file("bids.json")
            -> json::<BidWithText>
            -> map(|b| (0.908 * b.price as f64, b))
            -> filter(|(euros, _)| 1e6 < *euros && *euros < 5e7)
            -> map(|(euros, b)|
                (
                    b.auction,
                    b.bidder,
                    euros,
                    part_of_day(b.date_time),
                    b.date_time,
                    b.extra.bytes().filter(|&byte| byte == b'c').count()
                )
            )
            -> to_json
            -> write(out)
    }
    .run()
}

/// Cheap, middling or dear. q15 and q16 also count each bid under the rank 0.
fn rank_of(price: u64) -> u8 {
    1 + u8::from(price >= 10_000) + u8::from(price >= 1_000_000)
}

fn q15(out: &str) -> Result<()> {
    dataflow! {
        events::bids()
            -> flat_map(|b| [(0, b), (rank_of(b.price), b)])
            -> key_by(|(rank, _)| *rank)
            -> window(tumbling(1d), late = drop)
            -> aggregate(
                count,
                count_distinct(|(_, b)| b.bidder),
                count_distinct(|(_, b)| b.auction)
            )
            -> map(|(rank, day, (bids, bidders, auctions))|
                (day.start, rank, bids, bidders, auctions)
            )
            -> to_json
            -> write(out)
    }
    .run()
}

fn q16(out: &str) -> Result<()> {
    dataflow! {
        file("bids.json")
            -> json::<BidWithChannel>
            -> timestamps(|b| b.date_time)
            -> flat_map(|b| [(0, b), (rank_of(b.price), b)])
            -> key_by(|(rank, b)| (b.channel, *rank))
            -> window(tumbling(1d), late = drop)
            -> aggregate(
                max(|(_, b)| b.date_time % DAY / 60_000),
                count,
                count_distinct(|(_, b)| b.bidder),
                count_distinct(|(_, b)| b.auction)
            )
            -> map(|((channel, rank), day, (minute, bids, bidders, auctions))|
                (channel, day.start, rank, minute, bids, bidders, auctions)
            )
            -> to_json
            -> write(out)
    }
    .run()
}

fn q17(out: &str) -> Result<()> {
    let of_rank = |bid: &Bid, rank| u64::from(rank_of(bid.price) == rank);
    dataflow! {
        events::bids()
            -> key_by(|b| b.auction)
            -> window(tumbling(1d), late = drop)
            -> aggregate(
                count,
                sum(|b| of_rank(b, 1)),
                sum(|b| of_rank(b, 2)),
                sum(|b| of_rank(b, 3)),
                min(|b| b.price),
                max(|b| b.price),
                mean(|b| b.price as f64),
                sum(|b| b.price),
            )
            -> map(|(auction, day, figures)| (auction, day.start, figures))
            -> to_json
            -> write(out)
    }
    .run()
}

fn q18(out: &str) -> Result<()> {
    dataflow! {
        events::bids()
            -> key_by(|b| (b.bidder, b.auction))
            -> window(all)
            -> max(|b| (b.date_time, b.price))
            -> to_json
            -> write(out)
    }
    .run()
}

fn q19(out: &str) -> Result<()> {
    dataflow! {
        events::bids()
            -> key_by(|b| b.auction)
            -> window(all)
            -> top(10, |b| (b.price, b.date_time, b.bidder))
            -> flat_map(|(_, bids)| bids.into_iter().zip(1..))
            -> map(|(b, rank)| (b.auction, b.bidder, b.price, b.date_time, rank))
            -> to_json
            -> write(out)
    }
    .run()
}

fn q20(out: &str) -> Result<()> {
    dataflow! {
        let auctions = events::auctions() -> filter(|a| a.category == 10) -> key_by(|a| a.id);
        interval_join(auctions, events::bids() -> key_by(|b| b.auction), -365d..=365d, late = drop)
            -> map(|(id, a, b)|
                (id, b.bidder, b.price, b.date_time, a.reserve, a.expires, a.seller)
            )
            -> to_json
            -> write(out)
    }
    .run()
}

fn channel_id<'a>(bid: &BidWithText<'a>) -> Option<&'a str> {
    let known = [("apple", "0"), ("google", "1"), ("facebook", "2"), ("baidu", "3")];
    let id =
        known.iter().find(|(name, _)| bid.channel.eq_ignore_ascii_case(name)).map(|(_, id)| *id);
    id.or_else(|| bid.url.split('&').find_map(|part| part.strip_prefix("channel_id=")))
}

fn q21(out: &str) -> Result<()> {
    dataflow! {
        file("bids.json")
            -> json::<BidWithText>
            -> filter_map(|b| Some((b.auction, b.bidder, b.price, b.channel, channel_id(&b)?)))
            -> to_json
            -> write(out)
    }
    .run()
}

fn folders(url: &str) -> [Option<&str>; 3] {
    let mut parts = url.split('/').skip(3);
    std::array::from_fn(|_| parts.next())
}

fn q22(out: &str) -> Result<()> {
    dataflow! {
        file("bids.json")
            -> json::<BidWithText>
            -> map(|b| (b.auction, b.bidder, b.price, b.channel, folders(b.url)))
            -> to_json
            -> write(out)
    }
    .run()
}
