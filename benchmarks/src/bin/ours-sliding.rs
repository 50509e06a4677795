//! `ours-sliding WINDOW_SECONDS EVENTS`: a keyed sum over a window that slides every second.

use std::time::{Duration, Instant};

use dataflow::dataflow;
use peers::Tally;
use peers::logic::sliding_event;

fn main() -> dataflow::Result<()> {
    let Some((size, events)) = parse_args() else {
        eprintln!("usage: ours-sliding WINDOW_SECONDS EVENTS");
        std::process::exit(2);
    };
    let mut tally = Tally::default();
    let start = Instant::now();
    dataflow! {
        iter(0..events)
            -> map(sliding_event)
            -> timestamps(|event| event.0, lag = 1s)
            -> key_by(|event| event.1)
            -> window(sliding(size, 1s), late = drop)
            -> sum(|event| event.2)
            -> for_each(|(_key, _window, total)| tally.add(total))
    }
    .run()?;
    peers::report(&tally.sum.to_string(), start.elapsed());
    Ok(())
}

fn parse_args() -> Option<(Duration, u64)> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [seconds, events] = args.as_slice() else { return None };
    Some((Duration::from_secs(seconds.parse().ok()?), events.parse().ok()?))
}
