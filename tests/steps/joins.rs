use std::collections::BTreeSet;

use dataflow::dataflow;

use crate::aggregates::on_grid;
use crate::case::{Record, cases, punctual};

type Pair = (Option<Record>, Option<Record>);

/// The results of `outer = both`, then those of `left`, then those of `right`.
fn outer(
    lefts: &[Record],
    rights: &[Record],
    meet: impl Fn(&Record, &Record) -> bool,
) -> Vec<Pair> {
    let mut pairs = Vec::new();
    for a in lefts {
        let partners = rights.iter().filter(|b| meet(a, b));
        pairs.extend(partners.map(|b| (Some(a.clone()), Some(b.clone()))));
    }
    let lone_lefts = lefts
        .iter()
        .filter(|a| !rights.iter().any(|b| meet(a, b)))
        .map(|a| (Some(a.clone()), None));
    let lone_rights = rights
        .iter()
        .filter(|b| !lefts.iter().any(|a| meet(a, b)))
        .map(|b| (None, Some(b.clone())));
    let lone = Vec::from_iter(lone_lefts.chain(lone_rights));
    [&pairs[..], &lone, &pairs, &pairs, &lone].concat()
}

#[test]
fn outer_interval_joins() {
    for case in cases() {
        let (from, to) = [(3, 6), (0, 0), (40, 9)][case.seed as usize % 3];
        let meet = |a: &Record, b: &Record| a.1 == b.1 && (-from..=to).contains(&(b.0 - a.0));
        let [before, after] = [from, to].map(|ms| std::time::Duration::from_millis(ms as u64));
        // `in_time_order` fails the job if a result is late.
        check!(case, outer(&punctual(&case.a), &punctual(&case.b), meet), [a b],
            let both = interval_join(a, b, -before..=after, late = drop, outer = both) -> map(|(_, a, b)| (a, b));
            let left = interval_join(a, b, -before..=after, late = drop, outer = left) -> map(|(_, a, b)| (Some(a), b));
            let right = interval_join(a, b, -before..=after, late = drop, outer = right) -> map(|(_, a, b)| (a, Some(b)));
            both | left | right -> in_time_order -> collect);
    }
}

#[test]
fn outer_window_joins() {
    for case in cases() {
        let [a, b] = [&case.a, &case.b].map(|events| on_grid(events, 20, 20, 0));
        let groups = BTreeSet::from_iter(a.keys().chain(b.keys())).into_iter();
        let expected = Vec::from_iter(groups.flat_map(|group| {
            let [lefts, rights] = [&a, &b].map(|side| side.get(group).cloned().unwrap_or_default());
            outer(&lefts, &rights, |_, _| true)
        }));
        check!(case, expected, [a b],
            let both = window_join(a, b, tumbling(20ms), late = drop, outer = both) -> map(|(_, _, a, b)| (a, b));
            let left = window_join(a, b, tumbling(20ms), late = drop, outer = left) -> map(|(_, _, a, b)| (Some(a), b));
            let right = window_join(a, b, tumbling(20ms), late = drop, outer = right) -> map(|(_, _, a, b)| (a, Some(b)));
            both | left | right -> collect);
    }
}

#[test]
fn records_wait_for_the_first_value_and_keep_their_time() {
    for case in cases() {
        let rows = case.b.len() as u64;
        let groups = on_grid(&case.a, 50, 50, 0).into_iter();
        let expected = Vec::from_iter(
            groups.map(|((key, window), all)| (key, window, all.len() as u64 * rows)),
        );
        check!(case, expected, [a b],
            with_latest(a, b -> key_by(|_| ()) -> window(all) -> count) -> key_by(|(r, _)| r.1.clone())
                -> window(tumbling(50ms), late = drop) -> sum(|(_, (_, rows))| *rows) -> collect);
    }
}

#[tokio::test]
async fn a_silent_second_input_holds_no_time_back() {
    let (times, of_times) = tokio::sync::mpsc::channel::<i64>(8);
    let (rules, of_rules) = tokio::sync::mpsc::channel::<i64>(8);
    let (results, mut seen) = tokio::sync::mpsc::unbounded_channel();
    let job = dataflow! {
        let rules = channel(of_rules);
        rules -> for_each(move |rule| results.send(-rule).unwrap());
        with_latest(channel(of_times), rules, initial = 1)
            -> timestamps(|(time, _)| *time)
            -> window(tumbling(1s), late = drop)
            -> sum(|(_, rule)| *rule)
            -> for_each(move |(_, sum)| results.send(sum).unwrap())
    };
    let script = async move {
        for time in [0, 500, 1000] {
            times.send(time).await.unwrap();
        }
        assert_eq!(seen.recv().await, Some(2));
        rules.send(10).await.unwrap();
        assert_eq!(seen.recv().await, Some(-10));
        for time in [1500, 2000] {
            times.send(time).await.unwrap();
        }
        assert_eq!(seen.recv().await, Some(11));
        seen
    };
    tokio::join!(job.into_future(), script).0.unwrap();
}

#[test]
fn every_worker_keeps_its_records_and_gets_each_value() {
    macro_rules! check_job {
        ($($after:tt)*) => {{
            let (numbers, of_numbers) = tokio::sync::mpsc::channel::<u64>(1000);
            let (rules, of_rules) = tokio::sync::mpsc::channel::<String>(1);
            let (results, seen) = std::sync::mpsc::channel();
            let job = dataflow! {
                #![parallel(3)]
                let counts = channel(of_numbers) -> key_by(|n| *n) -> count $($after)*;
                with_latest(counts, channel(of_rules))
                    -> map(|((n, _), rule)| (n, rule, format!("{:?}", std::thread::current().id())))
                    -> for_each(move |result| results.send(result).unwrap())
            }
            .spawn();
            // The rule and the worker of each of a hundred numbers.
            let round = |rule: Option<&str>| {
                (0..100).for_each(|n| numbers.blocking_send(n).unwrap());
                rule.inspect(|&rule| rules.blocking_send(rule.into()).unwrap());
                let results = Vec::from_iter(seen.iter().take(100));
                assert!(results.iter().map(|result| result.0).eq(0..100));
                BTreeSet::from_iter(results.into_iter().map(|(_, rule, worker)| (rule, worker)))
            };
            for rule in ["old", "new"] {
                round(Some(rule));
                let is_everywhere = |found: BTreeSet<(String, String)>| {
                    found.len() == 3 && found.iter().all(|it| it.0 == rule)
                };
                assert!((0..1000).any(|_| is_everywhere(round(None))), "{rule}");
            }
            job.cancel();
            job.join().unwrap();
        }};
    }
    check_job!();
    check_job!(-> self::unchanged);
}

dataflow::flow! {
    fn unchanged<T>(records: Stream<T>) -> Stream<T> {
        records
    }
}

#[test]
fn records_that_can_get_no_value_fail_the_job() {
    let job = dataflow! { with_latest(elements(1), iter(0..0)) -> collect };
    let error = job.run().unwrap_err();
    assert!(error.to_string().contains("has ended with no record"), "{error}");
}
