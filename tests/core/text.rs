//! The vectorised steps, against the standard library, on borrowed and on owned lines.

use dataflow::dataflow;
use fastrand::Rng;

use crate::support::{Pieces, text};

/// Every kind of white space, and characters that share bytes with some.
const ALPHABET: &str = "aaaabbbb,,,    \t\u{B}\u{C}\r\u{1C}\u{1F}\0\u{85}\u{A0}\u{1680}\u{2003}\u{200B}\
                        \u{2028}\u{202F}\u{205F}\u{3000}àÅé€、🦀";

fn random_text(random: &mut Rng, alphabet: &str, longest: usize) -> String {
    let alphabet: Vec<char> = alphabet.chars().collect();
    (0..random.usize(..=longest)).filter_map(|_| random.choice(&alphabet)).collect()
}

/// Calls `check` with random lines, and a reader of them.
fn for_random_lines(mut check: impl FnMut(&[&str], Pieces, &mut Rng)) {
    for seed in 0..150 {
        let mut random = Rng::with_seed(seed);
        let alphabet =
            random.choice([ALPHABET, "ab ,", "aaaaaaaaaaaaaaaaaaaaaaaaaaaab ,"]).unwrap();
        let longest = random.choice([3, 20, 200]).unwrap();
        let whole: String =
            (0..20).map(|_| random_text(&mut random, alphabet, longest) + "\n").collect();
        let input = match seed % 4 {
            0 if longest < 200 => Pieces::random(whole.as_bytes(), &mut random),
            _ => text(&whole),
        };
        check(&whole.lines().collect::<Vec<_>>(), input, &mut random);
    }
}

#[test]
fn words_is_split_whitespace() {
    for_random_lines(|lines, input, _| {
        let job = dataflow! {
            let lines = reader("in", input);
            lines -> words -> collect;
            lines -> map(String::from) -> words -> collect;
            lines -> flat_map(|line| line.split(',')) -> words -> collect
        };
        let (borrowed, owned, of_parts) = job.run().unwrap();
        let words = || lines.iter().flat_map(|line| line.split_whitespace());
        assert_eq!(borrowed, words().collect::<Vec<_>>());
        assert_eq!(owned, borrowed);
        let parts = words().flat_map(|word| word.split(',')).filter(|part| !part.is_empty());
        assert_eq!(of_parts, parts.collect::<Vec<_>>());
    });
}

#[test]
fn contains_is_strs_contains() {
    for_random_lines(|lines, input, random| {
        let needle = random_text(random, "aaabb ,\n\ré", 3);
        let job = dataflow! {
            let lines = reader("in", input);
            lines -> contains(needle) -> collect;
            lines -> map(String::from) -> contains(needle) -> collect;
            lines
                -> flat_map(|line| line.rsplit(',').chain([line, "ab"]))
                -> contains(needle)
                -> collect
        };
        let (borrowed, owned, out_of_order) = job.run().unwrap();
        let is_hit = |text: &&str| text.contains(&needle);
        assert_eq!(
            borrowed,
            lines.iter().copied().filter(is_hit).collect::<Vec<_>>(),
            "{needle:?}"
        );
        assert_eq!(owned, borrowed);
        let parts = lines.iter().flat_map(|line| line.rsplit(',').chain([*line, "ab"]));
        assert_eq!(out_of_order, parts.filter(is_hit).collect::<Vec<_>>(), "{needle:?}");
    });
}

#[test]
fn fields_is_split() {
    for_random_lines(|lines, input, _| {
        let job = dataflow! {
            let lines = reader("in", input);
            lines -> fields::<(&str, &str, &str)>(b',', errors = drop) -> collect;
            lines
                -> map(String::from)
                -> fields::<(String, String, String)>(b',', errors = drop)
                -> collect
        };
        let (borrowed, owned) = job.run().unwrap();
        let split = |line: &&str| line.split(',').map(String::from).collect::<Vec<_>>().try_into();
        let expected = lines.iter().filter_map(|line| split(line).ok());
        assert_eq!(borrowed, expected.map(<[String; 3]>::into).collect::<Vec<_>>());
        assert_eq!(owned, borrowed);
    });
}

#[test]
fn fields_reads_numbers_as_parse_does_but_for_spaces_and_a_point_zero() {
    let mut random = Rng::with_seed(3);
    let mut number = |longest| {
        let sign = random.choice(["", "", "", "-", "+", " ", "--"]).unwrap();
        let digits = random.choice(["0123456789", "09", "0001", "0123456789.e_:/"]).unwrap();
        sign.to_owned() + &random_text(&mut random, digits, longest)
    };
    let rows: Vec<_> = (0..20_000).map(|_| [number(22), number(3), number(5)]).collect();
    let input = text(&rows.iter().map(|row| row.join(";") + "\n").collect::<String>());
    let job = dataflow! {
        reader("in", input) -> fields::<(i64, u8, f64)>(b';', errors = drop) -> collect
    };
    let whole = |text: &str| text.strip_suffix(".0").unwrap_or(text).trim().to_owned();
    let parsed = |[a, b, c]: &[String; 3]| {
        let float = c.trim().parse().ok().filter(|float: &f64| float.is_finite());
        Some((whole(a).parse().ok()?, whole(b).parse().ok()?, float?))
    };
    let expected: Vec<(i64, u8, f64)> = rows.iter().filter_map(parsed).collect();
    assert!(expected.len() > 1000);
    assert_eq!(job.run().unwrap(), expected);
}
