//! Picks a few seeds whose jobs have, between them, all that the generator can make.

use std::collections::BTreeSet;

use crate::generator::generate;
use crate::job::{Job, Step, Window};
use crate::promise::Order;

/// What a job puts to the test.
pub fn features(job: &Job) -> BTreeSet<String> {
    let mut features = BTreeSet::new();
    let mut add = |is_there: bool, name: &str| _ = is_there && features.insert(name.to_owned());
    let is_session =
        |id: usize| matches!(job.streams[id].step, Step::Aggregate(Window::Session, _));
    for (id, stream) in job.streams.iter().enumerate() {
        let Some(&input) = stream.inputs.first() else { continue };
        if !stream.promise.is_modelled {
            add(stream.promise.is_repeatable, "held against one worker");
            continue;
        }
        let before = step_before(job, id);
        match stream.step {
            Step::Aggregate(window, aggregate) => {
                add(true, &format!("{window:?} window"));
                add(true, &format!("{aggregate:?}"));
                add(stream.text.contains("early ="), "early results");
                add(job.streams[input].promise.key.is_none(), "unkeyed");
                add(job.streams[before].step == Step::Late, "state after a late stream");
                let is_second = is_session(id) && is_session(before);
                add(is_second && is_spread(job, before), "session after session");
            }
            Step::Timers(timers) => {
                let is_last = job.streams.iter().all(|later| !later.inputs.contains(&id));
                add(is_last && is_spread(job, id), "timers of many keys");
                add(true, format!("{timers:?}").split('(').next().unwrap());
            }
            Step::Union => {
                let [a, b] = [0, 1].map(|side| job.streams[stream.inputs[side]].promise.sources);
                add(true, if a & b == 0 { "union of two sources" } else { "self-union" });
            }
            Step::WindowJoin(_) => add(true, "WindowJoin"),
            Step::OuterWindowJoin(_) => add(true, "OuterWindowJoin"),
            step => add(true, &format!("{step:?}")),
        }
    }
    features
}

/// The nearest stream before `id` whose step does more than filter or key.
fn step_before(job: &Job, id: usize) -> usize {
    let input = job.streams[id].inputs[0];
    match job.streams[input].step {
        Step::Filter | Step::KeyBy(_) => step_before(job, input),
        _ => input,
    }
}

/// Whether a step has many keys and comes first after one file, so that every worker runs it.
fn is_spread(job: &Job, id: usize) -> bool {
    let promise = job.streams[id].promise;
    job.streams[step_before(job, id)].step == Step::Timestamps
        && promise.is_repeatable
        && promise.order == Order::PerKey
}

/// Takes the seed that adds the most, until none adds any.
pub fn quick_seeds() -> Vec<u64> {
    let jobs = Vec::from_iter((0..3000).map(|seed| (seed, features(&generate(seed)))));
    let (mut seeds, mut covered) = (Vec::new(), BTreeSet::new());
    loop {
        let gain = |features: &BTreeSet<String>| features.difference(&covered).count();
        let (seed, features) = jobs.iter().rev().max_by_key(|job| gain(&job.1)).unwrap();
        if gain(features) == 0 {
            return seeds;
        }
        seeds.push(*seed);
        covered.extend(features.iter().cloned());
    }
}
