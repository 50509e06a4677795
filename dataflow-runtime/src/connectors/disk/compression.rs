//! Tells compressed files by their first bytes, whatever they are called.

use std::io::{self, BufRead, Read};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Compression {
    Gzip,
    Zstd,
    /// One that cannot be read, by its name.
    Other(&'static str),
}

impl Compression {
    /// How many bytes [`Self::of`] looks at.
    pub const MAGIC: usize = 10;

    pub fn of(start: &[u8]) -> Option<Self> {
        Some(match start {
            [0x1f, 0x8b, 8, ..] => Self::Gzip,
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Self::Other("xz"),
            [b'B', b'Z', b'h', _, b'1', b'A', b'Y', b'&', b'S', b'Y', ..] => Self::Other("bzip2"),
            [b'P', b'K', 3, 4, ..] => Self::Other("zip"),
            [4, 0x22, 0x4d, 0x18, ..] => Self::Other("lz4"),
            _ => return None,
        })
    }

    /// Its reads fail with `UnexpectedEof` if `input` is cut short.
    pub fn decoder(self, input: Input) -> io::Result<Box<dyn Read + Send>> {
        match self {
            Self::Gzip | Self::Zstd => decoders::open(self, input),
            Self::Other(name) => {
                Err(unsupported(&format!("with {name}; only gzip and zstd are read")))
            }
        }
    }
}

type Input = Box<dyn BufRead + Send>;

fn unsupported(how: &str) -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, format!("it is compressed {how}"))
}

cfg_select! {
    feature = "compression" => {
        mod decoders;
    }
    _ => {
        mod decoders {
            use super::*;

            pub fn open(_: Compression, _: Input) -> io::Result<Box<dyn Read + Send>> {
                let how = "and needs a feature: run `cargo add dataflow-dsl --features compression`";
                Err(unsupported(how))
            }
        }
    }
}
