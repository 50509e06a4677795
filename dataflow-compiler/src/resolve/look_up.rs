//! Finds a call's row of the table, or says why it has none that fits.

use super::Resolver;
use crate::steps::{self, Role, Step};
use crate::syntax::tree::Call;

impl Resolver<'_> {
    /// For a call that `starts` a pipeline, or else follows `->`.
    pub(super) fn look_up(&mut self, call: &Call, starts: bool) -> Option<&'static Step> {
        let name = call.name.to_string();
        let fits =
            |step: &Step| matches!(step.role, Role::Source | Role::Union | Role::Pair) == starts;
        match steps::find(&name) {
            Some(step) if fits(step) => return Some(step),
            Some(step) => {
                let (message, help) = misplaced(step);
                self.errors.add(call.name_place(), message).help(help);
            }
            None => {
                let near = steps::suggest_step(&name, fits);
                self.names.report_unknown(call, starts, near, self.errors);
            }
        }
        self.names.use_all_in(call);
        self.broken(call);
        None
    }
}

/// The message and the help for a step on the wrong side of `->`.
fn misplaced(step: &Step) -> (String, String) {
    let (name, usage) = (step.name(), step.usage);
    let after_arrow = |what| format!("expected a step or a sink after `->`, but `{name}` {what}");
    match step.role {
        Role::Source => {
            let help = match name {
                "csv" => "to read rows from a stream of text, write `parse_csv::<Row>`",
                "json_file" => "to read values from a stream of text, write `json::<Event>`",
                _ => "to merge two streams, write `a | b`",
            };
            (after_arrow("is a source"), help.into())
        }
        Role::Union | Role::Pair => {
            (after_arrow("combines streams"), format!("start a pipeline with it: `{usage} -> …`"))
        }
        role => {
            let what = if role == Role::Sink { "a sink" } else { "a step" };
            let message = format!("expected a source or a named stream, but `{name}` is {what}");
            (message, format!("give it an input, as in `stdin -> {usage}`"))
        }
    }
}
