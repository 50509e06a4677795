//! The settings before a job's first statement.

use super::bind::bind;
use crate::Context;
use crate::diagnostic::Diagnostics;
use crate::job::Job;
use crate::steps::{SETTINGS, Step, nearest};
use crate::syntax::tree::Call;

pub(super) fn apply(call: &Call, job: &mut Job, context: &Context, errors: &mut Diagnostics) {
    let (name, place) = (call.name.to_string(), call.name_place());
    let Some(setting) = SETTINGS.iter().find(|setting| setting.name() == name) else {
        let usages: Vec<_> = SETTINGS.iter().map(|setting| setting.usage).collect();
        match nearest(&name, SETTINGS.iter().map(Step::name)) {
            Some(near) => {
                _ = errors
                    .add(place, format_args!("unknown setting `{name}`; did you mean `{near}`?"))
            }
            None => errors
                .add(place, format_args!("unknown setting `{name}`"))
                .help(format_args!("a job may start with `#![{}]`", usages.join("]` or `#!["))),
        }
        return;
    };
    let slot = if name == "parallel" { &mut job.parallel } else { &mut job.checkpoint };
    if slot.is_some() {
        errors.add(place, format_args!("the setting `{name}` is given twice"));
    }
    *slot = bind(call, setting, context, errors);
}
