//! The parts that compare `dataflow!` with other engines, and their targets.

use super::{Method, Part};
use crate::build::Binary;
use crate::compare::Comparison;
use crate::data::Dataset::*;
use crate::engine::{BY_HAND, DFIR, Engine, FUTURES, OURS, RENOIR, TIMELY};
use crate::probes::builds;
use crate::report::{Column, Table};
use crate::results::Row;
use crate::workload::Job;

/// The Rust engines whose jobs are written as their own users would write them.
const ORDINARY_PEERS: [&str; 4] = ["timely", "dfir", "futures", "renoir"];
const KEYED: &[&str] = &["wordcount", "windows"];
const ALL_BUT_PRINT: &[&str] = &["grep", "wordcount", "windows", "numbers"];
const OURS_PARALLEL: Binary = Binary::ours("ours-parallel");

pub fn speed_up(row: &Row) -> Option<f64> {
    ORDINARY_PEERS.iter().filter_map(|peer| row.ratio(peer, "ours")).min_by(f64::total_cmp)
}

const SPEED_UP: Column = Column::derived("Best ordinary peer ÷ ours", speed_up).at_least(2.0);
const OVER_TUNED: Column =
    Column::derived("Hand-tuned timely ÷ ours", |row| row.ratio("timely-tuned", "ours"))
        .at_least(1.0)
        .on(KEYED);
const OVER_FLINK: Column =
    Column::derived("Flink ÷ ours", |row| row.ratio("flink", "ours")).at_least(10.0).on(KEYED);

pub const FLOWS: Part = Part::new(
    "flows",
    Method::Compare(Comparison {
        workloads: &[("windows", Job::Windows(Events))],
        engines: &[Engine::new("ours", OURS), Engine::in_form("ours-flows", OURS, "flows")],
        size: 1.0,
    }),
    Table::new(
        "Milliseconds",
        &[
            Column::figure("In one piece", "ours"),
            Column::figure("In three flows", "ours-flows"),
            Column::derived("Ratio", |row| row.ratio("ours-flows", "ours")).at_most(1.15),
        ],
    ),
);

pub const ONE_CORE: Part = Part::new(
    "one-core",
    Method::Compare(Comparison {
        workloads: &[
            ("wordcount", Job::Wordcount(Words)),
            ("windows", Job::Windows(Events)),
            ("grep", Job::Grep),
            ("numbers", Job::Numbers),
            ("print", Job::Print),
        ],
        engines: &[
            Engine::new("ours", OURS),
            Engine::in_form("ours-plain", OURS, "plain").only(&["grep", "wordcount", "windows"]),
            Engine::in_form("ours-capture", OURS, "capture").only(&["numbers"]),
            Engine::in_form("only-reading", BY_HAND, "read").only(&["grep"]),
            Engine::new("by-hand", BY_HAND),
            Engine::new("timely-tuned", TIMELY).only(ALL_BUT_PRINT),
            Engine::in_form("timely", TIMELY, "plain").only(ALL_BUT_PRINT),
            Engine::new("dfir", DFIR).only(ALL_BUT_PRINT),
            Engine::new("futures", FUTURES),
            Engine::new("renoir", RENOIR).only(ALL_BUT_PRINT),
            Engine::FLINK.only(&["grep", "wordcount", "windows"]),
        ],
        size: 1.0,
    }),
    Table::new(
        "Milliseconds",
        &[
            Column::figure("Ours", "ours"),
            Column::figure("Ours, with plain closures", "ours-plain"),
            Column::figure("Ours, adding into a capture", "ours-capture"),
            Column::figure("Only reading the sockets", "only-reading"),
            Column::figure("By hand", "by-hand"),
            Column::figure("timely, hand-tuned", "timely-tuned"),
            Column::figure("timely", "timely"),
            Column::figure("DFIR", "dfir"),
            Column::figure("futures", "futures"),
            Column::figure("Renoir", "renoir"),
            Column::figure("Flink", "flink"),
            SPEED_UP.on(KEYED),
            OVER_TUNED,
            OVER_FLINK,
            // `numbers` and `print` have no form but the plain one.
            Column::derived("Plain closures ÷ by hand", |row| {
                row.ratio("ours-plain", "by-hand").or(row.ratio("ours", "by-hand"))
            })
            .at_most(1.15)
            .on(&["wordcount", "windows", "numbers"]),
            Column::derived("Ours ÷ only reading", |row| row.ratio("ours", "only-reading"))
                .at_most(1.1),
        ],
    )
    .turned(),
);

