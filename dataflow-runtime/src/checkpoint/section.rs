//! A sorted run of rows that never changes, in files of its own or inside the manifest.
//!
//! Its blocks are compressed one by one, and gathered into chunks, which are the unit of reading.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::sync::Arc;

use dataflow_core::{GiveUp, Objects};
use serde::{Deserialize, Serialize};

use crate::state::{Address, BLOCK, Blocks, Filter, Groups, is_below, put_row};

const CHUNK: usize = 128 << 10;
const FILE: usize = 4 << 20;

/// A smaller section is not worth a file.
const MAX_INLINE: usize = 8 << 10;

/// LZ4 and the lengths of chunks have 32 bits.
const MAX_ROW: usize = 1 << 30;

const PREFIX: &str = "state-";

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Section {
    pub groups: Groups,
    pub rows: u64,
    pub bytes: u64,
    /// The lowest and the highest time of its rows.
    times: (i64, i64),
    /// Whether it had every entry of its groups, and not only changes.
    pub is_base: bool,
    /// In each of these groups, its rows below that floor no longer count.
    floors: Vec<(Groups, i64)>,
    pub files: Vec<String>,
    chunks: Vec<Chunk>,
    /// Its one chunk, if it has no files.
    #[serde(with = "serde_bytes")]
    inline: Vec<u8>,
}

/// Blocks, each as the length of the rest in four bytes, that of its rows in four, and LZ4.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Chunk {
    first_group: u16,
    file: u32,
    offset: u32,
    length: u32,
    checksum: u32,
}

/// Where the sections of one checkpoint are written.
#[derive(Clone)]
pub(crate) struct Files {
    pub objects: Arc<dyn Objects>,
    /// The number of its manifest.
    pub number: u64,
    pub give_up: GiveUp,
}

impl Files {
    pub(super) fn new_name(number: u64) -> String {
        format!("{PREFIX}{number}-{:016x}", RandomState::new().hash_one(()))
    }

    /// The number of the manifest that a file was written for.
    pub(super) fn number_of(name: &str) -> Option<u64> {
        let (number, random) =
            name.strip_prefix(PREFIX)?.trim_end_matches("-partial").split_once('-')?;
        u64::from_str_radix(random, 16).ok().filter(|_| random.len() == 16)?;
        number.parse().ok()
    }
}

pub(super) struct SectionWriter<'a> {
    files: &'a Files,
    section: Section,
    block: Vec<u8>,
    /// The file that is being filled, and the group and offset of its last chunk, if that is open.
    file: Vec<u8>,
    chunk: Option<(u16, usize)>,
}

impl<'a> SectionWriter<'a> {
    pub fn new(files: &'a Files, groups: Groups, is_base: bool) -> Self {
        let (floors, names, chunks, inline) = Default::default();
        let times = (i64::MAX, i64::MIN);
        let section = Section {
            groups,
            rows: 0,
            bytes: 0,
            times,
            is_base,
            floors,
            files: names,
            chunks,
            inline,
        };
        Self { files, section, block: Vec::new(), file: Vec::new(), chunk: None }
    }

    pub fn push(&mut self, key: &[u8], value: &[u8]) -> io::Result<()> {
        // Nothing older could have the key.
        if self.section.is_base && value.is_empty() {
            return Ok(());
        }
        if key.len() + value.len() > MAX_ROW {
            return Err(io::Error::other("the state of one key is over the limit of 1 GiB"));
        }
        let Address { group, time, .. } = Address::parse(key).map_err(io::Error::other)?;
        let Section { rows, times, .. } = &mut self.section;
        (*rows, *times) = (*rows + 1, (time.min(times.0), time.max(times.1)));
        self.chunk.get_or_insert((group, self.file.len()));
        put_row(&mut self.block, key, value);
        if self.block.len() >= BLOCK {
            self.end_block(false);
            if (self.files.give_up)(std::time::Duration::ZERO) {
                return Err(io::ErrorKind::Interrupted.into());
            }
        }
        if self.file.len() >= FILE && self.chunk.is_none() { self.end_file() } else { Ok(()) }
    }

    fn end_block(&mut self, is_last: bool) {
        if !self.block.is_empty() {
            let compressed = lz4_flex::block::compress_prepend_size(&self.block);
            self.file.extend((compressed.len() as u32).to_le_bytes());
            self.file.extend(compressed);
            self.block.clear();
        }
        let is_due = |(_, start): &mut (u16, usize)| is_last || self.file.len() - *start >= CHUNK;
        if let Some((first_group, start)) = self.chunk.take_if(is_due) {
            let (bytes, file) = (&self.file[start..], self.section.files.len() as u32);
            let (offset, length, checksum) =
                (start as u32, bytes.len() as u32, crc32fast::hash(bytes));
            self.section.chunks.push(Chunk { first_group, file, offset, length, checksum });
            self.section.bytes += u64::from(length);
        }
    }

