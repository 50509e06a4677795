//! The manual: the pages of the package's `docs/` folder.
//!
//! | To | Read |
//! |---|---|
//! | start | [`first_job`], [`recipes`], [`flink`] |
//! | write a job | [`language`], [`event_time`], [`aggregates`], [`flows`], [`compile_errors`] |
//! | read and write | [`sources_and_sinks`], [`logs`], [`formats`], [`write_files`], [`kafka`], [`parquet`], [`postgres`], [`s3`], [`connectors`] |
//! | run it | [`jobs`], [`checkpoints`], [`parallel`], [`dashboard`], [`performance`] |
//! | use the tools | [`editor`], [`formatting`], [`inspection`] |
//! | see how it works | [`architecture`], [`checkpoint_format`] |

/// Every page is shown whatever the features, but its code is tested only with those that it needs.
/// The tests read the file itself, so that a failure names its line.
macro_rules! pages {
    ($($module:ident = $path:literal $(if $feature:literal)?,)*) => {$(
        #[cfg_attr(not(doctest), doc = dataflow_macros::manual_page!($module))]
        #[cfg_attr(all(doctest, feature = "full" $(, feature = $feature)?), doc = include_str!($path))]
        pub mod $module {}
    )*};
}

pages! {
    aggregates = "../docs/aggregates.md",
    architecture = "../docs/architecture.md",
    checkpoint_format = "../docs/checkpoint-format.md",
    checkpoints = "../docs/checkpoints.md",
    compile_errors = "../docs/compile-errors.md",
    connectors = "../docs/connectors.md",
    dashboard = "../docs/dashboard.md",
    editor = "../docs/editor.md",
    event_time = "../docs/event-time.md",
    first_job = "../docs/first-job.md",
    flink = "../docs/flink.md",
    flows = "../docs/flows.md",
    formats = "../docs/formats.md",
    formatting = "../docs/formatting.md",
    inspection = "../docs/inspection.md",
    jobs = "../docs/jobs.md",
    kafka = "../docs/kafka.md" if "kafka",
    language = "../docs/language.md",
    logs = "../docs/logs.md",
    parallel = "../docs/parallel.md",
    parquet = "../docs/parquet.md" if "parquet",
    performance = "../docs/performance.md",
    postgres = "../docs/postgres.md" if "postgres",
    recipes = "../docs/recipes.md",
    s3 = "../docs/s3.md" if "s3",
    sources_and_sinks = "../docs/sources-and-sinks.md",
    write_files = "../docs/write-files.md",
}
