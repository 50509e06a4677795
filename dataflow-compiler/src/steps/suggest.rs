//! "Did you mean …?"

use super::{STEPS, Step};

/// Names from Flink, SQL and Rust's iterators, in the form that [`normalized`] gives them, and our
/// step, kind of window or option for each. Those that need more words have a recipe instead.
const OTHER_NAMES: &[(&str, &str)] = &[
    ("sockettextstream", "socket"),
    ("fromelements", "elements"),
    ("fromdata", "elements"),
    ("values", "elements"),
    ("once", "elements"),
    ("fromcollection", "iter"),
    ("fromsequence", "iter"),
    ("fromiter", "iter"),
    ("intoiter", "iter"),
    ("range", "iter"),
    ("readtextfile", "file"),
    ("readfile", "file"),
    ("lines", "file"),
    ("readcsv", "csv"),
    ("readcsvfile", "csv"),
    ("kafkasource", "kafka"),
    ("writeastext", "write"),
    ("writeascsv", "write_csv"),
    ("writetosocket", "send_to"),
    ("printtoerr", "eprint"),
    ("stderr", "eprint"),
    ("println", "print"),
    ("stdout", "print"),
    ("addsink", "for_each"),
    ("sinkto", "for_each"),
    ("executeandcollect", "collect"),
    ("tovec", "collect"),
    ("select", "map"),
    ("project", "map"),
    ("where", "filter"),
    ("having", "filter"),
    ("peek", "inspect"),
    ("assigntimestampsandwatermarks", "timestamps"),
    ("watermark", "timestamps"),
    ("watermarks", "timestamps"),
    ("processingtime", "arrival_time"),
    ("proctime", "arrival_time"),
    ("groupby", "key_by"),
    ("partitionby", "key_by"),
    ("timewindow", "window"),
    ("windowall", "window"),
    ("avg", "mean"),
    ("average", "mean"),
    ("percentile", "quantile"),
    ("median", "quantile"),
    ("nunique", "count_distinct"),
    ("topn", "top"),
    ("topk", "top"),
    ("agg", "aggregate"),
    ("limit", "take"),
    ("head", "take"),
    ("tumble", "tumbling"),
    ("tumblingeventtimewindows", "tumbling"),
    ("tumblingprocessingtimewindows", "tumbling"),
    ("hop", "sliding"),
    ("hopping", "sliding"),
    ("slidingeventtimewindows", "sliding"),
    ("slidingprocessingtimewindows", "sliding"),
    ("eventtimesessionwindows", "session"),
    ("processingtimesessionwindows", "session"),
    ("globalwindows", "all"),
    ("outoforderness", "lag"),
    ("maxoutoforderness", "lag"),
    ("delay", "lag"),
    ("idleness", "idle"),
    ("slide", "every"),
    ("sideoutputlatedata", "late"),
    ("separator", "delimiter"),
];

pub(super) fn normalized(name: &str) -> String {
    name.replace('_', "").to_lowercase()
}

/// Whether `name` is another product's, and not a slip.
pub(crate) fn is_other_name(name: &str) -> bool {
    OTHER_NAMES.iter().any(|(other, _)| *other == normalized(name))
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
