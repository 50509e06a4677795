//! Finds the three most requested URLs of each minute, with a window after a window.

use std::cmp::Reverse;

use dataflow::dataflow;

/// Each line is `milliseconds url`.
const REQUESTS: &str = "\
1000 /home
2000 /cart
9000 /home
15000 /help
21000 /search
30000 /search
42000 /home
61000 /cart
59000 /cart
75000 /pay
90000 /pay
";

fn main() -> dataflow::Result<()> {
    dataflow! {
        let hits = reader("requests", REQUESTS.as_bytes())
            -> fields::<(i64, &str)>(b' ')
            -> timestamps(|(time, _)| *time, lag = 5s)
            -> key_by(|(_, url)| *url)
            -> window(tumbling(1min), late = drop)
            -> count;

        // The counts of one minute fall in that minute again, and are never late.
        hits
            -> window(tumbling(1min))
            -> top(3, |(url, _, hits)| (*hits, Reverse(url.clone())))
            -> flat_map(|(minute, top)| {
                top.into_iter().map(move |(url, _, hits)| format!("{minute} {url} {hits}"))
            })
            -> print
    }
    .run()
}
