//! Sources and sinks written outside the library, through `read_from` and `write_to`.

#[cfg(feature = "parallel")]
#[path = "../support/cluster.rs"]
#[allow(dead_code, reason = "the tests of parallel jobs use the rest")]
mod cluster;
#[cfg(feature = "checkpoint")]
mod commits;
mod failures;
mod fixtures;
#[cfg(feature = "parallel")]
mod parallel;
mod reading;
#[allow(dead_code, reason = "the tests of the built-in connectors use the rest")]
#[path = "../io/support.rs"]
mod support;
mod waiting;
