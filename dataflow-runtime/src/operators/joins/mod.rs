//! Joins. Each takes its two inputs as one stream of [`Either`](crate::Either), as its late
//! stream yields them.

use crate::protocol::Either;

mod interval;
mod latest;
mod outer;
mod unmatched;
mod window;

pub use interval::interval_join;
pub use latest::latest_join;
pub use outer::Outer;
pub use window::window_join;

/// Makes either side's record outlive its batch.
pub struct Owners<F, G>(F, G);

impl<F, G> Owners<F, G> {
    #[inline(always)]
    fn own<A, B, X, Y>(&self, record: Either<A, B>) -> Either<X, Y>
    where
        F: Fn(A) -> X,
        G: Fn(B) -> Y,
    {
        match record {
            Either::Left(left) => Either::Left((self.0)(left)),
            Either::Right(right) => Either::Right((self.1)(right)),
        }
    }
}

#[diagnostic::on_unimplemented(
    message = "a join may pair a record many times, so `{Self}` must be `Clone`",
    label = "this join copies its records",
    note = "derive `Clone` for the record, or share it: `-> map(std::sync::Arc::new)`"
)]
pub trait Pairs: Clone {}

#[diagnostic::do_not_recommend]
impl<T: Clone> Pairs for T {}