pub const TWO_WORKERS: Part = Part::new(
    "two-workers",
    Method::Compare(Comparison {
        workloads: &[
            ("wordcount", Job::Wordcount(Words)),
            ("windows", Job::Windows(Events)),
            ("windows-hot-key", Job::Windows(HotKeyEvents)),
            ("numbers", Job::Numbers),
        ],
        engines: &[
            Engine::new("ours-one-worker", OURS),
            Engine::new("ours", OURS_PARALLEL).on_two_workers(),
            Engine::in_form("ours-processes", OURS_PARALLEL, "processes").on_two_workers(),
            Engine::new("by-hand", BY_HAND).on_two_workers(),
            Engine::new("timely-tuned", TIMELY).on_two_workers(),
            Engine::in_form("timely", TIMELY, "plain").on_two_workers(),
            Engine::new("renoir", RENOIR).on_two_workers(),
            Engine::FLINK.on_two_workers().only(KEYED),
        ],
        size: 1.0,
    }),
    Table::new(
        "Milliseconds",
        &[
            Column::figure("Ours, fastest form on one worker", "ours-one-worker"),
            Column::figure("Ours", "ours"),
            Column::figure("Ours, as two processes", "ours-processes"),
            Column::figure("By hand", "by-hand"),
            Column::figure("timely, hand-tuned", "timely-tuned"),
            Column::figure("timely", "timely"),
            Column::figure("Renoir", "renoir"),
            Column::figure("Flink", "flink"),
            Column::derived("One worker ÷ two", |row| row.ratio("ours-one-worker", "ours"))
                .at_least(1.7),
            SPEED_UP.on(KEYED),
            OVER_TUNED,
            OVER_FLINK,
        ],
    )
    .turned(),
);

pub const SHAPES: Part = Part::new(
    "shapes",
    Method::Compare(Comparison {
        workloads: &[
            ("short-lines", Job::Wordcount(ShortLines)),
            ("long-lines", Job::Wordcount(LongLines)),
            ("long-words", Job::Wordcount(LongWords)),
            ("chinese", Job::Wordcount(ChineseWords)),
            ("distinct-words", Job::Wordcount(DistinctWords)),
            ("hot-key", Job::Windows(HotKeyEvents)),
            ("many-keys", Job::Windows(ManyKeyEvents)),
        ],
        engines: &[
            Engine::new("ours", OURS),
            Engine::in_form("timely", TIMELY, "plain"),
            Engine::new("dfir", DFIR),
            Engine::new("futures", FUTURES),
        ],
        size: 0.5,
    }),
    Table::new(
        "Milliseconds",
        &[
            Column::figure("Ours", "ours"),
            Column::figure("timely", "timely"),
            Column::figure("DFIR", "dfir"),
            Column::figure("futures", "futures"),
            SPEED_UP,
        ],
    ),
);

const fn query(name: &'static str) -> (&'static str, Job) {
    (name, Job::Nexmark(name))
}

pub const NEXMARK: Part = Part::new(
    "nexmark",
    Method::Compare(Comparison {
        workloads: &[
            query("q0"),
            query("q1"),
            query("q2"),
            query("q3"),
            query("q5"),
            query("q7"),
            query("q8"),
            query("q11"),
        ],
        engines: &[
            Engine::new("ours", Binary::ours("nexmark-ours")),
            Engine::new("timely", Binary { name: "nexmark-timely", features: "nexmark,timely" }),
            Engine::new("renoir", Binary { name: "nexmark-renoir", features: "nexmark,renoir" }),
        ],
        size: 1.0,
    }),
    Table::new(
        "Milliseconds",
        &[
            Column::figure("Ours", "ours"),
            Column::figure("timely", "timely"),
            Column::figure("Renoir", "renoir"),
            SPEED_UP,
        ],
    ),
);

pub const BUILDS: Part = Part::new(
    "builds",
    Method::Probe(builds::measure),
    Table::new(
        "Seconds",
        &[
            Column::figure("Ours", "ours"),
            Column::figure("DFIR", "dfir"),
            Column::derived("DFIR ÷ ours", speed_up).at_least(1.0),
        ],
    ),
);
