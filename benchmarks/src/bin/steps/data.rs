//! The same records as numbers, events, lines and orders.

use std::fmt::Write;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::Result;
use peers::cases::Fixture;
use peers::logic::mix;
use serde::{Deserialize, Serialize};

/// The size of the slow cases, which would take minutes on ten million. Only they need orders.
pub const FEWER_MILLIONS: f64 = 1.0;
const MANY_INPUTS: usize = 1000;
const KEYS: u64 = 1000;

pub type Map<V> = hashbrown::HashMap<u64, V, foldhash::fast::RandomState>;

#[derive(Clone, Copy)]
pub struct Event {
    pub time: i64,
    pub key: u64,
    pub value: u64,
}

/// One a millisecond, in order. The first ten share a key, so that even they join.
#[inline]
pub fn event(index: u64) -> Event {
    let random = mix(mix(index + 1));
    let key = if index < 10 { 0 } else { (random >> 20) % KEYS };
    Event { time: index as i64, key, value: random % 1024 + 1 }
}

#[derive(Deserialize, Serialize)]
pub struct Order<Text = String> {
    id: u64,
    customer: Text,
    total: f64,
    paid: bool,
}

impl Order {
    /// One in ten needs quotes, and one in ten is a refund.
    fn new(id: u64) -> Self {
        let suffix = if id % 10 == 3 { ", Inc." } else { "" };
        let total = (id * 31 % 100_000) as f64 / if id % 10 == 7 { -100.0 } else { 100.0 };
        let customer = format!("Customer {}{suffix}", id * 7919 % 50_000);
        Self { id, customer, total, paid: id % 3 == 1 }
    }
}

impl<Text: AsRef<str>> Order<Text> {
    pub fn checksum(&self) -> u64 {
        self.id + self.customer.as_ref().len() as u64 + self.total as u64 + u64::from(self.paid)
    }
}

pub struct Data {
    pub records: u64,
    pub numbers: Vec<u64>,
    /// A line `time,sensor key,value` for each event.
    pub text: String,
    pub orders: Vec<Order>,
    folder: PathBuf,
}

impl Data {
    pub fn events(&self) -> impl Iterator<Item = Event> + use<> {
        (0..self.records).map(event)
    }

    /// `lines`, `numbers`, `orders.csv`, `orders.jsonl` or `output`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// The lines, dealt out to a thousand files, or to one each if there are fewer.
    pub fn dealt_paths(&self) -> Vec<PathBuf> {
        let files = MANY_INPUTS.min(self.records as usize);
        (0..files).map(|file| self.path(&format!("dealt-{file}"))).collect()
    }

    /// The text, cut between lines into so many parts. Some are empty if lines are few.
    pub fn shares(&self, count: usize) -> impl Iterator<Item = &str> {
        let cut = move |share: usize| {
            let before = &self.text[..share * self.text.len() / count];
            before.rfind('\n').map_or(0, |end| end + 1)
        };
        (0..count).map(move |share| &self.text[cut(share)..cut(share + 1)])
    }

    fn write_lines(&mut self) -> Result<()> {
        let (paths, mut numbers) = (self.dealt_paths(), String::new());
        let mut dealt = vec![String::new(); paths.len()];
        for (index, Event { time, key, value }) in self.events().enumerate() {
            let start = self.text.len();
            writeln!(self.text, "{time},sensor {key},{value}")?;
            writeln!(numbers, "{}", key * value + 1)?;
            dealt[index % paths.len()].push_str(&self.text[start..]);
        }
        fs::write(self.path("lines"), &self.text)?;
        fs::write(self.path("numbers"), numbers)?;
        Ok(paths.iter().zip(dealt).try_for_each(|(path, text)| fs::write(path, text))?)
    }

    fn write_orders(&mut self) -> Result<()> {
        self.orders = (0..self.records).map(Order::new).collect();
        let (mut rows, mut json) =
            (csv::Writer::from_path(self.path("orders.csv"))?, String::new());
        for order in &self.orders {
            rows.serialize(order)?;
            writeln!(json, "{}", serde_json::to_string(order)?)?;
        }
        rows.flush()?;
        Ok(fs::write(self.path("orders.jsonl"), json)?)
    }
}

impl Fixture for Data {
    fn new(records: u64) -> Result<Self> {
        let folder = Path::new(".").join(format!("{records}-records"));
        fs::create_dir_all(&folder)?;
        let numbers = (1..=records).map(mix).collect();
        let mut data = Self { records, numbers, text: String::new(), orders: Vec::new(), folder };
        data.write_lines()?;
        if records as f64 <= FEWER_MILLIONS * 1e6 {
            data.write_orders()?;
        }
        // Otherwise the kernel writes the files back during the timed runs.
        rustix::fs::syncfs(fs::File::open(&data.folder)?)?;
        Ok(data)
    }

    fn take_output(&self) -> Result<u64> {
        let bytes = match fs::read(self.path("output")) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(0),
            read => read?,
        };
        fs::remove_file(self.path("output"))?;
        Ok(foldhash::quality::FixedState::default().hash_one(bytes))
    }
}
