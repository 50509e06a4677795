//! Distinct words with Zipf (s = 1) frequencies.

use std::collections::HashSet;

use super::rng::Rng;

const SIZE: usize = 50_000;

pub struct Vocabulary {
    words: Vec<String>,
    cumulative: Vec<u64>,
}

impl Vocabulary {
    /// Lowercase words, of which the common ones are shorter.
    pub fn short(rng: &mut Rng) -> Self {
        Self::new(|rank| {
            let length = 2 + u64::from(rank.ilog2()) / 3 + rng.below(4);
            letters(rng, length)
        })
    }

    /// 20 to 60 bytes.
    pub fn long(rng: &mut Rng) -> Self {
        Self::new(|_| {
            let length = 20 + rng.below(41);
            letters(rng, length)
        })
    }

    /// One to four ideographs, some with punctuation: `。` starts with the same two bytes as the
    /// ideographic space. That space itself is left out, because the peers split at ASCII only.
    pub fn chinese(rng: &mut Rng) -> Self {
        Self::new(|rank| {
            let length = 1 + u64::from(rank.ilog2()) / 6 + rng.below(2);
            let mut word: String = (0..length).map(|_| ideograph(rng)).collect();
            word.extend(['，', '。', '、'].get(rng.below(24) as usize));
            word
        })
    }

    fn new(mut word_of_rank: impl FnMut(usize) -> String) -> Self {
        let mut seen = HashSet::new();
        let mut words = Vec::new();
        while words.len() < SIZE {
            let word = word_of_rank(words.len() + 1);
            if seen.insert(word.clone()) {
                words.push(word);
            }
        }
        let mut total = 0;
        let cumulative = (1..=SIZE as u64).map(|rank| {
            total += (1 << 40) / rank;
            total
        });
        Self { words, cumulative: cumulative.collect() }
    }

    pub fn pick(&self, rng: &mut Rng) -> &str {
        let point = rng.below(self.cumulative[SIZE - 1]);
        &self.words[self.cumulative.partition_point(|&bound| bound <= point)]
    }
}

fn letters(rng: &mut Rng, length: u64) -> String {
    (0..length).map(|_| char::from(b'a' + rng.below(26) as u8)).collect()
}

fn ideograph(rng: &mut Rng) -> char {
    char::from_u32(0x4e00 + rng.below(0x5200) as u32).expect("in the CJK Unified Ideographs block")
}
