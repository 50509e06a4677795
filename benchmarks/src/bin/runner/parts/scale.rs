//! The parts that measure jobs on several workers and processes, and their targets.

use super::{Method, Part};
use crate::build::Binary;
use crate::probes::program;
use crate::report::{Column, Table};

const PROGRAM: Binary = Binary { name: "scale", features: "full,nexmark,timely" };

pub const SPEED_UPS: Part = Part::new(
    "scale-out",
    Method::Probe(|bench| program::measure(bench, PROGRAM, &["three-stages", "windows"])),
    Table::new(
        "",
        &[
            Column::figure("Without `#![parallel]`, ms", "serial"),
            Column::derived("Speed-up of two workers", |row| row.ratio("serial", "workers"))
                .at_least(1.8),
            Column::derived("Speed-up of two processes", |row| row.ratio("serial", "processes"))
                .at_least(1.6),
            Column::derived("Two processes, against timely's two", |row| {
                row.ratio("timely", "processes")
            })
            .at_least(1.0),
            Column::derived(
                "One worker's time ÷ CPU time of the busiest of eight processes",
                |row| row.ratio("serial", "busiest-of-8"),
            )
            .at_least(5.0),
            Column::derived("Throughput that is left with 5 ms each way", |row| {
                row.ratio("proxied", "delayed")
            })
            .at_least(0.85),
        ],
    )
    .turned(),
);

pub const COSTS: Part = Part::new(
    "cluster-costs",
    Method::Probe(|bench| program::measure(bench, PROGRAM, &["costs"])),
    Table::new(
        "Processes",
        &[
            Column::figure("CPU of the busiest, ms", "busiest"),
            Column::figure("CPU of all, ms", "all"),
            Column::figure("Bytes sent a record", "bytes"),
            Column::figure("Deliveries", "deliveries"),
        ],
    ),
);

pub const QUIET: Part = Part::new(
    "quiet-cluster",
    Method::Probe(|bench| program::measure(bench, PROGRAM, &["quiet"])),
    Table::new(
        "Two processes",
        &[
            Column::figure("Latency, p50, µs", "p50"),
            Column::figure("Latency, p99, µs", "p99").at_most(2000.0),
            Column::figure("Idle, % of a core", "idle").at_most(1.0),
        ],
    ),
);
