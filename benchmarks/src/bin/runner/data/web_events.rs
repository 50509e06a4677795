//! Web events of twelve fields: JSON lines of about 340 bytes, and CSV rows of about 195.

use std::fmt::Write;
use std::io;
use std::path::Path;

use super::rng::Rng;
use super::vocabulary::Vocabulary;
use super::write_file;

const HEADER: &str = "ts,user,session,kind,page,referrer,status,bytes,seconds,device,tags,title\n";
const START_MS: u64 = 1_700_000_000_000;
const PAGES: u64 = 200;
const KINDS: [&str; 8] = ["view", "view", "view", "view", "click", "click", "scroll", "purchase"];
const SITES: [&str; 4] =
    ["www.example.com", "search.example.org", "news.example.net", "example.com"];
const STATUSES: [u16; 10] = [200, 200, 200, 200, 200, 200, 200, 304, 404, 500];
const SYSTEMS: [&str; 5] = ["Android", "iOS", "Windows", "macOS", "Linux"];
const BROWSERS: [&str; 4] = ["Chrome", "Safari", "Firefox", "Edge"];

struct Event<'w> {
    ts: u64,
    user: u64,
    session: u64,
    kind: &'static str,
    page: String,
    referrer: String,
    status: u16,
    bytes: u64,
    seconds: f64,
    os: &'static str,
    browser: &'static str,
    tags: Vec<&'w str>,
    /// The title quotes these.
    search: [&'w str; 2],
}

/// Writes the same events as `events.json` and `events.csv`.
pub fn write(folder: &Path, seed: u64, count: u64) -> io::Result<()> {
    let words = Vocabulary::short(&mut Rng(seed));
    let mut rng = Rng(seed);
    write_file(&folder.join("events.json"), count, |i, line| {
        Event::new(&mut rng, &words, i, count).json(line);
    })?;
    let mut rng = Rng(seed);
    write_file(&folder.join("events.csv"), count, |i, line| {
        if i == 0 {
            line.push_str(HEADER);
        }
        Event::new(&mut rng, &words, i, count).csv(line);
    })
}

impl<'w> Event<'w> {
    /// Events come 2 ms apart, and up to a second out of order.
    fn new(rng: &mut Rng, words: &'w Vocabulary, i: u64, count: u64) -> Self {
        let page = rng.below(PAGES).min(rng.below(PAGES));
        Self {
            ts: START_MS + 2 * i - rng.below(1000),
            // About 65% as many users as events are drawn at least once.
            user: rng.below(count + count / 13),
            session: rng.below(u64::MAX),
            kind: rng.pick(&KINDS),
            page: format!("/{}/item-{page}", ["products", "blog", "help"][page as usize % 3]),
            referrer: format!("https://{}/posts/{}", rng.pick(&SITES), words.pick(rng)),
            status: rng.pick(&STATUSES),
            bytes: 200 + rng.below(90_000),
            seconds: rng.below(30_000) as f64 / 1e3,
            os: rng.pick(&SYSTEMS),
            browser: rng.pick(&BROWSERS),
            tags: (0..rng.below(5)).map(|_| words.pick(rng)).collect(),
            search: [words.pick(rng), words.pick(rng)],
        }
    }

    fn is_mobile(&self) -> bool {
        matches!(self.os, "Android" | "iOS")
    }

    fn json(&self, line: &mut String) {
        let Self { ts, user, session, kind, page, referrer, status, bytes, seconds, .. } = self;
        let Self { os, browser, search: [first, second], .. } = self;
        let tags = Vec::from_iter(self.tags.iter().map(|tag| format!("\"{tag}\""))).join(",");
        let mobile = self.is_mobile();
        write!(
            line,
            "{{\"ts\":{ts},\"user\":\"user-{user}\",\"session\":\"{session:016x}\",\
             \"kind\":\"{kind}\",\"page\":\"{page}\",\"referrer\":\"{referrer}\",\
             \"status\":{status},\"bytes\":{bytes},\"seconds\":{seconds:?},\
             \"device\":{{\"os\":\"{os}\",\"browser\":\"{browser}\",\"mobile\":{mobile}}},\
             \"tags\":[{tags}],\"title\":\"Results for \\\"{first} {second}\\\", newest first\"}}"
        )
        .unwrap();
    }

    fn csv(&self, line: &mut String) {
        let Self { ts, user, session, kind, page, referrer, status, bytes, seconds, .. } = self;
        let Self { os, browser, search: [first, second], .. } = self;
        let tags = self.tags.join("|");
        let size = if self.is_mobile() { "mobile" } else { "desktop" };
        write!(
            line,
            "{ts},user-{user},{session:016x},{kind},{page},{referrer},{status},{bytes},{seconds:?},\
             {os} {browser} {size},{tags},\"Results for \"\"{first} {second}\"\", newest first\""
        )
        .unwrap();
    }
}
