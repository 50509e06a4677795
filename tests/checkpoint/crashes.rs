//! After any number of `kill -9`s, the files hold what an undisturbed run writes.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use crate::every_step::{Calm, EMBEDDED, OUTPUTS, command};
use crate::support::run;
use crate::{Desk, checkpoints, effort};

const LINES: usize = 900;

static CALM: LazyLock<Calm> = LazyLock::new(|| Calm::new(LINES, false));
static MANY_KEYS: LazyLock<Calm> = LazyLock::new(|| Calm::new(LINES, true));

/// Runs `attempt` on fresh folders until it has been killed so often. Each job is run to its end.
fn survive(
    (calm, kills): (&Calm, usize),
    is_embedded: bool,
    mut attempt: impl FnMut(&Desk, &mut fastrand::Rng) -> Option<String>,
) {
    let (mut rng, mut killed) = (fastrand::Rng::with_seed(kills as u64), 0);
    while killed < kills {
        let desk = calm.prepared();
        let mut attempts = std::iter::repeat_with(|| {
            attempt(&desk, &mut rng).or_else(|| {
                killed += 1;
                None
            })
        });
        let collected = attempts.by_ref().take(kills).flatten().next();
        let collected = collected.unwrap_or_else(|| run(&mut command(&desk, EMBEDDED)).unwrap());
        calm.assert_same(&desk, &collected, is_embedded);
        assert!(checkpoints(&desk.path("checkpoints")).len() <= 3);
    }
}

fn doomed(desk: &Desk, workers: usize, rng: &mut fastrand::Rng) -> Command {
    let mut command = command(desk, workers);
    command.env("SLOW", "1").env("DIE_AT_RECORD", rng.usize(0..80).to_string());
    command
}

#[test]
fn one_worker_survives_kills_at_any_record() {
    survive((&CALM, effort(16, 120)), true, |desk, rng| run(&mut doomed(desk, EMBEDDED, rng)));
}

#[test]
fn one_worker_survives_kills_at_each_step_of_saving_compacting_and_pruning() {
    let mut step = 0;
    survive((&MANY_KEYS, effort(17, 60)), true, |desk, _| {
        step = (step + 7) % 31;
        run(command(desk, EMBEDDED).env("SLOW", "1").env("DIE_AT_STEP", step.to_string()))
    });
}

#[test]
fn state_on_disk_gives_the_same_results_and_leaves_nothing() {
    let desk = MANY_KEYS.prepared();
    let collected = run(command(&desk, EMBEDDED).env("MEMORY", "1")).unwrap();
    MANY_KEYS.assert_same(&desk, &collected, true);
    let names = fs::read_dir(desk.0.path()).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(names.count(), OUTPUTS.len() + 3, "two inputs and the checkpoints");
}

#[test]
fn state_on_disk_survives_kills() {
    survive((&MANY_KEYS, effort(3, 60)), true, |desk, rng| {
        run(doomed(desk, EMBEDDED, rng).env("MEMORY", rng.usize(..40_000).to_string()))
    });
}

#[cfg(feature = "parallel")]
#[test]
fn each_run_may_have_another_number_of_workers_and_another_budget() {
    survive((&MANY_KEYS, effort(8, 80)), false, |desk, rng| {
        run(doomed(desk, rng.usize(0..5), rng).env("MEMORY", (1 << rng.u8(10..24)).to_string()))
    });
}

#[cfg(feature = "parallel")]
#[test]
fn a_cluster_survives_the_loss_of_any_process() {
    survive((&MANY_KEYS, effort(2, 16)), false, |desk, rng| {
        let (hosts, victim) = (crate::cluster::hosts(2), rng.usize(0..2));
        let mut members = [0, 1].map(|index| {
            let mut command = if index == victim { doomed(desk, 2, rng) } else { command(desk, 2) };
            command.env("DATAFLOW_HOSTS", &hosts).env("DATAFLOW_PROCESS", index.to_string());
            command
                .env("SLOW", "1")
                .env("DATAFLOW_SECRET", "a secret for the tests alone")
                .spawn()
                .unwrap()
        });
        let victims_result = crate::support::watch(&mut members[victim]);
        let other = members.into_iter().nth(1 - victim).unwrap().wait_with_output().unwrap();
        let said = String::from_utf8(other.stderr).unwrap();
        victims_result.map(|own| if victim == 0 { own } else { said.trim().to_owned() })
    });
}