    fn end_file(&mut self) -> io::Result<()> {
        let name = self.section.files.push_mut(Files::new_name(self.files.number));
        self.files.objects.create(name, &self.file).map(|()| self.file.clear())
    }

    /// `None` if it has no rows.
    pub fn finish(mut self) -> io::Result<Option<Section>> {
        self.end_block(true);
        if self.section.files.is_empty() && self.file.len() <= MAX_INLINE {
            self.section.inline = self.file;
        } else if !self.file.is_empty() {
            self.end_file()?;
        }
        Ok(Some(self.section).filter(|section| section.rows > 0))
    }
}

impl Section {
    /// Removes its rows in `groups` whose time is below `floor`. Returns whether any may be left.
    pub fn raise_floor(&mut self, groups: Groups, floor: i64) -> bool {
        if !groups.overlaps(self.groups) || !is_below(self.times.0, floor) {
            return true;
        }
        let covers = |own: Groups| groups.start <= own.start && own.end <= groups.end;
        self.floors.retain(|&(own, lower)| !(covers(own) && lower <= floor));
        self.floors.push((groups, floor));
        self.floors.sort_unstable_by_key(|(groups, _)| groups.start);
        self.floors.dedup_by(|next, last| {
            let joins = last.1 == next.1 && next.0.start <= last.0.end;
            last.0.end = if joins { last.0.end.max(next.0.end) } else { last.0.end };
            joins
        });
        let emptied = self.floors.iter().filter(|(_, floor)| is_below(self.times.1, *floor));
        let reach = |end: u32, (next, _): &(Groups, i64)| {
            if next.start <= end { end.max(next.end) } else { end }
        };
        emptied.fold(self.groups.start, reach) < self.groups.end
    }

    /// Its rows in `groups` that still count. It reads about `read_ahead` bytes at a time.
    pub fn read(
        &self,
        objects: &Arc<dyn Objects>,
        groups: Groups,
        read_ahead: u64,
    ) -> (Blocks, Option<Filter>) {
        let starting_before =
            |group: u32| self.chunks.partition_point(|it| u32::from(it.first_group) < group);
        let chunks = &self.chunks
            [starting_before(groups.start).saturating_sub(1)..starting_before(groups.end)];
        let reader = SectionReader {
            objects: Arc::clone(objects),
            files: self.files.clone(),
            chunks: chunks.iter().rev().copied().filter(|_| !self.files.is_empty()).collect(),
            read_ahead,
            bytes: self.inline.clone(),
            position: 0,
        };
        let floors = Vec::from_iter(self.floors.iter().copied().filter(|it| it.0.overlaps(groups)));
        let is_whole =
            floors.is_empty() && groups.start <= self.groups.start && self.groups.end <= groups.end;
        let counts: Filter = Box::new(move |&Address { group, time, .. }| {
            groups.contains(group)
                && !floors.iter().any(|it| it.0.contains(group) && is_below(time, it.1))
        });
        (Box::new(reader), (!is_whole).then_some(counts))
    }
}

struct SectionReader {
    objects: Arc<dyn Objects>,
    files: Vec<String>,
    /// Those that are yet to be read, the next last.
    chunks: Vec<Chunk>,
    read_ahead: u64,
    bytes: Vec<u8>,
    position: usize,
}

impl SectionReader {
    /// Reads `first` and some of the chunks after it.
    fn fetch(&mut self, first: Chunk) -> io::Result<()> {
        let end_of = |chunk: &Chunk| u64::from(chunk.offset) + u64::from(chunk.length);
        let (name, start, mut chunks) =
            (&self.files[first.file as usize], first.offset.into(), vec![first]);
        let is_near =
            |next: &mut Chunk| next.file == first.file && end_of(next) - start <= self.read_ahead;
        chunks.extend(std::iter::from_fn(|| self.chunks.pop_if(is_near)));
        let read = self.objects.read(name, chunks.last().map(|last| start..end_of(last)));
        let bytes = read.map_err(|error| {
            io::Error::new(error.kind(), format!("cannot read {name}: {error}"))
        })?;
        let is_whole = |chunk: &Chunk| {
            let own =
                bytes.get((chunk.offset - first.offset) as usize..(end_of(chunk) - start) as usize);
            own.is_some_and(|own| crc32fast::hash(own) == chunk.checksum)
        };
        if !chunks.iter().all(is_whole) {
            return Err(io::Error::new(io::ErrorKind::InvalidData, format!("{name} is damaged")));
        }
        (self.bytes, self.position) = (bytes, 0);
        Ok(())
    }
}

impl Iterator for SectionReader {
    type Item = io::Result<Vec<u8>>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.position == self.bytes.len() {
            let first = self.chunks.pop()?;
            if let Err(error) = self.fetch(first) {
                return Some(Err(error));
            }
        }
        let (length, rest) = self.bytes[self.position..].split_first_chunk()?;
        let compressed = &rest[..u32::from_le_bytes(*length) as usize];
        self.position += length.len() + compressed.len();
        Some(lz4_flex::block::decompress_size_prepended(compressed).map_err(io::Error::other))
    }
}
