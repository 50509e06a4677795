//! serde's data model as CBOR (RFC 8949), with the names of fields and variants.
//!
//! The usual bindings write `Some(None)` and `Some(())` as `None`, which would change state in
//! silence. Here a unit is `undefined`, and a `Some` that could be taken for `None` has a tag.

mod decode;
mod encode;
mod skipped;

use std::fmt;

pub(crate) use decode::Decoder;
pub(crate) use encode::Encoder;
use serde::{Deserialize, Serialize};
pub(crate) use skipped::skips_a_field;

/// The tag of a `Some` that holds a `None`, at any depth.
const SOME: u64 = 40_700;

#[derive(Debug)]
pub struct Error(Box<str>);

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

pub(crate) fn to_vec(value: &(impl Serialize + ?Sized)) -> Result<Vec<u8>> {
    let mut encoder = Encoder::default();
    encoder.put(value).map(|()| encoder.bytes)
}

/// Reads one value, and passes over the fields that `T` lacks.
pub fn from_slice<'de, T: Deserialize<'de>>(bytes: &'de [u8]) -> Result<T> {
    Decoder::new(bytes).next_leniently()
}

impl Error {
    pub(crate) fn new(cause: impl fmt::Display) -> Self {
        Self(cause.to_string().into())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

impl serde::ser::Error for Error {
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self::new(cause)
    }
}

impl serde::de::Error for Error {
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self::new(cause)
    }
}

impl From<minicbor::decode::Error> for Error {
    #[cold]
    fn from(error: minicbor::decode::Error) -> Self {
        Self::new(error)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::net::IpAddr;

    use serde::{Deserialize, Serialize};

    use super::{Decoder, to_vec};

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum Tree {
        Leaf,
        Wide(i128, u128),
        Small(i64, f32, f64, char),
        Nested(Option<Option<Option<()>>>),
        Maybe(Option<Box<Tree>>),
        Map(BTreeMap<(u8, String), Tree>),
        Tagged(Tagged),
    }

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "kind")]
    enum Tagged {
        Host {
            address: IpAddr,
            #[serde(default, skip_serializing_if = "Option::is_none")]
            port: Option<u16>,
            #[serde(flatten)]
            rest: BTreeMap<String, i32>,
        },
    }

    fn tree(rng: &mut fastrand::Rng, depth: u8) -> Tree {
        match rng.u8(..if depth == 0 { 5 } else { 7 }) {
            0 => Tree::Leaf,
            1 => Tree::Wide(rng.i128(..) >> rng.u8(..128), rng.u128(..) >> rng.u8(..128)),
            2 => Tree::Small(rng.i64(..) >> rng.u8(..64), rng.f32(), rng.f64(), rng.char(..)),
            3 => Tree::Nested(
                [None, Some(None), Some(Some(None)), Some(Some(Some(())))][rng.usize(..4)],
            ),
            4 => Tree::Tagged(Tagged::Host {
                address: [127, 0, 0, rng.u8(..)].into(),
                port: rng.bool().then(|| rng.u16(..)),
                rest: (0..rng.i32(0..3)).map(|n| (n.to_string(), -n)).collect(),
            }),
            5 => Tree::Maybe(rng.bool().then(|| Box::new(tree(rng, depth - 1)))),
            _ => Tree::Map(
                (0..rng.u8(..30)).map(|n| ((n, "é".repeat(n.into())), tree(rng, 0))).collect(),
            ),
        }
    }

    #[test]
    fn every_value_reads_back() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let value = tree(&mut rng, 3);
            let bytes = to_vec(&value).unwrap();
            let mut decoder = Decoder::new(&bytes);
            assert_eq!(decoder.next::<Tree>().unwrap(), value);
            assert!(decoder.rest().is_empty());
        }
    }

    /// From appendix A of the RFC.
    #[test]
    fn the_bytes_are_standard() {
        assert_eq!(to_vec(&(1, [2, 3])).unwrap(), [0x82, 1, 0x82, 2, 3]);
        assert_eq!(to_vec(&-1000).unwrap(), [0x39, 3, 0xe7]);
        let bignum = [0xc3, 0x49, 1, 0, 0, 0, 0, 0, 0, 0, 0];
        assert_eq!(to_vec(&-18_446_744_073_709_551_617i128).unwrap(), bignum);
    }
}
