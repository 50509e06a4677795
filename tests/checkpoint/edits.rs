//! A job that has been edited finds its state, or is refused with the way to go on.

use dataflow::dataflow;

use crate::support::drop_as_advised;
use crate::{Desk, Fuse};

/// Runs a job until its sources, which are given `$fuse`, have yielded so many records.
macro_rules! run {
    ($desk:ident, $fuse:ident = $records:expr, $($job:tt)*) => {{
        let $fuse = Fuse::after($records);
        let job = dataflow! { #![checkpoint($desk.path("state"), every = 1h)] $($job)* };
        job.stop_on($fuse.blown.notified()).run().map_err(|error| error.to_string())
    }};
}

/// Adds a line to `sales`, and runs steps on it as `(revenue, refunds)`.
macro_rules! with_sale {
    ($desk:ident, $sales:ident = $line:expr, $($job:tt)*) => {{
        let before = std::fs::read_to_string($desk.path("sales")).unwrap_or_default();
        let path = $desk.with("sales", before + $line);
        run!($desk, fuse = 1,
            let $sales = file(path, follow = true) -> inspect(|_| fuse.burn()) -> fields::<(u64, u64)>(b',');
            $($job)*
        )
    }};
}

/// The last line of each file.
fn last<const N: usize>(desk: &Desk, names: [&str; N]) -> [String; N] {
    names.map(|name| desk.read(name).lines().last().unwrap().to_owned())
}

#[test]
fn steps_that_are_swapped_added_or_edited_keep_their_own_state() {
    let desk = Desk::new();
    let [revenue, refunds, count] = ["revenue", "refunds", "count"].map(|name| desk.path(name));
    with_sale!(desk, sales = "100,1\n",
        sales -> sum(|sale| sale.0) -> write(revenue);
        sales -> sum(|sale| sale.1) -> write(refunds);
    )
    .unwrap();
    with_sale!(desk, sales = "200,2\n",
        sales -> sum(|_| 1) -> write(count);
        sales -> sum(|sale| sale.1) -> write(refunds);
        sales -> filter(|_| true) -> sum(|sale| sale.0) -> write(revenue);
    )
    .unwrap();
    assert_eq!(last(&desk, ["revenue", "refunds", "count"]), ["300", "3", "1"]);

    // Two of a kind in one place, both edited and both with other sinks, could be either.
    let [refunds, count] = ["new refunds", "new count"].map(|name| desk.path(name));
    let refusal = with_sale!(desk, sales = "300,3\n",
        sales -> sum(|(_, refund)| *refund) -> write(refunds);
        sales -> sum(|_| 2 - 1) -> write(count);
        sales -> filter(|_| true) -> sum(|(revenue, _)| *revenue) -> write(revenue);
    )
    .unwrap_err();
    assert!(
        refusal.contains(r#"add `id = "sum-11"`"#) && refusal.contains("edits.rs"),
        "{refusal}"
    );
    with_sale!(desk, sales = "",
        sales -> sum(|(_, refund)| *refund) -> write(refunds);
        sales -> sum(|_| 2 - 1, id = "sum-11") -> write(count);
        sales -> filter(|_| true) -> sum(|(revenue, _)| *revenue) -> write(revenue);
    )
    .unwrap();
    assert_eq!(last(&desk, ["revenue", "new refunds", "new count"]), ["600", "6", "2"]);
}

#[test]
fn an_id_outweighs_the_text_and_state_that_nothing_claims_must_be_dropped() {
    let desk = Desk::new();
    let [a, b] = ["a", "b"].map(|name| desk.path(name));
    with_sale!(desk, sales = "100,1\n",
        sales -> sum(|sale| sale.0, id = "a") -> write(a);
        sales -> sum(|sale| sale.1, id = "b") -> write(b);
    )
    .unwrap();
    with_sale!(desk, sales = "200,2\n",
        sales -> sum(|sale| sale.1, id = "a") -> write(a);
        sales -> sum(|sale| sale.0, id = "b") -> write(b);
    )
    .unwrap();
    assert_eq!(last(&desk, ["a", "b"]), ["102", "201"]);

    let without_b =
        |line| with_sale!(desk, sales = line, sales -> sum(|sale| sale.1, id = "a") -> write(a));
    let refusal = without_b("300,3\n").unwrap_err();
    assert!(
        refusal.contains("nothing claims the state") && refusal.contains("--drop b`"),
        "{refusal}"
    );
    drop_as_advised(&desk.path("state"), &refusal);
    without_b("").unwrap();
    assert_eq!(last(&desk, ["a", "b"]), ["105", "201"]);
}

#[test]
fn inputs_may_come_go_and_change_places_and_the_lag_may_change() {
    let desk = Desk::new();
    let run = |names: &[&str], lag: u64, records| {
        let (paths, lag) = (
            Vec::from_iter(names.iter().map(|it| desk.path(it))),
            std::time::Duration::from_millis(lag),
        );
        run!(desk, fuse = records,
            union(for path in paths { file(path, follow = true) })
                -> inspect(|_| fuse.burn())
                -> parse::<i64>
                -> timestamps(|time| *time, lag = lag)
                -> window(tumbling(100ms), late = drop)
                -> count
                -> map(|(window, count)| (window.start, count))
                -> collect
        )
    };
    for (name, lines) in [("a", "10\n"), ("b", "20\n1000\n"), ("c", "30\n")] {
        desk.with(name, lines);
    }
    assert_eq!(run(&["a", "b"], 0, 3).unwrap(), []);
    // 40 is late only by the watermark that `b` has saved.
    desk.with("b", "20\n1000\n40\n");
    assert_eq!(run(&["c", "b", "a"], 5, 2).unwrap(), []);
    desk.with("c", "30\n2000\n");
    assert_eq!(run(&["b", "c"], 5, 1).unwrap(), [(0, 3)]);

    // One that comes back is not read again, and one that may have been renamed is not taken as new.
    desk.with("a", "10\n1001\n3000\n");
    desk.with("b", "20\n1000\n40\n3000\n");
    assert_eq!(run(&["a", "b", "c"], 5, 3).unwrap(), [(0, 3), (1000, 2)]);
    std::fs::rename(desk.path("c"), desk.path("d")).unwrap();
    let refusal = run(&["a", "b", "d"], 5, 1).unwrap_err();
    assert!(refusal.contains("nothing claims the position"), "{refusal}");
}

#[test]
fn an_input_with_an_id_may_move() {
    let desk = Desk::new();
    let run = |name| run!(desk, fuse = 1, file(desk.path(name), follow = true, id = "log") -> inspect(|_| fuse.burn()) -> collect);
    desk.with("old", "one\n");
    run("old").unwrap();
    std::fs::rename(desk.with("old", "one\ntwo\n"), desk.path("new")).unwrap();
    assert_eq!(run("new").unwrap(), ["one", "two"]);
}

#[test]
fn a_step_that_has_seen_the_end_takes_no_new_input() {
    let desk = Desk::new();
    let run = |names: &[&str]| {
        let paths = Vec::from_iter(names.iter().map(|name| desk.with(name, "1\n")));
        run!(desk, fuse = 9, union(for path in paths { file(path) }) -> window(all) -> count -> collect)
    };
    assert_eq!(run(&["a"]).unwrap(), [1]);
    let refusal = run(&["a", "b"]).unwrap_err();
    assert!(refusal.contains("has seen the end of its inputs"), "{refusal}");
}

#[test]
fn no_place_saves_nothing() {
    let desk = Desk::new();
    let run = |place: Option<std::path::PathBuf>| {
        let fuse = Fuse::after(2);
        let job = dataflow! {
            #![checkpoint(place, memory = 1MiB)]
            iter(0..) -> inspect(|_| fuse.burn()) -> window(all) -> count -> collect
        };
        job.batch_limit(1).stop_on(fuse.blown.notified()).run().unwrap()
    };
    // Without checkpoints, a stop ends the input.
    assert_eq!(run(None), [2]);
    assert_eq!(std::fs::read_dir(desk.0.path()).unwrap().count(), 0);
    assert_eq!(run(Some(desk.path("state"))), [0; 0]);
    let error = dataflow! {
        #![checkpoint("ftp://host/state")]
        elements(1) -> collect
    }
    .run()
    .unwrap_err();
    assert!(error.to_string().contains("a folder or an `s3://` URL"), "{error}");
}