#[test]
fn a_finished_job_changes_nothing() {
    let desk = CALM.prepared();
    let collected = run(&mut command(&desk, EMBEDDED));
    let state = || {
        (checkpoints(&desk.path("checkpoints")), OUTPUTS.map(|name| fs::read(desk.path(name)).ok()))
    };
    desk.with(OUTPUTS[0], desk.read(OUTPUTS[0]) + "a note\n");
    let before = state();
    for workers in [EMBEDDED, 3] {
        assert_eq!(run(&mut command(&desk, workers)), collected);
        assert!(state() == before);
    }
}

/// A folder with the inputs, and the outputs and checkpoint of a run that was killed halfway.
fn with_fixture(calm: &Calm, name: &str) -> Desk {
    let (desk, tests) =
        (calm.prepared(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/checkpoint"));
    fs::create_dir(desk.path("checkpoints")).unwrap();
    for file in fs::read_dir(tests.join(name)).unwrap().map(Result::unwrap) {
        let name = file.file_name().into_string().unwrap();
        let folder = if OUTPUTS.contains(&&*name) { "" } else { "checkpoints" };
        fs::copy(file.path(), desk.path(folder).join(name)).unwrap();
    }
    desk
}

/// Runs it to its end. It must not start afresh: it has fewer records left than that would need.
fn finish(desk: &Desk, workers: usize, memory: usize) -> String {
    let last = (LINES - 50).to_string();
    run(command(desk, workers).env("DIE_AT_RECORD", last).env("MEMORY", memory.to_string()))
        .unwrap()
}

/// The lines that `format-1/` has come from a `latest_join` that kept late records out of its table.
fn assert_resumed_from_format_1(desk: &Desk, collected: &str) {
    let (old, calm) = (include_str!("format-1/joins.txt"), CALM.desk.read("joins.txt"));
    let (mut missing, joins) = (Vec::from_iter(calm.lines()), desk.read("joins.txt"));
    let mut extra = Vec::from_iter(joins.lines());
    extra.retain(|line| {
        missing.iter().position(|it| it == line).map(|at| missing.remove(at)).is_none()
    });
    assert!(extra.iter().all(|line| old.lines().any(|old| old == *line)), "{extra:?}");
    assert!(extra.len() == missing.len() && extra.len() < 20, "{extra:?} for {missing:?}");
    desk.with("joins.txt", &calm);
    // Keys of one time fired in another order in that version, which no version promises.
    CALM.assert_same(desk, collected, false);
}

/// `format-1/` and `format-2/` must resume in every later version.
#[test]
fn a_checkpoint_of_the_first_format_resumes_with_any_workers() {
    for (workers, memory) in [(EMBEDDED, usize::MAX), (3, usize::MAX), (2, 1)] {
        let desk = with_fixture(&CALM, "format-1");
        assert_resumed_from_format_1(&desk, &finish(&desk, workers, memory));
    }
}

#[test]
fn a_crash_while_the_first_format_is_migrated_loses_nothing() {
    for step in 0..effort(7, 14) {
        let desk = with_fixture(&CALM, "format-1");
        let mut doomed = command(&desk, EMBEDDED);
        assert_eq!(run(doomed.env("SLOW", "1").env("DIE_AT_STEP", step.to_string())), None);
        assert_resumed_from_format_1(&desk, &finish(&desk, EMBEDDED, usize::MAX));
    }
}

#[test]
fn a_checkpoint_of_the_second_format_resumes_with_any_workers() {
    for workers in [EMBEDDED, 3] {
        let desk = with_fixture(&MANY_KEYS, "format-2");
        MANY_KEYS.assert_same(&desk, &finish(&desk, workers, usize::MAX), false);
    }
}
