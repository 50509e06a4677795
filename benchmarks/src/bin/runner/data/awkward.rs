//! JSON lines and CSV rows that defeat a reader's fast paths, each in one way.

use super::rng::Rng;
use super::vocabulary::Vocabulary;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Awkward {
    /// One of 200 sets of keys.
    ManyShapes,
    /// Each line has an order of its own.
    ShuffledKeys,
    /// Each key but two is missing from half of the lines.
    OptionalKeys,
    /// Up to 60 numbers that are wanted, and up to 20 objects that are not.
    LongArrays,
    /// After every word, in strings that are wanted and in others.
    Escapes,
    /// CSV with a line break or a doubled quote after every word.
    QuotedBreaks,
    /// CSV with every cell in quotes.
    AllQuoted,
}

use Awkward::*;

const OTHER_FIELDS: u64 = 8;

impl Awkward {
    pub fn format(self) -> &'static str {
        if matches!(self, QuotedBreaks | AllQuoted) { "csv" } else { "json" }
    }

    pub fn line(self, rng: &mut Rng, words: &Vocabulary, id: u64) -> String {
        match self.format() {
            "csv" if id == 0 => "id,text,amount,a,b,c,d,e,f,g,h".into(),
            "csv" => self.csv(rng, words, id),
            _ => self.json(rng, words, id),
        }
    }

    fn json(self, rng: &mut Rng, words: &Vocabulary, id: u64) -> String {
        let mut fields = vec![format!("\"amount\":{}", amount(rng))];
        let shape = if self == ManyShapes { rng.below(200) } else { 0 };
        // The same numbers for every line of a shape.
        let mut layout = Rng(shape);
        for field in 0..OTHER_FIELDS {
            let value = match (field + layout.below(3)) % 3 {
                0 => rng.below(1_000_000).to_string(),
                _ => format!("\"{}\"", self.text(rng, words, 3)),
            };
            fields.push(format!("\"field_{}\":{value}", 10 * field + layout.below(10)));
        }
        if self == OptionalKeys {
            fields.retain(|_| rng.below(2) == 0);
        }
        if self == LongArrays {
            let values = list(rng, 60, |rng| rng.below(100_000).to_string());
            let points = list(rng, 20, |rng| format!("{{\"x\":{}}}", amount(rng)));
            fields.extend([format!("\"values\":[{values}]"), format!("\"points\":[{points}]")]);
        }
        fields.insert(0, format!("\"id\":{id}"));
        fields.push(format!("\"text\":\"{}\"", self.text(rng, words, 6)));
        if self == ShuffledKeys {
            rng.shuffle(&mut fields);
        }
        format!("{{{}}}", fields.join(","))
    }

    fn csv(self, rng: &mut Rng, words: &Vocabulary, id: u64) -> String {
        let plain = |cell: String| if self == AllQuoted { format!("\"{cell}\"") } else { cell };
        let mut cells = vec![plain(id.to_string())];
        cells.extend([format!("\"{}\"", self.text(rng, words, 6)), plain(amount(rng))]);
        cells.extend((0..OTHER_FIELDS).map(|field| match field % 2 {
            0 => plain(rng.below(1_000_000).to_string()),
            _ => format!("\"{}\"", self.text(rng, words, 3)),
        }));
        cells.join(",")
    }

    /// As it stands between quotes.
    fn text(self, rng: &mut Rng, words: &Vocabulary, length: usize) -> String {
        let separators: &[&str] = match self {
            Escapes => &["\\n", "\\\"", "\\\\", "\\t", "\\u00e9", "\\ud83d\\ude00"],
            QuotedBreaks => &["\n", "\"\"", ",\n"],
            _ => &[" "],
        };
        (0..length).flat_map(|_| [words.pick(rng), rng.pick(separators)]).collect()
    }
}

fn amount(rng: &mut Rng) -> String {
    format!("{:?}", rng.below(100_000) as f64 / 100.0)
}

fn list(rng: &mut Rng, longest: u64, item: impl Fn(&mut Rng) -> String) -> String {
    Vec::from_iter((0..rng.below(longest + 1)).map(|_| item(rng))).join(",")
}
