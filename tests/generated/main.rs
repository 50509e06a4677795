//! Whole jobs, made from seeds, give the results of one naive model however they are run: on one
//! worker or several, in a cluster, and killed and resumed.
//!
//! A seed makes a job (`generator`, `steps`), which is compiled (`runner`) and given several cases
//! of input (`case`). Each case is run in every mode (`modes`). What it writes is held against the
//! `model` as far as the docs promise an order (`promise`, `compare`).
//!
//! `GENERATED_SEEDS` and `GENERATED_CASES` choose what runs. Each is a list such as `7,100..200`.

#![cfg(feature = "full")]

mod case;
#[allow(dead_code, reason = "only the generated programs call some of it")]
mod closures;
#[allow(dead_code, reason = "only its ports are needed")]
#[path = "../support/cluster.rs"]
mod cluster;
mod compare;
mod coverage;
#[path = "../support/effort.rs"]
mod effort;
mod generator;
mod job;
mod model;
mod modes;
#[allow(dead_code, reason = "the generated programs run it; here it is only linted")]
mod program;
mod promise;
mod runner;
#[path = "../support/rustc.rs"]
mod rustc;
mod steps;

use std::sync::Mutex;
use std::{env, thread};

use fastrand::Rng;

use crate::case::Case;
use crate::compare::{compare, written};
use crate::job::Job;
use crate::model::Events;
use crate::modes::{Mode, modes};
use crate::runner::Program;

/// Jobs in one program share the code of their generic functions, which saves compile time.
const JOBS_PER_PROGRAM: usize = 16;

#[test]
fn jobs_give_the_models_results_in_every_mode() {
    let seeds = numbers("GENERATED_SEEDS").unwrap_or_else(coverage::quick_seeds);
    let cases = numbers("GENERATED_CASES").unwrap_or(effort::effort(vec![0], vec![0, 1]));
    let cores = thread::available_parallelism().unwrap().get();
    let batches = Mutex::new(seeds.chunks(seeds.len().div_ceil(cores).clamp(1, JOBS_PER_PROGRAM)));
    let failures = Mutex::new(Vec::new());
    let next_batch = || batches.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..cores {
            scope.spawn(|| {
                while let Some(seeds) = next_batch() {
                    let failed = check_batch(seeds, &cases);
                    failures.lock().unwrap().extend(failed);
                }
            });
        }
    });
    let failed: Vec<u64> = failures.into_inner().unwrap();
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}

#[test]
fn the_quick_seeds_have_the_rare_shapes_too() {
    let jobs = coverage::quick_seeds().into_iter().map(generator::generate);
    let features = Vec::from_iter(jobs.flat_map(|job| coverage::features(&job)));
    for shape in [
        "session after session",
        "timers of many keys",
        "state after a late stream",
        "self-union",
        "union of two sources",
        "held against one worker",
    ] {
        assert!(features.iter().any(|feature| feature == shape), "{shape}");
    }
}

fn numbers(variable: &str) -> Option<Vec<u64>> {
    let number = |text: &str| text.parse().expect("numbers and ranges, such as 7,100..200");
    let range = |text: &str| match text.split_once("..") {
        Some((start, end)) => number(start)..number(end),
        None => number(text)..number(text) + 1,
    };
    Some(env::var(variable).ok()?.split(',').flat_map(range).collect())
}

/// One case of a job, with what is expected of it and the ways to run it.
struct Trial {
    number: u64,
    case: Case,
    streams: Vec<Events>,
    modes: Vec<Mode>,
}

impl Trial {
    fn new(job: &Job, seed: u64, number: u64) -> Self {
        let mut rng = Rng::with_seed(seed << 20 | number);
        let (case, streams) = Case::new(job, &mut rng);
        let is_paced = |id: &usize| job.streams[*id].is_written || *id < case.inputs.len();
        let records = (0..streams.len()).filter(is_paced).map(|id| streams[id].events.len()).sum();
        Self { number, modes: modes(&mut rng, seed, records), case, streams }
    }
}

/// Prints the first failure of each job, and returns the seeds that have one.
fn check_batch(seeds: &[u64], cases: &[u64]) -> Vec<u64> {
    let jobs = Vec::from_iter(seeds.iter().map(|&seed| {
        let job = generator::generate(seed);
        let trials = Vec::from_iter(cases.iter().map(|&number| Trial::new(&job, seed, number)));
        (seed, job, trials)
    }));
    let needs = jobs.iter().map(|(seed, job, trials)| {
        let modes = trials.iter().flat_map(|trial| &trial.modes);
        (*seed, job, modes.flat_map(|mode| mode.runs.clone()).collect())
    });
    let folder = tempfile::tempdir().unwrap();
    let program = match Program::compile(needs, folder.path()) {
        Ok(program) => program,
        Err(errors) => panic!("the jobs in {} do not compile:\n{errors}", folder.keep().display()),
    };
    let failed = jobs.iter().filter_map(|(seed, job, trials)| {
        let failure = trials.iter().find_map(|trial| check(&program, *seed, job, trial).err())?;
        eprintln!("{failure}");
        Some(*seed)
    });
    failed.collect()
}

fn check(program: &Program, seed: u64, job: &Job, trial: &Trial) -> Result<(), String> {
    let mut one_worker = vec![None; job.streams.len()];
    for Mode { name, runs } in &trial.modes {
        let folder = tempfile::tempdir().unwrap();
        trial.case.write(folder.path());
        let ran = runs.iter().try_for_each(|&run| program.run(seed, run, folder.path()));
        let outcome = ran.and_then(|()| {
            let mut outputs = job.streams.iter().enumerate().filter(|(_, s)| s.is_written);
            outputs.try_for_each(|(id, stream)| {
                let found = written(folder.path(), id)?;
                let one_worker = one_worker[id].get_or_insert_with(|| found.clone());
                compare(&found, &trial.streams[id], one_worker, stream.promise)
                    .map_err(|difference| format!("s{id}: {difference}"))
            })
        });
        if let Err(cause) = outcome {
            let text = job.text(|index| trial.case.sizes.as_flattened()[index].to_string());
            let runs = String::from_iter(runs.iter().map(|run| format!("    {run:?}\n")));
            let (number, folder) = (trial.number, folder.keep());
            return Err(format!(
                "Seed {seed}, case {number}: {cause}\nThe job:\n{text}The mode: {name}\n{runs}\
                 Its files: {}\nTo run it again: GENERATED_SEEDS={seed} GENERATED_CASES={number} \
                 cargo test --features full --test generated\n",
                folder.display()
            ));
        }
    }
    Ok(())
}
