use std::collections::HashMap;
use std::sync::Arc;

use dataflow::dataflow;

use crate::case::{Event, cases, punctual};

#[test]
fn dedup_keeps_the_first_in_event_time() {
    for case in cases() {
        let (mut records, mut kept) = (punctual(&case.a), HashMap::new());
        records.sort_by_key(|r| r.0);
        records.retain(|r| {
            let is_new = kept.get(&r.1).is_none_or(|last| r.0 - last > 30);
            is_new && (kept.insert(r.1.clone(), r.0), true).1
        });
        // The count shows that the order is the same on any workers, and the key is kept.
        let mut counts = HashMap::<_, u64>::new();
        let expected = Vec::from_iter(records.into_iter().map(|r| {
            let count = counts.entry(r.1.clone()).or_default();
            *count += 1;
            (r.1, (*count, r.0, r.2))
        }));
        check!(case, expected, [a],
            a -> dedup(within = 30ms, late = drop) -> fold((0_u64, 0, 0), |(n, ..), r| (n + 1, r.0, r.2)) -> collect);
    }
}

#[test]
fn a_silent_key_starts_afresh() {
    for case in cases() {
        let (mut keys, mut expected) = (HashMap::new(), Vec::new());
        for Event { record: (time, key, value), watermark } in &case.a {
            let (latest, sum) = keys.entry(key).or_insert((*time, 0));
            if *time.max(&(watermark + 1)) - *latest >= 40 {
                (*latest, *sum) = (*time, 0);
            }
            (*latest, *sum) = (*time.max(latest), *sum + value);
            expected.extend([(key.clone(), *sum), (key.clone(), *sum)]);
        }
        check!(case, expected, [a],
            let sums = a -> sum(|r| r.2, ttl = 40ms);
            let same = a -> process(0, |sum, r, ctx| { *sum += r.2; ctx.emit((ctx.key().clone(), *sum)) }, ttl = 40ms);
            sums | same -> collect);
    }
}

#[test]
fn latest_join_forgets_a_silent_key() {
    for case in cases() {
        let lefts = punctual(&case.a).into_iter().map(|r| (r.0, 2, r));
        // A late right record comes at its watermark.
        let rights = case.b.iter().map(|e| {
            (e.record.0.max(e.watermark + 1), i32::from(e.record.0 > e.watermark), e.record.clone())
        });
        let mut all = Vec::from_iter(lefts.chain(rights));
        all.sort_by_key(|(time, turn, _)| (*time, *turn));
        let (mut keys, mut expected) = (HashMap::new(), Vec::new());
        for (time, turn, record) in all {
            let (latest, right) = keys.entry(record.1.clone()).or_insert((time, None));
            *right = right.filter(|_| time - *latest < 25);
            *latest = time;
            match turn {
                2 => expected.push((record, *right)),
                _ => *right = Some(record.0).max(*right),
            }
        }
        check!(case, expected, [a b],
            latest_join(a, b, late = drop, ttl = 25ms) -> map(|(_, a, b)| (a, b.map(|b| b.0))) -> collect);
    }
}

#[test]
fn expired_keys_are_freed() {
    let token = Arc::new(());
    let job = dataflow! {
        let keys = iter(0..2000) -> timestamps(|time| *time) -> key_by(|time| *time);
        keys -> fold(token.clone(), |token, _| token, ttl = 10ms) -> for_each(drop);
        keys -> process(token.clone(), |token, _, ctx| ctx.emit(Arc::strong_count(token)), ttl = 10ms)
            -> window(all) -> max(|copies| *copies) -> collect
    };
    assert!(job.batch_limit(5).run().unwrap()[0] < 50);
}

#[test]
fn a_timer_keeps_its_key() {
    let job = dataflow! {
        elements((0, 'a'), (50, 'b'), (200, 'b'), (300, 'a')) -> timestamps(|r| r.0) -> key_by(|r| r.1)
            -> process(0, |seen, r, ctx| { *seen += 1; if r.1 == 'a' { ctx.set_timer(r.0 + 100) } },
                on_timer = |seen, ctx| ctx.emit((ctx.time(), *seen)), ttl = 10ms)
            -> collect
    };
    assert_eq!(job.batch_limit(1).run().unwrap(), [(100, 1), (400, 1)]);
}
