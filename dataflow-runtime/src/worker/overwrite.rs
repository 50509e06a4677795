//! Refuses a job that would destroy its own input or output.

use std::path::Path;

use dataflow_core::{Error, ErrorKind};

use super::Process;
use crate::protocol::{Flow, Task};
use crate::sys::is_same_file;

/// Fails if a sink's file is read by a source, or is another sink's, under any name.
pub(super) fn refuse_overwriting(process: &Process<'_>, task: &Task<'_>) -> Flow {
    let sinks = process.job.sinks.iter();
    let written: Vec<(usize, &Path)> =
        sinks.filter_map(|sink| Some((sink.node, sink.path.as_deref()?))).collect();
    for (position, &(node, path)) in written.iter().enumerate() {
        let conflict = if process.job.sources.iter().any(|source| source.source.reads(path)) {
            "the job also reads it. Write to another file"
        } else if written[..position].iter().any(|(_, other)| is_same_file(path, other)) {
            "another sink writes it too. Union the streams into one sink"
        } else {
            continue;
        };
        let message = format!("cannot write to {}: {conflict}", path.display());
        return Err(task.fail(node, Error::new(ErrorKind::Config, message)));
    }
    Ok(())
}
