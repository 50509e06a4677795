//! Generates the input files, the same ones for the same seed and scale, and caches them.

mod awkward;
pub mod folders;
mod lines;
mod rng;
mod vocabulary;
mod web_events;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use peers::figures::millions;

pub use self::awkward::Awkward;
use self::lines::{event_line, log_line, user_ids_line, words_line};
use self::rng::Rng;
use self::vocabulary::Vocabulary;

#[derive(Clone, Copy, Debug)]
pub enum Dataset {
    Logs,
    Events,
    HotKeyEvents,
    ManyKeyEvents,
    Words,
    ShortLines,
    LongLines,
    LongWords,
    ChineseWords,
    DistinctWords,
    Awkward(Awkward),
}

/// The two inputs of a union, in the page cache.
pub fn files(target_dir: &Path, dataset: Dataset, seed: u64, scale: f64) -> Result<[PathBuf; 2]> {
    let dir = cache_dir(target_dir, seed, scale);
    let name = format!("{dataset:?}").to_lowercase().replace('(', "-").replace(')', "");
    let paths = ["a", "b"].map(|side| dir.join(format!("{name}-{side}.txt")));
    if !paths.iter().all(|path| path.exists()) {
        eprintln!("generating {name} at scale {scale}");
        fs::create_dir_all(&dir)
            .and_then(|()| generate(dataset, &mut Rng(seed), scale, &paths))
            .with_context(|| format!("generate {name} in {}", dir.display()))?;
    }
    for path in &paths {
        io::copy(&mut File::open(path)?, &mut io::sink())?;
    }
    Ok(paths)
}

fn cache_dir(target_dir: &Path, seed: u64, scale: f64) -> PathBuf {
    target_dir.join(format!("data/seed-{seed}-scale-{scale}"))
}

fn generate(dataset: Dataset, rng: &mut Rng, scale: f64, paths: &[PathBuf]) -> io::Result<()> {
    // Ten million words a file, however many a line holds.
    let text = |vocabulary: Vocabulary, words_a_line: u64, rng: &mut Rng| {
        let lines = millions(10.0 / words_a_line as f64, scale);
        write_lines(paths, lines, |_, line| words_line(rng, &vocabulary, words_a_line, line))
    };
    let events = |key: fn(&mut Rng) -> u64, rng: &mut Rng| {
        write_lines(paths, millions(4.0, scale), |i, line| event_line(rng, i, key, line))
    };
    match dataset {
        Dataset::Logs => {
            let vocabulary = Vocabulary::short(rng);
            write_lines(paths, millions(4.0, scale), |i, line| log_line(rng, &vocabulary, i, line))
        }
        Dataset::Events => events(|rng| rng.below(1000), rng),
        Dataset::HotKeyEvents => events(|rng| rng.below(10_000).saturating_sub(9000), rng),
        Dataset::ManyKeyEvents => events(|rng| rng.below(5_000_000), rng),
        Dataset::ShortLines => text(Vocabulary::short(rng), 1, rng),
        Dataset::LongLines => text(Vocabulary::short(rng), 50_000, rng),
        Dataset::Words => text(Vocabulary::short(rng), 10, rng),
        Dataset::LongWords => text(Vocabulary::long(rng), 10, rng),
        Dataset::ChineseWords => text(Vocabulary::chinese(rng), 10, rng),
        Dataset::DistinctWords => distinct_words(rng, millions(5.0, scale), paths),
        Dataset::Awkward(kind) => {
            let (words, lines) = (Vocabulary::short(rng), millions(0.2, scale));
            write_lines(paths, lines, |i, line| *line = kind.line(rng, &words, i))
        }
    }
}

/// Each file holds every key twice, in an order of its own.
fn distinct_words(rng: &mut Rng, keys: u64, paths: &[PathBuf]) -> io::Result<()> {
    let mut ids: Vec<u64> = (0..keys).chain(0..keys).collect();
    paths.iter().try_for_each(|path| {
        rng.shuffle(&mut ids);
        let lines: Vec<&[u64]> = ids.chunks(10).collect();
        write_file(path, lines.len() as u64, |i, line| user_ids_line(lines[i as usize], line))
    })
}

fn write_lines(
    paths: &[PathBuf],
    lines: u64,
    mut fill: impl FnMut(u64, &mut String),
) -> io::Result<()> {
    paths.iter().try_for_each(|path| write_file(path, lines, &mut fill))
}

fn write_file(path: &Path, lines: u64, mut fill: impl FnMut(u64, &mut String)) -> io::Result<()> {
    // An interrupted run must not leave a short file in the cache.
    let partial = path.with_extension("partial");
    let mut file = BufWriter::with_capacity(1 << 20, File::create(&partial)?);
    let mut line = String::new();
    for i in 0..lines {
        line.clear();
        fill(i, &mut line);
        line.push('\n');
        file.write_all(line.as_bytes())?;
    }
    // Otherwise the kernel writes it back during the timed runs.
    file.into_inner()?.sync_all()?;
    fs::rename(partial, path)
}
