//! Prints a table of each case's time, with `dataflow!` and by hand.

mod data;
mod formats;
mod transports;

use data::Data;
use rustix::time::{ClockId, clock_gettime};

type Outcome = Result<u64, Box<dyn std::error::Error>>;
/// Returns a checksum.
type Program = fn(&Data) -> Outcome;

const CASES: &[(&str, Program, Program)] = &[
    ("csv", formats::csv, formats::csv_by_hand),
    ("write_csv", formats::write_csv, formats::write_csv_by_hand),
    ("json", formats::json, formats::json_by_hand),
    ("to_json", formats::to_json, formats::to_json_by_hand),
    ("follow", transports::follow, transports::follow_by_hand),
    ("listen", transports::listen, transports::listen_by_hand),
    ("send_to", transports::send_to, transports::send_to_by_hand),
    ("sink", transports::sink, transports::sink_by_hand),
    ("map_async", transports::map_async, transports::map_async_by_hand),
];
/// Records and runs.
const SIZES: [(usize, usize); 2] = [(1_000, 201), (1_000_000, 7)];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let chosen: Vec<String> = std::env::args().skip(1).collect();
    if let Some(name) = chosen.iter().find(|name| CASES.iter().all(|case| case.0 != *name)) {
        return Err(format!("there is no case {name}").into());
    }
    let is_chosen = |name: &str| chosen.is_empty() || chosen.iter().any(|other| other == name);
    println!("| Case | Records | `dataflow!`, ms | By hand, ms | Ratio |\n|---|--:|--:|--:|--:|");
    for (records, runs) in SIZES {
        let data = Data::new(records)?;
        for &(name, ours, by_hand) in CASES.iter().filter(|case| is_chosen(case.0)) {
            let mut samples = [Vec::new(), Vec::new()];
            for _ in 0..runs {
                let found = timed(ours, &data, &mut samples[0])?;
                let expected = timed(by_hand, &data, &mut samples[1])?;
                assert_eq!(found, expected, "{name} gives another answer");
            }
            let [ours, by_hand] = samples
                .map(|mut millis| *millis.select_nth_unstable_by(runs / 2, f64::total_cmp).1);
            println!("| `{name}` | {records} | {ours:.3} | {by_hand:.3} | {:.2} |", ours / by_hand);
        }
    }
    Ok(())
}

fn timed(program: Program, data: &Data, millis: &mut Vec<f64>) -> Outcome {
    let _absent_at_first = std::fs::remove_file(&data.output);
    let started = clock_gettime(ClockId::ThreadCPUTime);
    let checksum = program(data);
    let spent = clock_gettime(ClockId::ThreadCPUTime) - started;
    millis.push(spent.tv_sec as f64 * 1e3 + spent.tv_nsec as f64 / 1e6);
    checksum
}
