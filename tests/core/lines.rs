//! The rules for lines, against a model that sees the whole input at once.

use dataflow::dataflow;
use fastrand::Rng;

use crate::support::{Pieces, assert_fails, text};

/// Stands in the model's text for bytes that are not valid.
const DAMAGE: char = '\u{FFFD}';

#[derive(Clone, Copy, Debug)]
enum Encoding {
    Utf8,
    Utf16 { big_endian: bool },
    Windows1252,
}

impl Encoding {
    fn label(self) -> &'static str {
        match self {
            Self::Utf8 => "utf-8",
            Self::Utf16 { big_endian: true } => "UTF-16BE",
            Self::Utf16 { big_endian: false } => "utf-16le",
            Self::Windows1252 => "windows-1252",
        }
    }

    fn alphabet(self) -> &'static [char] {
        match self {
            Self::Windows1252 => &['\n', '\n', '\r', 'a', ' ', '\0', 'é', '€'],
            _ => &['\n', '\n', '\n', '\r', '\r', 'a', 'b', '\0', 'é', '€', '🦀', '\u{A0D}', DAMAGE],
        }
    }

    fn encode(self, character: char) -> Vec<u8> {
        match (self, character) {
            (Self::Utf8, DAMAGE) => vec![0xFF],
            (Self::Utf8, _) => character.to_string().into_bytes(),
            (Self::Windows1252, '€') => vec![0x80],
            (Self::Windows1252, _) => vec![u8::try_from(character).unwrap()],
            (Self::Utf16 { big_endian }, _) => {
                let units: Vec<_> = match character {
                    DAMAGE => vec![0xDC00],
                    _ => character.to_string().encode_utf16().collect(),
                };
                let bytes = if big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
                units.into_iter().flat_map(bytes).collect()
            }
        }
    }
}

#[test]
fn lines_do_not_depend_on_how_the_bytes_arrive() {
    let [little, big] = [false, true].map(|big_endian| Encoding::Utf16 { big_endian });
    for seed in 0..400 {
        let mut random = Rng::with_seed(seed);
        let encoding = random.choice([Encoding::Utf8, little, big, Encoding::Windows1252]).unwrap();
        let length = random.usize(..60);
        let whole: String =
            (0..length).filter_map(|_| random.choice(encoding.alphabet())).collect();
        let has_mark = !matches!(encoding, Encoding::Windows1252) && random.bool();
        let characters = has_mark.then_some('\u{FEFF}').into_iter().chain(whole.chars());
        let bytes: Vec<u8> = characters.flat_map(|character| encoding.encode(character)).collect();
        // A byte order mark overrides the label.
        let label = if has_mark { "gbk" } else { encoding.label() };
        let (limit, replaces) = (random.usize(..30), random.bool());

        let input = Pieces::random(&bytes, &mut random);
        let job = match replaces {
            true => dataflow! {
                reader(
                    "in",
                    input,
                    encoding = label,
                    max_line = limit,
                    errors = bad,
                    invalid = replace
                )
                -> collect;
                bad -> filter_map(|bad| bad.line) -> collect
            },
            false => dataflow! {
                reader("in", input, encoding = label, max_line = limit, errors = bad) -> collect;
                bad -> filter_map(|bad| bad.line) -> collect
            },
        };
        let (mut good, mut bad) = (Vec::new(), Vec::new());
        for (line, number) in whole.lines().zip(1..) {
            match line.len() <= limit && (replaces || !line.contains(DAMAGE)) {
                true => good.push(line.to_owned()),
                false => bad.push(number),
            }
        }
        let found = job.batch_limit(random.usize(1..8)).run().unwrap();
        assert_eq!(found, (good, bad), "seed {seed}: {encoding:?} {whole:?}, limit {limit}");
    }
}

#[test]
fn a_character_or_a_line_break_may_span_two_reads() {
    let input = Pieces::new([&b"caf\xC3"[..], b"\xA9\r", b"\n\nlast"]);
    assert_eq!(dataflow! { reader("in", input) -> collect }.run().unwrap(), ["café", "", "last"]);
}

#[test]
fn bad_bytes_name_the_input_the_line_and_the_fixes() {
    for last_line in [&b"caf\xE9\nmore\n"[..], b"cut short \xE2\x82"] {
        let (input, mut seen) = (Pieces::new([b"one\ntwo\n", last_line]), 0);
        let job = dataflow! { reader("menu.txt", input) -> for_each(|_| seen += 1) };
        let fixes = ["encoding = \"windows-1252\"", "invalid = replace"];
        assert_fails(job.run(), &["menu.txt, line 3", "UTF-8", fixes[0], fixes[1]]);
        assert_eq!(seen, 2);
    }
}

#[test]
fn a_line_may_have_sixteen_mebibytes_and_no_more() {
    let longest = text(&"x".repeat(16 << 20));
    let job = dataflow! { reader("in", longest) -> map(str::len) -> collect };
    assert_eq!(job.run().unwrap(), [16 << 20]);
    let job = dataflow! { reader("endless", std::io::repeat(b'x')) -> collect };
    assert_fails(job.run(), &["endless, line 1", "max_line", "16777216"]);
}

#[test]
fn an_unknown_encoding_is_refused() {
    let job = dataflow! { reader("in", text("a"), encoding = "klingon") -> collect };
    assert_fails(job.run(), &["unknown encoding \"klingon\""]);
}
