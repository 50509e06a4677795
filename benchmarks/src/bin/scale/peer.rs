//! The same jobs on timely, by hand. Its processes talk in the clear. A timestamp is a window's index.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::env;
use std::hash::BuildHasher;
use std::rc::Rc;
use std::time::Instant;

use anyhow::{Result, anyhow};
use foldhash::HashMap;
use peers::Tally;
use peers::input::{Blocks, for_each_line, open};
use peers::logic::{parse_event, window_of};
use peers::state::{Key, Watermark};
use timely::container::CapacityContainerBuilder;
use timely::dataflow::channels::pact::Exchange;
use timely::dataflow::operators::vec::Map;
use timely::dataflow::operators::{Capability, Inspect, Operator, Probe};
use timely::dataflow::{InputHandle, ProbeHandle, Stream};
use timely::{CommunicationConfig, Config, ExchangeData, WorkerConfig};

use crate::data::{BUCKETS, FILES, GROUPS, Purchase, path};

/// A window, a key and a value.
type Records<'s, K> = Stream<'s, u64, Vec<(u64, K, i64)>>;

/// How many windows the reading may be ahead of the results.
const LEAD: u64 = 12;

pub fn run(job: &str) -> Result<()> {
    let job = job.to_owned();
    let communication = CommunicationConfig::Cluster {
        threads: 1,
        process: env::var("DATAFLOW_PROCESS")?.parse()?,
        addresses: env::var("DATAFLOW_HOSTS")?.split(',').map(String::from).collect(),
        report: false,
        zerocopy: false,
    };
    let config = Config { communication, worker: WorkerConfig::default() };
    let workers = timely::execute(config, move |worker| {
        // Timely polls for its connections, which is no part of the job.
        let start = Instant::now();
        let (tally, probe) = (Rc::new(Cell::new(Tally::default())), ProbeHandle::new());
        let mut input = InputHandle::<u64, CapacityContainerBuilder<Vec<(u64, Key, i64)>>>::new();
        worker.dataflow(|scope| {
            let totals = sum_by_key(input.to_stream(scope), |window| window).probe_with(&probe);
            let results = match job.as_str() {
                "windows" => totals.map(|(.., total)| total),
                _ => {
                    let buckets = totals.map(|(window, _, total)| (window, total % BUCKETS, 1));
                    let users = sum_by_key(buckets, |window| window / 6 * 6 + 5);
                    let squares = users.map(|(window, bucket, n)| (window, bucket % GROUPS, n * n));
                    sum_by_key(squares, |_| u64::MAX).map(|(.., squares)| squares)
                }
            };
            let tally = tally.clone();
            results.inspect(move |&sum| tally.update(|all| all.merge(Tally { count: 1, sum })));
        });
        let own = (0..FILES).filter(|&file| file as usize % worker.peers() == worker.index());
        let mut files = Vec::from_iter(
            own.map(|file| (Watermark::START, Blocks::new(open(path(&job, file).as_ref())))),
        );
        while let Some((watermark, blocks)) = files.iter_mut().min_by_key(|(it, _)| it.frontier) {
            if watermark.frontier == Watermark::END.frontier {
                break;
            }
            input.advance_to(watermark.frontier.max(0) as u64);
            let Some(block) = blocks.next_block() else {
                *watermark = Watermark::END;
                continue;
            };
            let is_json = job != "windows";
            for_each_line(block, |line| {
                let (ts, key, value) = match is_json {
                    true => serde_json::from_str(line)
                        .map(|it: Purchase| (it.ts, it.user, it.amount))
                        .expect("JSON"),
                    false => parse_event(line),
                };
                watermark.observe(ts);
                input.send((window_of(ts) as u64, Key::from(key), value));
            });
            worker.step();
            while probe.less_than(&input.time().saturating_sub(LEAD)) {
                worker.step_or_park(None);
            }
        }
        drop(input);
        while worker.has_dataflows() {
            worker.step_or_park(None);
        }
        crate::cluster::report(tally.get(), start.elapsed());
    });
    workers.and_then(|workers| workers.join().remove(0)).map_err(|error| anyhow!(error))
}

/// Sums each key's values in windows, each of which is known by the last timestamp in it.
fn sum_by_key<K: ExchangeData + Clone + Eq + std::hash::Hash>(
    records: Records<'_, K>,
    last_of: fn(u64) -> u64,
) -> Records<'_, K> {
    let route =
        |(_, key, _): &(u64, K, i64)| foldhash::quality::FixedState::default().hash_one(key);
    let mut open: BTreeMap<u64, (Capability<u64>, HashMap<K, i64>)> = BTreeMap::new();
    records.unary_frontier::<CapacityContainerBuilder<_>, _, _, _>(
        Exchange::new(route),
        "Sum",
        |_, _| {
            move |(input, frontier), output| {
                input.for_each(|time, batch| {
                    for (window, key, value) in batch.drain(..) {
                        let last = last_of(window);
                        let (_, sums) = open
                            .entry(last)
                            .or_insert_with(|| (time.delayed(&last, 0), HashMap::default()));
                        *sums.entry(key).or_default() += value;
                    }
                });
                while let Some(first) =
                    open.first_entry().filter(|first| !frontier.less_equal(first.key()))
                {
                    let (last, (capability, sums)) = first.remove_entry();
                    output
                        .session(&capability)
                        .give_iterator(sums.into_iter().map(|(key, sum)| (last, key, sum)));
                }
            }
        },
    )
}
