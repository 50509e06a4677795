//! What an expansion calls, under the name `rt`. None of it is stable.

#[cfg(feature = "kafka")]
pub use dataflow_kafka::wiring::*;
pub use dataflow_runtime::wiring::*;

/// Starts the plan of a job that is written in `file`.
pub fn plan<'a>(file: &'static str) -> Plan<'a> {
    #[cfg(feature = "s3")]
    use_s3(dataflow_s3::files);
    #[cfg(feature = "dashboard")]
    return Plan::new(file, Some(dataflow_dashboard::serve_at));
    #[cfg(not(feature = "dashboard"))]
    Plan::new(file, None)
}
