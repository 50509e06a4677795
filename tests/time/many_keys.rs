//! Aggregates over keys of every length, and over so many that their updates are put off.

use std::collections::HashMap;
use std::hash::Hash;
use std::io::Cursor;

use dataflow::dataflow;

/// Each key with its values, in the order in which the keys first came.
fn grouped<K: Hash + Eq + Clone>(records: impl Iterator<Item = (K, i64)>) -> Vec<(K, Vec<i64>)> {
    let (mut positions, mut groups) = (HashMap::new(), Vec::new());
    for (key, value) in records {
        let position = *positions.entry(key.clone()).or_insert(groups.len());
        if position == groups.len() {
            groups.push((key, Vec::new()));
        }
        groups[position].1.push(value);
    }
    groups
}

fn each<K: Clone, V>(groups: &[(K, Vec<i64>)], of: impl Fn(&[i64]) -> V) -> Vec<(K, V)> {
    groups.iter().map(|(key, values)| (key.clone(), of(values))).collect()
}

/// From 1 to about 100 bytes. Some differ only in their length, or in their last byte.
fn text_key(rng: &mut fastrand::Rng, variety: u32) -> String {
    let (id, filler) = (rng.u32(0..variety), ["\0", "x", "é"][rng.usize(0..3)]);
    let filling = filler.repeat(rng.usize(0..100) / filler.len());
    if rng.bool() { format!("{id}{filling}") } else { format!("{filling}{id}") }
}

#[test]
fn text_keys_of_any_length_keep_their_totals_and_their_order() {
    for (seed, variety) in [(1, 2), (2, 25)] {
        let mut rng = fastrand::Rng::with_seed(seed);
        let records =
            Vec::from_iter((0..25_000).map(|_| (text_key(&mut rng, variety), rng.i64(-9..9))));
        // The same keys both within a batch of lines and as strings of their own.
        let text = String::from_iter(records.iter().map(|(key, value)| format!("{key},{value}\n")));
        let (counts, sums, least, most) = dataflow! {
            let read = reader("text", Cursor::new(text))
                -> fields::<(&str, i64)>(b',')
                -> key_by(|r| r.0);
            let owned = iter(&records) -> key_by(|r| &r.0);
            read -> window(all) -> count -> collect;
            owned -> window(all) -> sum(|r| r.1) -> collect;
            read -> window(all) -> min(|r| r.1) -> collect;
            owned -> window(all) -> max(|r| r.1) -> collect;
        }
        .run()
        .unwrap();
        let groups = grouped(records.into_iter());
        assert!(counts == each(&groups, |values| values.len() as u64));
        assert!(sums == each(&groups, |values| values.iter().sum::<i64>()));
        assert!(least == each(&groups, |values| *values.iter().min().unwrap()));
        assert!(most == each(&groups, |values| *values.iter().max().unwrap()));
    }
}

#[test]
fn many_numbers_keep_their_totals_and_their_order() {
    const KEYS: u64 = 450_000;
    let key_of = |index: u64| (index % KEYS).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let sums = dataflow! {
        iter(0..2 * KEYS) -> key_by(|i| key_of(*i)) -> window(all) -> sum(|i| *i) -> collect
    }
    .run()
    .unwrap();
    assert!(sums.into_iter().eq((0..KEYS).map(|index| (key_of(index), 2 * index + KEYS))));
}

#[test]
fn windows_of_many_keys_and_of_few_follow_each_other() {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut records = Vec::new();
    for (window, count) in [(0, 9000), (1, 9000), (2, 3), (3, 100), (4, 9000), (5, 1)] {
        records.extend((0..count).map(|_| (window * 1000, text_key(&mut rng, 40), rng.i64(0..9))));
    }
    let expected = grouped(records.iter().map(|(time, key, value)| ((key.clone(), *time), *value)));
    let sums = dataflow! {
        iter(&records)
            -> timestamps(|r| r.0)
            -> key_by(|r| &r.1)
            -> window(tumbling(1s), late = drop)
            -> sum(|r| r.2)
            -> map(|(key, window, sum)| ((key, window.start), sum))
            -> collect
    }
    .batch_limit(50)
    .run()
    .unwrap();
    assert!(sums == each(&expected, |values| values.iter().sum::<i64>()));
}
