//! What the variables of an `if let` can be used for.

use crate::diagnostic::Diagnostics;
use crate::job::Job;

/// The state of a step is made whichever branch is chosen, unless it is in the loop of a source.
pub(super) fn check(job: &Job, errors: &mut Diagnostics) {
    for (_, node) in job.nodes.iter().enumerate().filter(|(id, _)| !job.is_in_loop(*id)) {
        for value in node.call.values() {
            let Some(&(_, name)) = job.variables_in(node.branch, value).first() else { continue };
            errors
                .add(
                    node.call.place.narrow(value),
                    format_args!(
                        "this argument is evaluated whichever branch is chosen, so it cannot use `{name}`"
                    ),
                )
                .help(format_args!(
                    "move the step into a flow, and pass `{name}` to that; sources and closures can use it too"
                ));
        }
    }
}
