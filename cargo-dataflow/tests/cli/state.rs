//! `cargo dataflow state`, on the checkpoints of real jobs.

use std::collections::BTreeMap;

use dataflow::dataflow;

use crate::Project;

/// Runs a job over `in.txt` to its end, with or without the step `by_amount`.
fn run(project: &Project, has_amounts: bool) -> Result<(), String> {
    let (input, state) = (project.0.path().join("in.txt"), project.0.path().join("state"));
    let outcome = match has_amounts {
        true => dataflow! {
            #![checkpoint(state)]
            let orders = file(input) -> fields::<(&str, u8)>(b',') -> key_by(|order| order.0);
            orders -> count(id = "orders") -> for_each(drop);
            orders
                -> fold(
                    BTreeMap::new(),
                    |mut seen, order| {
                        seen.insert(order.1, u128::MAX);
                        seen
                    },
                    id = "by_amount"
                )
                -> for_each(drop);
        }
        .run(),
        false => dataflow! {
            #![checkpoint(state)]
            file(input)
                -> fields::<(&str, u8)>(b',')
                -> key_by(|order| order.0)
                -> count(id = "orders")
                -> for_each(drop);
        }
        .run(),
    };
    outcome.map_err(|error| error.to_string())
}

fn saved() -> Project {
    let project = Project::new(&[("in.txt", "ann,3\nbob,4\nann,5\n")]);
    run(&project, true).unwrap();
    project
}

#[test]
fn it_lists_steps_and_inputs() {
    let listing = saved().run(&["state", "state"]);
    listing.assert(0, "");
    for phrase in [
        "has finished",
        "step orders: count",
        "2 entries in state",
        "3 records",
        "\"lines_read\":3",
    ] {
        assert!(listing.stdout.contains(phrase), "{phrase}: {}", listing.stdout);
    }
}

#[test]
fn it_prints_entries_as_json() {
    let entries = saved().run(&["state", "state", "--entries", "by_amount"]).stdout;
    let mut lines = Vec::from_iter(entries.lines());
    lines.sort();
    let max = u128::MAX;
    let line =
        |key, value| format!(r#"{{"table":"state","key":"{key}","time":0,"value":{{{value}}}}}"#);
    assert_eq!(
        lines,
        [line("ann", format!(r#""3":{max},"5":{max}"#)), line("bob", format!(r#""4":{max}"#))]
    );
}

#[test]
fn the_command_in_a_refusal_lets_the_job_go_on() {
    let project = saved();
    let refusal = run(&project, false).unwrap_err();
    let command = refusal.split('`').find(|part| part.starts_with("cargo dataflow")).unwrap();
    project.run(&Vec::from_iter(command.split(' ').skip(2))).assert(0, "");
    run(&project, false).unwrap();
    let listing = project.run(&["state", "state"]).stdout;
    assert!(!listing.contains("by_amount") && listing.contains("2 entries"), "{listing}");
}

#[test]
fn mistakes_are_named_and_change_nothing() {
    let project = saved();
    project.run(&["state", "nowhere", "--drop", "orders"]).assert(1, "nowhere");
    assert!(!project.0.path().join("nowhere").exists());
    project.run(&["state", "."]).assert(1, "it has no checkpoint");
    project.run(&["state", "state", "--drop", "orders", "--drop", "order"]).assert(1, "`order`");
    project.run(&["state", "state", "--entries", "order"]).assert(1, "no step `order`");
    assert!(project.run(&["state", "state"]).stdout.contains("step orders"));
}

#[test]
fn it_lists_a_checkpoint_of_the_first_format() {
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/checkpoint/format-1");
    let project = Project::new(&[]);
    let listing = project.run(&["state", fixture]).stdout;
    assert!(listing.contains("step process-10") && listing.contains("file(a.txt)"), "{listing}");
    project.run(&["state", fixture, "--entries", "process-10"]).assert(1, "Run the job once");
}
