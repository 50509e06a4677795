//! Holds the reader to serde_json, on generated texts and on damaged copies of them.
//! `ROUNDS` says how many, and `SEED` which.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Debug;
use std::ops::Range;

use fastrand::Rng;
use serde::de::{DeserializeOwned, Deserializer, IgnoredAny, SeqAccess, Visitor};
use serde_json::Value;

use super::*;

#[derive(Debug, Deserialize)]
#[expect(dead_code, reason = "compared by `Debug`")]
struct Event<'a> {
    #[serde(alias = "é")]
    id: Option<i64>,
    small: Option<u8>,
    wide: Option<i128>,
    double: Option<f64>,
    single: Option<f32>,
    flag: Option<bool>,
    name: Option<&'a str>,
    #[serde(borrow, default)]
    text: Cow<'a, str>,
    list: Option<Vec<f64>>,
    pair: Option<(u64, String)>,
    inner: Option<Box<Event<'a>>>,
    kind: Option<Kind>,
    any: Option<Value>,
    by_number: Option<BTreeMap<i32, IgnoredAny>>,
    #[serde(default, deserialize_with = "swallowing")]
    lenient: Option<(u8, u8)>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(dead_code, reason = "compared by `Debug`")]
enum Kind {
    Name,
    Id(i64),
    Pair(u64, String),
    Inner { flag: bool },
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "compared by `Debug`")]
struct Strict {
    id: i64,
}

#[derive(Debug, Deserialize)]
#[expect(dead_code, reason = "compared by `Debug`")]
struct Flattened {
    id: Option<i64>,
    #[serde(flatten)]
    rest: BTreeMap<String, Value>,
}

fn swallowing<'de, D: Deserializer<'de>>(value: D) -> Result<Option<(u8, u8)>, D::Error> {
    Ok(Deserialize::deserialize(value).ok())
}

const KEYS: &str = "id small wide double single flag name text list pair inner kind any by_number \
                    lenient other é \\u0069d 7";

struct Writer {
    rng: Rng,
    text: String,
    has_spaces: bool,
}

impl Writer {
    fn put(&mut self, token: &str) {
        let spaces = if self.has_spaces { [0, 0, 1, 1, 2, 70][self.rng.usize(..6)] } else { 0 };
        self.text += &[" ", " ", "\t", "\r\n"][self.rng.usize(..4)].repeat(spaces);
        self.text += token;
    }

