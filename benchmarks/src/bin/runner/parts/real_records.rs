//! The parts that compare `dataflow!` with DuckDB, Polars and ClickHouse, and their targets.

use super::{Method, Part};
use crate::build::Binary;
use crate::compare::Comparison;
use crate::engine::Engine;
use crate::report::{Column, Table};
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
