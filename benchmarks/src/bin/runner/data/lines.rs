//! What one line of each input looks like.

use std::fmt::Write;

use peers::logic::LAG_MS;

use super::rng::Rng;
use super::vocabulary::Vocabulary;

const START_MS: u64 = 1_700_000_000_000;

/// 60 to 140 bytes; 2% are at level ERROR and 5% hold non-ASCII text.
pub fn log_line(rng: &mut Rng, vocabulary: &Vocabulary, i: u64, line: &mut String) {
    let level = match rng.below(100) {
        0..2 => "ERROR",
        2..10 => "WARN",
        10..30 => "DEBUG",
        _ => "INFO",
    };
    write!(line, "{} {level} [service-{}]", START_MS + i / 10, rng.below(40)).unwrap();
    if rng.below(20) == 0 {
        line.push_str([" Zürich", " 東京", " ошибка", " café ☕"][rng.below(4) as usize]);
    }
    let length = 60 + rng.below(81) as usize;
    while line.len() < length {
        line.push(' ');
        line.push_str(vocabulary.pick(rng));
    }
    line.truncate(length);
}

/// So many words on average, give or take a half.
pub fn words_line(rng: &mut Rng, vocabulary: &Vocabulary, words: u64, line: &mut String) {
    for _ in 0..words - words / 2 + rng.below(words / 2 * 2 + 1) {
        line.push_str(vocabulary.pick(rng));
        line.push(' ');
    }
    line.pop();
}

/// 10 events per millisecond, each delayed by at most the watermark lag.
pub fn event_line(rng: &mut Rng, i: u64, key: fn(&mut Rng) -> u64, line: &mut String) {
    let ts = START_MS + i / 10 - rng.below(LAG_MS as u64 + 1);
    let (sensor, value) = (key(rng), rng.below(11_000) as i64 - 1000);
    write!(line, "{ts},sensor-{sensor},{value}").unwrap();
}

pub fn user_ids_line(ids: &[u64], line: &mut String) {
    ids.iter().for_each(|id| write!(line, "user-{id} ").unwrap());
    line.pop();
}