    fn pick(&mut self, words: &'static str) -> &'static str {
        self.rng.choice(Vec::from_iter(words.split(' '))).unwrap()
    }

    fn digits(&mut self) -> String {
        (self.rng.u128(..) >> self.rng.u32(50..128)).to_string()
    }

    fn string(&mut self, has_escapes: bool) {
        let plain = "a bc é 東 { } [ ] : , 0 true 0123456789abcdefghijklmnopqrstuvwxyz";
        let escapes = r#"a \" \\ \\\" \/ \n \u00e9 \ud83d\ude00 \\\\ \ud800"#;
        let pieces =
            (0..self.rng.usize(..8)).map(|_| self.pick(if has_escapes { escapes } else { plain }));
        let string = format!("\"{}\"", pieces.collect::<String>());
        self.put(&string);
    }

    fn brackets(&mut self, open: &str, close: &str, items: &[&'static str], depth: u32) {
        self.put(open);
        for (number, &key) in items.iter().enumerate() {
            if number > 0 {
                self.put(",");
            }
            if open == "{" {
                self.put(&format!("\"{key}\""));
                self.put(":");
            }
            self.value(key, depth + 1);
        }
        self.put(close);
    }

    /// Mostly one that the field `key` takes.
    fn value(&mut self, key: &'static str, depth: u32) {
        let key = if self.rng.u8(..) < 8 { self.pick(KEYS) } else { key };
        let scalar = match key {
            _ if depth > 4 => "null".into(),
            "id" | "wide" | "é" | "\\u0069d" => format!("{}{}", self.pick("  -"), self.digits()),
            "small" => self.rng.u16(..260).to_string(),
            "double" | "single" => {
                let (sign, whole, fraction) = (self.pick(" -"), self.digits(), self.digits());
                format!("{sign}{whole}.{fraction}{}", self.pick("    e5 E-3 e+20 e-40 e-330 e300"))
            }
            "flag" => self.pick("true false null").into(),
            "name" | "text" => return self.string(key == "text"),
            "list" => {
                let items =
                    Vec::from_iter((0..self.rng.usize(..9)).map(|_| self.pick("id double")));
                return self.brackets("[", "]", &items, depth);
            }
            "pair" => return self.brackets("[", "]", &["small", "text"], depth),
            "lenient" => return self.brackets("[", "]", &["small", "small"], depth),
            "by_number" => return self.brackets("{", "}", &["7"], depth),
            "kind" if self.rng.bool() => "\"name\"".into(),
            "kind" => {
                let variant = self.pick("id pair inner");
                return self.brackets("{", "}", &[variant], depth);
            }
            _ => {
                let mut keys = Vec::from_iter(KEYS.split(' '));
                self.rng.shuffle(&mut keys);
                keys.truncate(self.rng.usize(..7));
                let is_object = key == "inner" || self.rng.bool();
                let (open, close) = if is_object { ("{", "}") } else { ("[", "]") };
                return self.brackets(open, close, &keys, depth);
            }
        };
        self.put(&scalar);
    }

    /// Inserts, replaces or removes a character or two.
    fn damage(&mut self) {
        for _ in 0..self.rng.usize(1..3) {
            let at = self.text.floor_char_boundary(self.rng.usize(..=self.text.len()));
            let end = self.text.ceil_char_boundary(at + self.rng.usize(..2));
            let new =
                self.pick("  \" \\ { } [ ] : , 0 1 - + . e E x u \t \n \0 \x0c \"a\" \"a\": null");
            self.text.replace_range(at..end, if self.rng.u8(..) < 16 { " " } else { new });
        }
    }
}

/// Returns whether it needed no help from serde_json.
fn agrees<'t, T: Deserialize<'t> + Debug>(reader: &mut JsonReader<'_>, text: &'t str) -> bool {
    let Some(value) = reader.read_by_stops::<T>(text) else { return false };
    let expected = serde_json::from_str::<T>(text).map_err(|error| error.to_string());
    assert_eq!(Ok(format!("{value:?}")), expected.map(|it| format!("{it:?}")), "{text}");
    true
}

fn without_a_batch() -> JsonReader<'static> {
    JsonReader::new(BatchText::new(""))
}

/// Texts of which every other is damaged, in one batch. What lies between them must not matter.
fn batch_of(count: u64, rng: &mut Rng) -> (String, Vec<Range<usize>>) {
    let mut batch = String::new();
    let places = Vec::from_iter((0..count).map(|nth| {
        let mut writer =
            Writer { rng: rng.fork(), text: String::new(), has_spaces: rng.u8(..) < 64 };
        writer.value("inner", 0);
        if nth % 2 == 1 {
            writer.damage();
        }
        let (start, gap) = (batch.len(), if rng.u8(..) < 16 { 99 } else { 3 });
        batch += &writer.text;
        batch += &writer.pick("\"\\ 0 ]} e \n").repeat(rng.usize(..gap));
        start..start + writer.text.len()
    }));
    (batch, places)
}

/// Reads each text, now and then out of turn or from a copy, and returns those that it took.
fn read_all<'b, T: Deserialize<'b> + Debug>(
    (batch, texts): (&'b str, &[&'b str]),
    rng: &mut Rng,
) -> Vec<bool> {
    let (batch, level) = (BatchText::new(batch), rng.choice(Vec::from_iter(Level::all())).unwrap());
    let mut reader = JsonReader { stops: Stops::new(batch, level), ..JsonReader::new(batch) };
    let read = texts.iter().map(|text| {
        match rng.u8(..32) {
            0 => _ = agrees::<T>(&mut reader, rng.choice(texts).unwrap()),
            1 => _ = agrees::<Value>(&mut reader, &String::from(*text)),
            _ => {}
        }
        agrees::<T>(&mut reader, text)
    });
    read.collect()
}

