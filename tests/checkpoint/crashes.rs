//! After any number of `kill -9`s, the files hold what an undisturbed run writes.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use crate::every_step::{OUTPUTS, write_inputs};
use crate::{Desk, checkpoints, effort};

const LINES: usize = 900;
/// Stands for a job without `#![parallel]`.
const EMBEDDED: usize = 0;

/// Runs an ignored test of this binary in `desk`.
pub fn test_process(test: &str, desk: &Desk) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([test, "--ignored", "--nocapture"]).current_dir(desk.0.path());
    command.stdout(Stdio::null()).stderr(Stdio::piped());
    command
}

/// What such a test is told by its environment.
pub fn number(name: &str) -> Option<usize> {
    std::env::var(name).ok()?.parse().ok()
}

fn process(desk: &Desk, workers: usize) -> Command {
    let mut command = test_process("every_step::process", desk);
    command.env("WORKERS", workers.to_string());
    command
}

/// Kills `child` when it asks. Otherwise returns what it has collected.
fn watch(child: &mut Child) -> Option<String> {
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let said = lines.next().unwrap();
    if said == "now" {
        child.kill().unwrap();
    }
    child.wait().unwrap();
    assert!(said == "now" || said.starts_with("collected"), "{said} {:?}", Vec::from_iter(lines));
    Some(said).filter(|said| said != "now")
}

pub fn run(command: &mut Command) -> Option<String> {
    watch(&mut command.spawn().unwrap())
}

fn prepared() -> Desk {
    let desk = Desk::new();
    write_inputs(desk.0.path(), LINES);
    desk
}

/// The lines of each output, sorted where the job itself promises no order.
fn written(desk: &Desk, is_embedded: bool) -> [Vec<String>; 5] {
    OUTPUTS.map(|name| {
        let mut lines: Vec<String> = desk.read(name).lines().map(str::to_owned).collect();
        let is_ordered =
            name == "running.txt" || is_embedded && matches!(name, "windows.txt" | "timers.txt");
        if !is_ordered {
            lines.sort();
        }
        assert!(lines.len() > 100, "{name}");
        lines
    })
}

/// What an undisturbed run collects, and writes as several workers and as one.
static CALM: LazyLock<(String, [[Vec<String>; 5]; 2])> = LazyLock::new(|| {
    let calm = prepared();
    let collected = run(&mut process(&calm, EMBEDDED)).unwrap();
    (collected, [false, true].map(|is_embedded| written(&calm, is_embedded)))
});

fn assert_undisturbed(desk: &Desk, collected: &str, is_embedded: bool) {
    assert_eq!(collected, CALM.0);
    let (found, expected) = (written(desk, is_embedded), &CALM.1[usize::from(is_embedded)]);
    for (index, name) in OUTPUTS.iter().enumerate() {
        let difference =
            found[index].iter().zip(&expected[index]).find(|(found, expected)| found != expected);
        assert_eq!((difference, found[index].len()), (None, expected[index].len()), "{name}");
    }
}

/// Runs `attempt` on fresh folders until it has been killed so often. Each job is run to its end.
fn survive(
    kills: usize,
    is_embedded: bool,
    mut attempt: impl FnMut(&Desk, &mut fastrand::Rng) -> Option<String>,
) {
    let (mut rng, mut killed) = (fastrand::Rng::with_seed(kills as u64), 0);
    while killed < kills {
        let desk = prepared();
        let mut attempts = std::iter::repeat_with(|| {
            attempt(&desk, &mut rng).or_else(|| {
                killed += 1;
                None
            })
        });
        let collected = attempts.by_ref().take(kills).flatten().next();
        let collected = collected.unwrap_or_else(|| run(&mut process(&desk, EMBEDDED)).unwrap());
        assert_undisturbed(&desk, &collected, is_embedded);
        assert!(checkpoints(&desk.path("checkpoints")).len() <= 3);
    }
}

