//! What the Nexmark programs share: the events, the command line and the per-record logic.

pub mod logic;
pub mod state;

use std::time::Instant;

use nexmark::EventGenerator;
use nexmark::config::NexmarkConfig;
pub use nexmark::event::Event;

use crate::Tally;
pub use crate::fingerprint;

/// Every engine borrows the events, so none pays for copying or freeing them.
pub type Events = &'static [Event];

/// The queries that `nexmark.md` describes.
#[derive(Clone, Copy)]
pub enum Query {
    Q0,
    Q1,
    Q2,
    Q3,
    Q5,
    Q7,
    Q8,
    Q11,
}

/// Parses the command line, makes the events, times `engine` and reports its result.
pub fn run(engine: impl FnOnce(Query, Events) -> Tally) {
    let Some((query, count, seed)) = parse_args() else {
        eprintln!("usage: q0|q1|q2|q3|q5|q7|q8|q11 WORKERS EVENTS SEED, where WORKERS is 1");
        std::process::exit(2);
    };
    let events = generate(count, seed);
    let start = Instant::now();
    let Tally { count, sum } = engine(query, events);
    let elapsed = start.elapsed();
    crate::report(&format!("{count}:{sum}"), elapsed);
}

/// The generator has no seed: it draws each event from its id, so the seed picks the first id.
fn generate(count: usize, seed: u64) -> Events {
    let defaults = NexmarkConfig::default();
    let round = defaults.person_proportion + defaults.auction_proportion + defaults.bid_proportion;
    let config = NexmarkConfig {
        first_event_id: (seed % 1_000_000) as usize * 1_000_003 * round,
        base_time: 1_700_000_000_000,
        ..defaults
    };
    let mut events = Vec::with_capacity(count);
    events.extend(EventGenerator::new(config).take(count));
    events.leak()
}

fn parse_args() -> Option<(Query, usize, u64)> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [query, workers, count, seed] = args.as_slice() else { return None };
    let query = match query.as_str() {
        "q0" => Query::Q0,
        "q1" => Query::Q1,
        "q2" => Query::Q2,
        "q3" => Query::Q3,
        "q5" => Query::Q5,
        "q7" => Query::Q7,
        "q8" => Query::Q8,
        "q11" => Query::Q11,
        _ => return None,
    };
    (workers == "1").then_some((query, count.parse().ok()?, seed.parse().ok()?))
}