#[test]
fn it_reads_what_serde_json_reads_and_nothing_else() {
    const TEXTS: u64 = 250;
    let setting = |name, usual| std::env::var(name).map_or(usual, |value| value.parse().unwrap());
    let (rounds, mut rng) = (10 * setting("ROUNDS", 300), Rng::with_seed(setting("SEED", 1)));
    let mut events = 0;
    for _ in 0..rounds.div_ceil(TEXTS) {
        let (batch, places) = batch_of(TEXTS, &mut rng);
        let texts = Vec::from_iter(places.into_iter().map(|place| &batch[place]));
        let all = (&*batch, &texts[..]);

        let (skipped, read) =
            (read_all::<IgnoredAny>(all, &mut rng), read_all::<Value>(all, &mut rng));
        for (nth, text) in texts.iter().enumerate() {
            // A lone number may be left to serde_json, if digits follow it in the batch.
            if !text.ends_with(|c: char| c.is_ascii_digit()) {
                assert!(
                    skipped[nth] || serde_json::from_str::<IgnoredAny>(text).is_err(),
                    "{text}"
                );
                assert!(read[nth] || serde_json::from_str::<Value>(text).is_err(), "{text}");
            }
        }
        events += read_all::<Event>(all, &mut rng).into_iter().map(u64::from).sum::<u64>();
        read_all::<Kind>(all, &mut rng);
        read_all::<Strict>(all, &mut rng);
        read_all::<Flattened>(all, &mut rng);
    }
    assert!(events > rounds / 8, "only {events} of {rounds} texts made an `Event`");
}

/// Every arrangement of a few tokens, also across the edge of a block.
#[test]
fn it_knows_the_grammar() {
    const TOKENS: [&str; 9] = ["{", "}", "[", "]", ":", ",", "\"a\"", "1", " "];
    let (mut reader, mut valid) = (without_a_batch(), 0);
    let length = if std::env::var_os("THOROUGH").is_some() { 6 } else { 4 };
    for number in 0..TOKENS.len().pow(length) {
        let tokens = (0..length).map(|at| TOKENS[number / TOKENS.len().pow(at) % TOKENS.len()]);
        let (middle, spaces) = (tokens.collect::<String>(), " ".repeat(56 + number % 8));
        for text in [format!("[{spaces}{middle}]"), format!("{{{spaces}{middle}}}")] {
            let is_json = serde_json::from_str::<IgnoredAny>(&text).is_ok();
            assert_eq!(agrees::<Value>(&mut reader, &text), is_json, "{text}");
            valid += usize::from(is_json);
        }
    }
    assert!(valid > 50);
}

#[test]
fn deep_nesting_is_left_to_serde_json() {
    for depth in [98, 99, 100, 101, 127, 128, 200] {
        let text = "[".repeat(depth) + &"]".repeat(depth);
        let read = without_a_batch().read::<Value>(&text);
        assert_eq!(read.ok(), serde_json::from_str(&text).ok());
    }
}

/// The numbers of an array, without its other items.
#[derive(Debug, PartialEq)]
struct Numbers(Vec<u8>);

impl<'de> Deserialize<'de> for Numbers {
    fn deserialize<D: Deserializer<'de>>(array: D) -> Result<Self, D::Error> {
        array.deserialize_seq(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Numbers {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        for _ in 0..100 {
            match items.next_element() {
                Ok(Some(number)) => self.0.push(number),
                Ok(None) => return Ok(self),
                Err(_) => {}
            }
        }
        panic!("the items do not end");
    }
}

#[test]
fn a_visitor_that_skips_bad_items_comes_to_an_end() {
    let read = without_a_batch().read(r#"[1,"a",300,null,2]"#);
    assert_eq!(read.ok(), Some(Numbers(vec![1, 2])));
}

/// A type that unwraps what it reads must not meet an error that serde_json would not give it.
#[test]
fn keys_of_any_type_are_read_at_the_first_try() {
    #[derive(Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
    struct Id(u8);

    fn check<K: DeserializeOwned + Debug + Ord>() {
        let keys = "0|7|-7|-0|07|+7|300|1.5|1e2| 7|7 |7,||-|a|true|false|true |null|\\u0037";
        for key in keys.split('|') {
            let text = format!(r#"{{"{key}":1}}"#);
            let is_read = agrees::<BTreeMap<K, u8>>(&mut without_a_batch(), &text);
            assert_eq!(is_read, serde_json::from_str::<BTreeMap<K, u8>>(&text).is_ok(), "{text}");
        }
    }
    check::<i32>();
    check::<u128>();
    check::<bool>();
    check::<Id>();
    check::<Option<String>>();
    check::<std::ffi::CString>();
}
