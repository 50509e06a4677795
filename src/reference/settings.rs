//! What changes how a whole job runs. A setting is written `#![name]`, before the first statement.

dataflow_macros::reference! {
    settings:

    /// Runs the job on so many `workers`, or with no number on one for each core.
    ///
    /// Closures may then only read their captures, which are `Sync`. A record or key that crosses
    /// workers is `serde::Serialize` and `Deserialize`. Sinks run on the first worker.
    fn parallel(workers: usize);

    /// Saves the job in `place`, so that it goes on from there after a crash, a stop or an edit.
    ///
    /// `place` is a folder, an `s3://` URL, or an `Option` of either: `None` saves nothing.
    /// State and written files end up as if nothing had happened. Closures may not change their
    /// captures, and keys and state are `serde::Serialize` and `Deserialize`. A source that cannot
    /// replay its records must say `replay = false`.
    fn checkpoint<Place>(place: Place);
}
