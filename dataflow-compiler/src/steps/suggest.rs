//! "Did you mean …?"

use super::{STEPS, Step};

/// Names from Flink and from Rust's iterators, in the form that [`normalized`] gives them.
const OTHER_NAMES: &[(&str, &str)] = &[
    ("sockettextstream", "socket"),
    ("fromelements", "elements"),
    ("fromdata", "elements"),
    ("fromcollection", "iter"),
    ("fromsequence", "iter"),
    ("readtextfile", "file"),
    ("writeastext", "write"),
    ("printtoerr", "eprint"),
    ("println", "print"),
    ("addsink", "for_each"),
    ("executeandcollect", "collect"),
    ("assigntimestampsandwatermarks", "timestamps"),
    ("groupby", "key_by"),
    ("timewindow", "window"),
    ("countwindow", "window"),
    ("windowall", "window"),
    ("aggregate", "fold"),
    ("avg", "fold"),
    ("average", "fold"),
    ("mean", "fold"),
    ("scan", "process"),
    ("limit", "take"),
    ("merge", "union"),
    ("join", "window_join"),
    ("sort", "in_time_order"),
    ("tumblingeventtimewindows", "tumbling"),
    ("slidingeventtimewindows", "sliding"),
    ("eventtimesessionwindows", "session"),
];

fn normalized(name: &str) -> String {
    name.replace('_', "").to_lowercase()
}

/// The candidate that `name` is a slip for, or another product's name of.
pub(crate) fn nearest<'c>(
    name: &str,
    candidates: impl Iterator<Item = &'c str>,
) -> Option<&'c str> {
    let name = normalized(name);
    let ours = OTHER_NAMES.iter().find(|(other, _)| *other == name).map(|(_, ours)| *ours);
    let distance = |candidate: &str| match ours {
        Some(ours) if ours == candidate => 0,
        _ => strsim::osa_distance(&name, &normalized(candidate)),
    };
    let allowed = (name.chars().count() / 3).max(1);
    let scored = candidates.map(|candidate| (distance(candidate), candidate));
    scored.filter(|&(distance, _)| distance <= allowed).min().map(|(_, candidate)| candidate)
}

/// The step, among those that `fit`, that `name` stands for.
pub(crate) fn suggest_step(name: &str, fits: impl Fn(&Step) -> bool) -> Option<&'static Step> {
    nearest(name, STEPS.iter().filter(|step| fits(step)).map(Step::name)).and_then(super::find)
}
