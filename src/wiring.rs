//! What an expansion calls, under the name `rt`. None of it is stable.

mod files;

#[cfg(feature = "zones")]
pub use dataflow_core::calendar::Period;
#[cfg(feature = "kafka")]
pub use dataflow_kafka::wiring::*;
#[cfg(feature = "postgres")]
pub use dataflow_postgres::postgres;
pub use dataflow_runtime::wiring::*;
#[cfg(feature = "parquet")]
pub use files::parquet;
pub use files::{Format, write_files};

/// What opens an `s3://` place.
#[cfg(feature = "s3")]
const OPEN_URL: Option<dataflow_core::OpenUrl> = Some(dataflow_s3::open);
#[cfg(not(feature = "s3"))]
const OPEN_URL: Option<dataflow_core::OpenUrl> = None;

/// Starts the plan of a job that is written in `file`.
pub fn plan<'a>(file: &'static str) -> Plan<'a> {
    #[cfg(feature = "s3")]
    use_s3(dataflow_s3::open_remote);
    #[cfg(feature = "dashboard")]
    return Plan::new(file, Some(dataflow_dashboard::serve_at), OPEN_URL);
    #[cfg(not(feature = "dashboard"))]
    Plan::new(file, None, OPEN_URL)
}

/// The days, weeks, months or years of a time zone, as windows.
#[cfg(feature = "zones")]
pub fn calendar(setup: Setup<'_>, period: Period, zone: &(impl AsRef<str> + ?Sized)) -> Grid {
    uneven(setup, dataflow_core::calendar::Calendar::new(period, zone.as_ref()))
}
