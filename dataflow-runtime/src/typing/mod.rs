//! What an expansion passes users' values and closures through, so that a mistake in their types
//! gets one error in the language's words. None of it costs anything at run time.

mod checks;
mod closures;
mod expected;
mod lanes;
mod lifetimes;
mod majority;
mod showing;
mod times;

pub use checks::*;
pub use closures::*;
pub use expected::*;
pub use lanes::*;
pub use lifetimes::{LineThatNeedsToString, StateThatOutlivesTheLine, with_named_lifetimes};
pub(crate) use showing::Printable;
pub use showing::Show;
pub use times::TimeKind;