fn doomed(desk: &Desk, workers: usize, rng: &mut fastrand::Rng) -> Command {
    let mut command = process(desk, workers);
    command.env("SLOW", "1").env("DIE_AT_RECORD", rng.usize(0..80).to_string());
    command
}

#[test]
fn one_worker_survives_kills_at_any_record() {
    survive(effort(16, 120), true, |desk, rng| run(&mut doomed(desk, EMBEDDED, rng)));
}

#[test]
fn one_worker_survives_kills_at_each_step_of_saving_and_pruning() {
    let mut step = 0;
    survive(effort(13, 40), true, |desk, _| {
        step = (step + 1) % 13;
        run(process(desk, EMBEDDED).env("SLOW", "1").env("DIE_AT_STEP", step.to_string()))
    });
}

#[cfg(feature = "parallel")]
#[test]
fn each_run_may_have_another_number_of_workers() {
    survive(effort(8, 80), false, |desk, rng| run(&mut doomed(desk, rng.usize(0..5), rng)));
}

#[cfg(feature = "parallel")]
#[test]
fn a_cluster_survives_the_loss_of_any_process() {
    survive(effort(3, 16), false, |desk, rng| {
        let (hosts, victim) = (crate::cluster::hosts(2), rng.usize(0..2));
        let mut members = [0, 1].map(|index| {
            let mut command = if index == victim { doomed(desk, 2, rng) } else { process(desk, 2) };
            command.env("DATAFLOW_HOSTS", &hosts).env("DATAFLOW_PROCESS", index.to_string());
            command
                .env("SLOW", "1")
                .env("DATAFLOW_SECRET", "a secret for the tests alone")
                .spawn()
                .unwrap()
        });
        let victims_result = watch(&mut members[victim]);
        let other = members.into_iter().nth(1 - victim).unwrap().wait_with_output().unwrap();
        let said = String::from_utf8(other.stderr).unwrap();
        victims_result.map(|own| if victim == 0 { own } else { said.trim().to_owned() })
    });
}

#[test]
fn a_finished_job_changes_nothing() {
    let desk = prepared();
    let collected = run(&mut process(&desk, EMBEDDED));
    let state = || {
        (checkpoints(&desk.path("checkpoints")), OUTPUTS.map(|name| fs::read(desk.path(name)).ok()))
    };
    desk.with(OUTPUTS[0], desk.read(OUTPUTS[0]) + "a note\n");
    let before = state();
    for workers in [EMBEDDED, 3] {
        assert_eq!(run(&mut process(&desk, workers)), collected);
        assert!(state() == before);
    }
}

/// `format-1/` is a run that was killed halfway. It must resume in every later version.
#[test]
fn a_checkpoint_of_the_first_format_resumes() {
    let (desk, fixture) =
        (prepared(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/checkpoint/format-1"));
    fs::create_dir(desk.path("checkpoints")).unwrap();
    fs::copy(fixture.join("checkpoint-1"), desk.path("checkpoints/checkpoint-1")).unwrap();
    for name in OUTPUTS {
        fs::copy(fixture.join(name), desk.path(name)).unwrap();
    }
    // It does not start afresh: it has fewer records left than this.
    let collected = run(process(&desk, EMBEDDED).env("DIE_AT_RECORD", (LINES - 50).to_string()));

    // The fixture's lines come from a `latest_join` that kept late records out of its table.
    let (old, calm) = (fs::read_to_string(fixture.join("joins.txt")).unwrap(), &CALM.1[1][2]);
    let mut missing = calm.clone();
    let joins = desk.read("joins.txt");
    let mut extra = Vec::from_iter(joins.lines());
    extra.retain(|line| {
        missing.iter().position(|it| it == line).map(|at| missing.remove(at)).is_none()
    });
    assert!(extra.iter().all(|line| old.lines().any(|old| old == *line)), "{extra:?}");
    assert!(extra.len() == missing.len() && extra.len() < 20, "{extra:?} for {missing:?}");
    desk.with("joins.txt", calm.join("\n"));
    assert_undisturbed(&desk, &collected.unwrap(), true);
}
