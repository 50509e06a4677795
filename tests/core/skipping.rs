//! A source skips the lines that a `contains` right after it would drop. Nothing may show it.

use dataflow::dataflow;
use fastrand::Rng;

use crate::support::{text, wait_until};

/// Numbers, of which about one in `rarity` has a 7.
fn numbers(random: &mut Rng, rarity: u32) -> String {
    let line = |_| match random.u32(..rarity) {
        0 => random.choice(["7\n", "177\r\n", "7x\n"]).unwrap().to_owned(),
        _ => "1".repeat(random.usize(..20)) + "\n",
    };
    (0..20_000).map(line).collect()
}

#[test]
fn results_line_numbers_and_counts_are_those_of_a_filter() {
    for (seed, rarity) in [1, 3, 50, 500, 100_000].into_iter().enumerate() {
        let whole = numbers(&mut Rng::with_seed(seed as u64), rarity);
        let (a, b) = (text(&whole), text("7\n1\n"));
        let job = dataflow! {
            reader("a", a) | reader("b", b)
                -> contains("7")
                -> parse::<u32>(errors = bad)
                -> window(all)
                -> sum(|number| *number)
                -> collect;
            bad -> filter_map(|bad| bad.line) -> collect
        }
        .spawn();
        wait_until(|| job.metrics().state == dataflow::JobState::Finished);
        assert_eq!(job.metrics().inputs[0].records, 20_000);

        let hits = whole.lines().zip(1..).filter(|(line, _)| line.contains('7'));
        let sum = hits.clone().filter_map(|(line, _)| line.parse::<u32>().ok()).sum::<u32>();
        let bad = hits.filter(|(line, _)| *line == "7x").map(|(_, number)| number);
        assert_eq!(job.join().unwrap(), (vec![sum + 7], bad.collect()), "1 in {rarity}");
    }
}

#[test]
fn another_consumer_or_another_needle_still_gets_its_lines() {
    let whole = format!("{0}a\n{0}b\n", "-\n".repeat(10_000));
    let input = text(&whole);
    let job = dataflow! {
        let lines = reader("in", input);
        lines -> contains("a") -> collect;
        lines -> contains("b") -> collect
    };
    assert_eq!(job.run().unwrap(), (vec!["a".to_owned()], vec!["b".to_owned()]));

    let members = ["a", "b"].map(|needle| (needle, text(&whole)));
    let job = dataflow! {
        union(for (needle, input) in members { reader("in", input) -> contains(needle) }) -> collect
    };
    let mut found = job.run().unwrap();
    found.sort();
    assert_eq!(found, ["a", "b"]);
}
