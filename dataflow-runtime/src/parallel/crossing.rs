//! What may go from one worker to another, and which ways its type allows.

use std::fmt::Debug;

use serde::{Deserialize, Serialize};

use super::encoding::{AsDebug, Codec};
use crate::protocol::Tag;
use crate::typing::Never;

/// A record or key that users know as `Shown`. It works as the traits of `typing::checks`: if the
/// bound fails, the type that arrives stays unknown, and later exchanges add no errors.
#[diagnostic::on_unimplemented(
    message = "`{Shown}` cannot cross between workers: it lacks `Serialize` or `Deserialize`",
    label = "records and their keys are sent to this step from other workers",
    note = "add `#[derive(serde::Serialize, serde::Deserialize)]`, or use a type that has them"
)]
pub trait Crosses<'b, Shown, Proof>: Sized {
    /// `Self`.
    type Same;

    fn codec(debug: AsDebug<Self>) -> Codec<'b, Self>;
    fn pass(self) -> Self::Same;
}

#[diagnostic::do_not_recommend]
impl<'b, T: Serialize + Deserialize<'b>, Shown> Crosses<'b, Shown, ()> for T {
    type Same = T;

    #[inline(always)]
    fn codec(debug: AsDebug<T>) -> Codec<'b, T> {
        Codec::new(std::any::type_name::<Shown>(), debug)
    }

    #[inline(always)]
    fn pass(self) -> T {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<'b, T: Never, Shown> Crosses<'b, Shown, bool> for T {
    type Same = T;

    fn codec(_: AsDebug<T>) -> Codec<'b, T> {
        unreachable!("nothing implements `Never`")
    }

    fn pass(self) -> T {
        self
    }
}

/// Says whether a `T` may be moved to another thread.
pub trait Sending<T> {
    const IS_SEND: bool;
}

/// Says whether a `T` can be compared with its copy by what `Debug` shows.
pub trait Debugging<T> {
    const VIEW: AsDebug<T>;
}

/// The type has the trait in question.
#[derive(Default)]
pub struct Has;

/// It does not.
#[derive(Default)]
pub struct Lacks;

impl<T: Send> Sending<T> for Has {
    const IS_SEND: bool = true;
}

impl<T> Sending<T> for Lacks {
    const IS_SEND: bool = false;
}

impl<T: Debug> Debugging<T> for Has {
    const VIEW: AsDebug<T> = Some(|value| value);
}

impl<T> Debugging<T> for Lacks {
    const VIEW: AsDebug<T> = None;
}

macro_rules! probes {
    ($($Probe:ident::$method:ident = $Bound:ident;)*) => {$(
        #[doc = concat!("Tells whether the type that a [`Tag`] names is `", stringify!($Bound), "`.")]
        pub trait $Probe {
            /// `Has` or `Lacks`.
            type Answer: Default;

            /// The answer.
            #[inline(always)]
            fn $method(&self) -> Self::Answer {
                Default::default()
            }
        }

        impl<T: $Bound> $Probe for &Tag<T> {
            type Answer = Has;
        }

        impl<T> $Probe for Tag<T> {
            type Answer = Lacks;
        }
    )*};
}

probes! {
    IsSend::dataflow_is_send = Send;
    IsDebug::dataflow_is_debug = Debug;
}

/// Makes the choices of an exchange.
#[doc(hidden)]
#[macro_export]
macro_rules! __transport {
    ($choices:ident) => {{
        use $crate::wiring::{IsDebug as _, IsSend as _};
        $choices.0.is((&&$choices.0.tag()).dataflow_is_send());
        $choices.1.is((&&$choices.1.tag()).dataflow_is_debug());
        $choices.2.is((&&$choices.2.tag()).dataflow_is_debug());
    }};
}
