//! The errors of a job that cannot resume. Each says how to go on without losing state.

use std::fmt::Display;

use dataflow_core::{Error, ErrorKind};

use crate::checkpoint::{Identity, Place, Settings};
use crate::protocol::{Halt, Task};
use crate::state::Cause;

pub(super) struct Refusals<'a> {
    place: Option<&'a Place>,
    task: &'a Task<'a>,
}

impl<'a> Refusals<'a> {
    pub fn new(settings: &'a Settings, task: &'a Task<'a>) -> Self {
        Self { place: settings.place.as_ref(), task }
    }

    fn place(&self) -> String {
        self.place.map(Place::to_string).unwrap_or_default()
    }

    fn drop(&self, name: &str) -> String {
        self.place.map(|place| place.drop_command(name)).unwrap_or_default()
    }

    fn step(&self, node: usize) -> String {
        let node = &self.task.graph().nodes[node];
        format!("`{}` at {}", node.summary(), node.location())
    }

    fn message(&self, cause: impl Display) -> String {
        format!("cannot resume from the checkpoint in {}: {cause}", self.place())
    }

    /// It may quote a closure's strings or the state, so the metrics do not show it.
    pub fn refuse(&self, cause: impl Display) -> Halt {
        self.task.fail(None, Error::new(ErrorKind::Checkpoint, self.message(cause)).private())
    }

    pub fn cannot_keep(&self, cause: &std::io::Error) -> Halt {
        let message = format!("cannot keep checkpoints in {}: {cause}", self.place());
        let source = std::io::Error::new(cause.kind(), cause.to_string());
        self.task
            .fail(None, Error::new(ErrorKind::Checkpoint, message).with_source(Some(source.into())))
    }

    /// A connector will not go on from what `saved` has, or will not start.
    pub fn by_connector(&self, error: Error, saved: Option<&Identity>, is_finished: bool) -> Halt {
        let cause = error.message().trim_end_matches('.');
        let message = match saved {
            None => format!("cannot keep checkpoints in {}: {cause}", self.place()),
            Some(_) if is_finished => self.message(format_args!(
                "{cause}. That job has finished, and its state stays where it is. To run it anew, \
                 name another place"
            )),
            Some(saved) => self.message(format_args!(
                "{cause}. To go on, put `{}` back as it was. To start only that anew, and keep all \
                 other state, run {}",
                saved.summary(),
                self.drop(&saved.name)
            )),
        };
        let kind =
            if error.kind() == ErrorKind::Panic { error.kind() } else { ErrorKind::Checkpoint };
        self.task.fail(None, error.with_kind(kind).with_message(message))
    }

    /// Nothing is sure to be `saved`, though one of `candidates` may be. `what` it has would be lost.
    pub fn unclaimed(&self, what: &str, saved: &Identity, candidates: &[usize]) -> Halt {
        let (name, steps) =
            (&saved.name, Vec::from_iter(candidates.iter().map(|&it| self.step(it))));
        let remedy = match &steps[..] {
            [] => format!("put it back, or add `id = {name:?}` to what has taken its place"),
            [only] => format!("if it is now {only}, add `id = {name:?}` there"),
            _ => format!(
                "add `id = {name:?}` to the one that it has become: {}",
                steps.join(", or ")
            ),
        };
        self.refuse(format_args!(
            "nothing claims the {what} of `{}`. To keep it, {remedy}. To drop it, run {}",
            saved.summary(),
            self.drop(name)
        ))
    }

    /// The step at `node` has changed in a way that its state cannot follow.
    pub fn changed(&self, node: usize, name: &str, change: impl Display, remedy: &str) -> Halt {
        self.refuse(format_args!(
            "{} {change}. To keep its state, {remedy}. To start only that step empty, run {}",
            self.step(node),
            self.drop(name)
        ))
    }

    pub fn unreadable(&self, node: usize, name: &str, cause: Cause) -> Halt {
        let can_migrate = matches!(self.task.graph().nodes[node].kind, "fold" | "process");
        let (cause, remedy) = match cause {
            Cause::Type(cause) if can_migrate && !cause.starts_with("in a key") => {
                (cause, "change the type back, or add `migrate = |old: OldState| …`")
            }
            Cause::Type(cause) => (cause, "change the type back"),
            Cause::Format1(cause) => {
                (cause, "first run the job once with the old types, which saves it in format 2")
            }
            Cause::Regrouped => (
                "its keys have other hashes now".into(),
                "run the job once in one process with one worker, which saves them anew",
            ),
            Cause::Io(error) => {
                (error.to_string(), "try again, or restore that file from a backup")
            }
        };
        self.changed(node, name, format_args!("cannot read its saved state: {cause}"), remedy)
    }
}
