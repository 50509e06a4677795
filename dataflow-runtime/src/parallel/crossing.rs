//! What may go from one worker to another.

use serde::{Deserialize, Serialize};

use crate::wiring::Never;

/// A record or key that users know as `Shown`. It is a gate, as those of `wiring::checks`: if the
/// bound fails, the type that arrives stays unknown, and later exchanges add no errors.
#[diagnostic::on_unimplemented(
    message = "`{Shown}` cannot cross between workers: it lacks `Serialize` or `Deserialize`",
    label = "records and their keys are sent to this step from other workers",
    note = "add `#[derive(serde::Serialize, serde::Deserialize)]`, or use a type that has them"
)]
pub trait Crosses<'b, Shown, Proof> {
    /// `Self`.
    type Same;

    fn write(&self, bytes: &mut Vec<u8>) -> postcard::Result<()>;
    fn read(bytes: &mut &'b [u8]) -> postcard::Result<Self::Same>;
}

#[diagnostic::do_not_recommend]
impl<'b, T: Serialize + Deserialize<'b>, Shown> Crosses<'b, Shown, ()> for T {
    type Same = T;

    #[inline(always)]
    fn write(&self, bytes: &mut Vec<u8>) -> postcard::Result<()> {
        encode(self, bytes)
    }

    #[inline(always)]
    fn read(bytes: &mut &'b [u8]) -> postcard::Result<T> {
        decode(bytes)
    }
}

#[diagnostic::do_not_recommend]
impl<'b, T: Never, Shown> Crosses<'b, Shown, bool> for T {
    type Same = T;

    fn write(&self, _: &mut Vec<u8>) -> postcard::Result<()> {
        unreachable!("nothing implements `Never`")
    }

    fn read(_: &mut &'b [u8]) -> postcard::Result<T> {
        unreachable!("nothing implements `Never`")
    }
}

#[inline(always)]
pub(super) fn encode(value: &impl Serialize, bytes: &mut Vec<u8>) -> postcard::Result<()> {
    postcard::serialize_with_flavor(value, Appending(bytes))
}

#[inline(always)]
pub(super) fn decode<'b, T: Deserialize<'b>>(bytes: &mut &'b [u8]) -> postcard::Result<T> {
    let value;
    (value, *bytes) = postcard::take_from_bytes(bytes)?;
    Ok(value)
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
