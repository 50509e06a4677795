//! The parts that read JSON, CSV and Parquet, mostly beside DuckDB, Polars and ClickHouse.

use super::{Method, Part};
use crate::build::Binary;
use crate::compare::Comparison;
use crate::data::Awkward::*;
use crate::engine::{Engine, NEXMARK_QUERIES};
use crate::report::{Column, MEAN, Table};
use crate::results::Row;
use crate::workload::Job;

const PEERS: [&str; 3] = ["duckdb", "polars", "clickhouse"];
const TEXT: &[&str] = &["json", "csv", "users", "rewrite"];
const ALL_BUT_PARQUET: &[&str] = &["json", "csv", "users", "rewrite", "gzip"];
const OURS: Engine = Engine::as_it_comes("ours", Binary::ours("records")).only(ALL_BUT_PARQUET);
const OURS_ON_PARQUET: Engine =
    Engine::as_it_comes("ours", Binary { name: "records", features: "parquet" }).only(&["parquet"]);

pub fn over_best_peer(row: &Row) -> Option<f64> {
    PEERS.iter().filter_map(|peer| row.ratio(peer, "ours")).min_by(f64::total_cmp)
}

const fn job(name: &'static str) -> (&'static str, Job) {
    (name, Job::Records(name))
}

const JOBS: &[(&str, Job)] =
    &[job("json"), job("csv"), job("users"), job("rewrite"), job("gzip"), job("parquet")];

const TABLE: Table = Table::new(
    "Milliseconds",
    &[
        Column::figure("Ours", "ours"),
        Column::figure("DuckDB", "duckdb"),
        Column::figure("Polars", "polars"),
        Column::figure("ClickHouse", "clickhouse"),
        Column::derived("Best peer ÷ ours", over_best_peer).at_least(2.0).on(TEXT),
    ],
);

pub const ONE_CORE: Part = Part::new(
    "records",
    Method::Compare(Comparison {
        workloads: JOBS,
        engines: &[
            OURS,
            OURS_ON_PARQUET,
            Engine::python("duckdb"),
            Engine::python("polars"),
            Engine::python("clickhouse"),
        ],
        size: 1.0,
    }),
    TABLE,
);

pub const TWO_CORES: Part = Part::new(
    "records-two-cores",
    Method::Compare(Comparison {
        workloads: JOBS,
        engines: &[
            OURS.on_two_workers(),
            OURS_ON_PARQUET.on_two_workers(),
            Engine::python("duckdb").on_two_workers(),
            Engine::python("polars").on_two_workers(),
            Engine::python("clickhouse").on_two_workers(),
        ],
        size: 1.0,
    }),
    TABLE,
);

macro_rules! queries {
    ($($name:ident)*) => { &[$((stringify!($name), Job::NexmarkFiles(stringify!($name)))),*] };
}

pub const NEXMARK: Part = Part::new(
    "nexmark-files",
    Method::Compare(Comparison {
        workloads: queries!(
            q0 q1 q2 q3 q4 q5 q6 q7 q8 q9 q10 q11 q12 q13 q14 q15 q16 q17 q18 q19 q20 q21 q22
        ),
        engines: &[
            Engine::as_it_comes("ours", NEXMARK_QUERIES),
            Engine::python("duckdb"),
            Engine::python("polars"),
            Engine::python("clickhouse"),
        ],
        size: 1.0,
    }),
    Table::new(
        "Milliseconds",
        &[
            Column::figure("Ours", "ours"),
            Column::figure("DuckDB", "duckdb"),
            Column::figure("Polars", "polars"),
            Column::figure("ClickHouse", "clickhouse"),
            Column::derived("DuckDB ÷ ours", |row| row.ratio("duckdb", "ours"))
                .at_least(2.0)
                .on(&[MEAN]),
            Column::derived("Best peer ÷ ours", over_best_peer).at_least(1.0),
        ],
    )
    .with_mean(),
);

pub const AWKWARD: Part = Part::new(
    "awkward",
    Method::Compare(Comparison {
        workloads: &[
            ("json-many-shapes", Job::Awkward(ManyShapes)),
            ("json-shuffled-keys", Job::Awkward(ShuffledKeys)),
            ("json-optional-keys", Job::Awkward(OptionalKeys)),
            ("json-long-arrays", Job::Awkward(LongArrays)),
            ("json-escapes", Job::Awkward(Escapes)),
            ("csv-quoted-breaks", Job::Awkward(QuotedBreaks)),
            ("csv-all-quoted", Job::Awkward(AllQuoted)),
        ],
        engines: &[
            Engine::as_it_comes("ours", Binary::ours("awkward")),
            Engine::as_it_comes("by-hand", Binary::ours("awkward")),
        ],
        size: 1.0,
    }),
    Table::new(
        "Milliseconds",
        &[
            Column::figure("Ours", "ours"),
            Column::figure("serde_json or csv", "by-hand"),
            Column::derived("The loop ÷ ours", |row| row.ratio("by-hand", "ours")).at_least(1.0),
        ],
    ),
);
