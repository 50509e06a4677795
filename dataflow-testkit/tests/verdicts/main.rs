//! The kit tells correct connectors from those with each common fault.

mod sinks;
mod sources;

use dataflow_testkit::{Guarantee, Report};

#[track_caller]
fn assert_finds(report: &Report, guarantee: Guarantee) {
    println!("{report}");
    assert_eq!(report.guarantee(), guarantee);
}
