//! What may go from one worker to another.

use serde::{Deserialize, Serialize};

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot cross between workers: it lacks `Serialize` or `Deserialize`",
    label = "records are sent to this step from other workers",
    note = "add `#[derive(serde::Serialize, serde::Deserialize)]`, or `map` to a type that has them"
)]
pub trait Crosses<'b>: Sized {
    fn encode(&self, bytes: &mut Vec<u8>) -> postcard::Result<()>;
    fn decode(bytes: &mut &'b [u8]) -> postcard::Result<Self>;
}

#[diagnostic::do_not_recommend]
impl<'b, T: Serialize + Deserialize<'b>> Crosses<'b> for T {
    #[inline(always)]
    fn encode(&self, bytes: &mut Vec<u8>) -> postcard::Result<()> {
        postcard::serialize_with_flavor(self, Appending(bytes))
    }

    #[inline(always)]
    fn decode(bytes: &mut &'b [u8]) -> postcard::Result<Self> {
        let value;
        (value, *bytes) = postcard::take_from_bytes(bytes)?;
        Ok(value)
    }
}

/// Where postcard writes. Most of its pieces are numbers of a few bytes, too short for a `memcpy`.
struct Appending<'v>(&'v mut Vec<u8>);

impl postcard::ser_flavors::Flavor for Appending<'_> {
    type Output = ();

    #[inline(always)]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    #[inline(always)]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        match bytes.len() {
            ..=4 => bytes.iter().for_each(|&byte| self.0.push(byte)),
            _ => self.0.extend_from_slice(bytes),
        }
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}
