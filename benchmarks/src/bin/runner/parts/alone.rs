//! The parts that measure `dataflow!` alone or beside hand-written loops, and their targets.

use super::{Method, Part};
use crate::build::Binary;
use crate::probes::{memory, program, sliding, spill, trickle};
use crate::report::{Column, Table};

const CHECKPOINTED_JOBS: Binary = Binary::ours("checkpoints");

const RECORDS: Column = Column::derived("Million records", |row| Some(row.get("records")? / 1e6));
const BY_HAND: Column = Column::figure("By hand, ns", "by-hand");
const RUN: Column = Column::figure("`run`, ns", "run");
const AWAIT: Column = Column::figure("`.await`, ns", "await");
const OVER_BY_HAND: Column = Column::derived("Slower ÷ by hand", |row| {
    Some(row.ratio("run", "by-hand")?.max(row.ratio("await", "by-hand")?))
})
.at_most(2.0);

pub const STEPS: Part = Part::new(
    "steps",
    Method::Cases(Binary::ours("steps")),
    Table::new(
        "Case",
        &[
            RECORDS,
            BY_HAND,
            RUN,
            AWAIT,
            OVER_BY_HAND,
            Column::figure("10 records, `run`, µs", "few-run").at_most(1000.0),
            Column::figure("10 records, `.await`, µs", "few-await").at_most(1000.0),
        ],
    ),
);

pub const KAFKA: Part = Part::new(
    "kafka",
    Method::Cases(Binary { name: "kafka", features: "kafka" }),
    Table::new("Case", &[RECORDS, BY_HAND, RUN, AWAIT, OVER_BY_HAND]),
);

pub const TRICKLE: Part = Part::new(
    "trickle",
    Method::Probe(trickle::measure),
    Table::new(
        "Microseconds",
        &[
            Column::figure("Latency, p50", "p50"),
            Column::figure("Latency, p99", "p99"),
            Column::figure("CPU a line", "busy"),
            Column::figure("CPU an idle second", "idle"),
        ],
    ),
);

pub const MEMORY: Part = Part::new(
    "memory",
    Method::Probe(memory::measure),
    Table::new(
        "Peak resident MB",
        &[
            Column::figure("On a tenth of the input", "tenth"),
            Column::figure("On all of it", "all"),
        ],
    ),
);

pub const SLIDING: Part = Part::new(
    "sliding",
    Method::Probe(sliding::measure),
    Table::new(
        "Nanoseconds a record",
        &[
            Column::figure("`sliding(10s, 1s)`", "short"),
            Column::figure("`sliding(1h, 1s)`", "long"),
        ],
    ),
);

pub const CHECKPOINTS: Part = Part::new(
    "checkpoints",
    Method::Probe(|bench| program::measure(bench, CHECKPOINTED_JOBS, &["windows"])),
    Table::new(
        "Milliseconds",
        &[
            Column::figure("Without checkpoints", "without"),
            Column::figure("With", "with"),
            Column::derived("Ratio", |row| row.ratio("with", "without")),
        ],
    ),
);

pub const LARGE_STATE: Part = Part::new(
    "large-state",
    Method::Probe(|bench| program::measure(bench, CHECKPOINTED_JOBS, &["1% a second", "all keys"])),
    Table::new(
        "Changes",
        &[
            Column::derived("Million keys", |row| Some(row.get("keys")? / 1e6)),
            Column::figure("MB", "megabytes"),
            Column::figure("Throughput ÷ without", "throughput").at_least(0.9),
            Column::figure("Longest pause, ms", "pause").at_most(20.0),
            Column::figure("The same without", "pause-without"),
            Column::figure("MB a checkpoint", "written"),
            Column::figure("Largest folder ÷ state", "folder").at_most(3.0),
            Column::figure("Restore, ms", "restore"),
        ],
    )
    .turned(),
);

pub const SPILL: Part = Part::new(
    "spill",
    Method::Probe(spill::measure),
    Table::new(
        "Keys",
        &[
            Column::figure("Seconds", "ours"),
            Column::figure("Peak resident MB", "peak").at_most(192.0),
            Column::figure("Flink, seconds", "flink"),
            Column::derived("Flink ÷ ours", |row| row.ratio("flink", "ours")).at_least(3.0),
        ],
    ),
);
