//! What a compiled job is given: its input files and its sizes.

use std::fs;
use std::path::Path;

use fastrand::Rng;

use crate::closures::{MAX_DISORDER, Record, VALUES};
use crate::job::{Job, Sizes, Step};
use crate::model::{self, Events};

/// Joins of joins can multiply their input. A case with a longer stream is made again, shorter.
const MAX_RECORDS: usize = 2000;

pub struct Case {
    pub inputs: Vec<Vec<Record>>,
    /// For each stream.
    pub sizes: Vec<Sizes>,
}

impl Case {
    /// A case for `job`, and the model's streams for it.
    pub fn new(job: &Job, rng: &mut Rng) -> (Self, Vec<Events>) {
        let mut length = 150;
        loop {
            // Small sizes put many records on the edge of a window.
            let mut size = || {
                let limit = rng.choice([4, 12, 40]).unwrap();
                rng.i64(1..=limit)
            };
            let sizes = job.streams.iter().map(|_| [(); 3].map(|()| size())).collect();
            let files = job.streams.iter().filter(|stream| stream.step == Step::Input);
            let case = Self { inputs: files.map(|_| records(rng, length)).collect(), sizes };
            if let Some(streams) = model::run(job, &case, MAX_RECORDS) {
                return (case, streams);
            }
            length = length * 3 / 4;
        }
    }

    pub fn write(&self, folder: &Path) {
        for (id, records) in self.inputs.iter().enumerate() {
            let lines = records.iter().map(|(time, key, value)| format!("{time},{key},{value}\n"));
            fs::write(folder.join(format!("s{id}")), String::from_iter(lines)).unwrap();
        }
        let sizes = self.sizes.iter().flatten().map(|size| format!("{size}\n"));
        fs::write(folder.join("sizes"), String::from_iter(sizes)).unwrap();
    }
}

/// Records whose times mostly rise, with ties, pauses and stragglers. Some inputs are nearly empty.
fn records(rng: &mut Rng, length: usize) -> Vec<Record> {
    let length = if rng.u8(..12) == 0 { rng.usize(..3) } else { rng.usize(length / 3..=length) };
    let keys = rng.choice([2, 5, 5, 24]).unwrap();
    let stride = rng.choice([1, 3, 8]).unwrap();
    let disorder = rng.choice([4, 15, MAX_DISORDER]).unwrap();
    let mut now = rng.i64(-100..50);
    let mut record = || {
        now += if rng.u8(..25) == 0 { rng.i64(0..60) } else { rng.i64(0..=stride) };
        let behind = if rng.u8(..3) == 0 { rng.i64(0..disorder) } else { 0 };
        (now - behind, rng.i64(0..keys), rng.i64(0..VALUES))
    };
    (0..length).map(|_| record()).collect()
}
