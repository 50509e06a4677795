//! Refuses a job that would destroy its own input or output.

use std::path::Path;

use super::Worker;
use crate::wiring::Flow;
use crate::{Error, ErrorKind};

/// Fails if a sink's file is one of `read`, or another sink's, under any name.
pub(super) fn refuse_overwriting<'p>(
    worker: &Worker,
    read: impl Iterator<Item = &'p Path> + Clone,
) -> Flow {
    let outlets: Vec<_> = worker.outlets.iter().map(|outlet| outlet.borrow()).collect();
    let written: Vec<(usize, &Path)> = outlets
        .iter()
        .filter_map(|outlet| Some((outlet.node, outlet.destination.path()?)))
        .collect();
    for (position, &(node, path)) in written.iter().enumerate() {
        let conflict = if read.clone().any(|input| is_same_file(path, input)) {
            "the job also reads it. Write to another file"
        } else if written[..position].iter().any(|(_, other)| is_same_file(path, other)) {
            "another sink writes it too. Union the streams into one sink"
        } else {
            continue;
        };
        let message = format!("cannot write to {}: {conflict}", path.display());
        return Err(worker.fail_openly(node, Error::new(ErrorKind::Config, message)));
    }
    Ok(())
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    match (a.metadata(), b.metadata()) {
        // Only regular files are overwritten, and opening a pipe to compare it would block.
        (Ok(first), Ok(second)) => {
            first.is_file() && second.is_file() && same_file::is_same_file(a, b).unwrap_or(false)
        }
        (Err(_), Err(_)) => {
            let folder =
                |path: &Path| std::path::absolute(path).ok()?.parent()?.canonicalize().ok();
            a.file_name() == b.file_name() && folder(a).is_some_and(|own| Some(own) == folder(b))
        }
        _ => false,
    }
}
