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
        postcard::to_io(self, bytes).map(drop)
    }

    #[inline(always)]
    fn decode(bytes: &mut &'b [u8]) -> postcard::Result<Self> {
        let value;
        (value, *bytes) = postcard::take_from_bytes(bytes)?;
        Ok(value)
    }
}
