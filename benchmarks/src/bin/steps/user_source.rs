//! A source of borrowed lines, as a user would write it.

use std::fs::File;
use std::io::{BufReader, Seek, SeekFrom};
use std::path::PathBuf;

use dataflow::connector::{Context, Lines, Reader, Result, Source, Status};

pub struct LinesOf(pub PathBuf);

pub struct LineReader {
    file: BufReader<File>,
    offset: u64,
}

impl Source for LinesOf {
    type Reader = LineReader;
    const BLOCKS: bool = false;

    fn open(&mut self, _: &str, offset: Option<u64>, _: &Context<'_>) -> Result<LineReader> {
        let mut file = BufReader::new(File::open(&self.0)?);
        let offset = file.seek(SeekFrom::Start(offset.unwrap_or(0)))?;
        Ok(LineReader { file, offset })
    }
}

impl Reader for LineReader {
    type Batch = Lines;
    type Position = u64;

    fn read(&mut self, lines: &mut Lines, _: &Context<'_>) -> Result<Status> {
        let bytes = lines.read_from(&mut self.file, 128 << 10)?;
        self.offset += bytes as u64;
        Ok(if bytes == 0 { Status::Ended } else { Status::More })
    }

    fn position(&self) -> u64 {
        self.offset
    }
}
