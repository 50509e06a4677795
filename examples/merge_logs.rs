//! Merges the logs of several services in time order, each line tagged with its service.
//!
//! For real logs, replace `reader(…)` with `file(path)`.

use dataflow::dataflow;

/// Each line is `milliseconds|message`. The database's second line is a little out of order, and
/// the last line of the web server's is far too old.
const LOGS: [(&str, &str); 3] = [
    ("web", "1000|GET /cart\n1900|200 OK\n5000|GET /pay\n1200|cache miss\n"),
    ("auth", "1100|token accepted\n5100|token expired\n"),
    ("db", "1700|3 rows\n1400|SELECT items\n"),
];

fn main() -> dataflow::Result<()> {
    dataflow! {
        let entries = union(for (service, log) in LOGS {
            reader(service, log.as_bytes())
                -> fields::<(i64, &str)>(b'|')
                -> map(|(time, message)| (time, format!("{time} [{service}] {message}")))
        });
        entries
            -> timestamps(|(time, _)| *time, lag = 1s)
            -> in_time_order(late = stragglers)
            -> map(|(_, line)| line)
            -> print;
        stragglers -> map(|(_, line)| line) -> eprint("late")
    }
    .run()
}
