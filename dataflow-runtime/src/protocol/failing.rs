//! The errors that users' closures return. They need only `Display`, and become the source of the
//! job's error if they can be boxed.

use std::fmt::Display;

use dataflow_core::{BoxError, Error, ErrorKind};

use super::{Choice, Flow, Step, Tag};

/// What a closure returns that may, but need not, fail.
#[diagnostic::on_unimplemented(
    message = "this closure returns `{Self}`, but only `()` or a `Result<(), _>` is taken",
    label = "its value would be thrown away",
    note = "yield a record with `ctx.emit(record);`"
)]
pub trait Fallible {
    /// How it fails.
    type Error: Display;
    /// Whether it has.
    fn into_result(self) -> Result<(), Self::Error>;
}

#[diagnostic::do_not_recommend]
impl Fallible for () {
    type Error = BoxError;

    #[inline(always)]
    fn into_result(self) -> Result<(), BoxError> {
        Ok(())
    }
}

#[diagnostic::do_not_recommend]
impl<E: Display> Fallible for Result<(), E> {
    type Error = E;

    #[inline(always)]
    fn into_result(self) -> Self {
        self
    }
}

/// Stable Rust names `!` only as what a function returns.
pub trait Returns {
    type Output;
}

impl<R> Returns for fn() -> R {
    type Output = R;
}

/// For a closure that only panics, and so has the type `!`.
#[diagnostic::do_not_recommend]
impl Fallible for <fn() -> ! as Returns>::Output {
    type Error = BoxError;

    fn into_result(self) -> Result<(), BoxError> {
        self
    }
}

/// A way to keep an error of type `E`.
pub trait ErrorSource<E> {
    /// What [`std::error::Error::source`] is to give.
    fn source(error: E) -> Option<BoxError>;
}

#[derive(Default)]
pub struct Boxed;

impl<E: Into<BoxError>> ErrorSource<E> for Boxed {
    fn source(error: E) -> Option<BoxError> {
        Some(error.into())
    }
}

#[derive(Default)]
pub struct OnlyDisplayed;

impl<E> ErrorSource<E> for OnlyDisplayed {
    fn source(_: E) -> Option<BoxError> {
        None
    }
}

/// Picks the way for the type that a [`Tag`] names.
pub trait PickErrorSource {
    /// An [`ErrorSource`].
    type Way: Default;

    /// The way.
    #[inline(always)]
    fn dataflow_error_source(&self) -> Self::Way {
        Default::default()
    }
}

/// Only `default_error!` reaches it, and so gives this type to an error that has none yet.
impl PickErrorSource for &&Tag<BoxError> {
    type Way = Boxed;
}

impl<E: Into<BoxError>> PickErrorSource for &Tag<E> {
    type Way = Boxed;
}

impl<E> PickErrorSource for Tag<E> {
    type Way = OnlyDisplayed;
}

impl<E: Display, W: ErrorSource<E>> Choice<E, W> {
    pub(crate) fn source(self, error: E) -> Option<BoxError> {
        W::source(error)
    }

    /// Fails the job if a closure of `step` has.
    #[inline(always)]
    pub(crate) fn check(self, step: Step<'_>, outcome: impl Fallible<Error = E>) -> Flow {
        outcome.into_result().map_err(|error| {
            step.fail_with(Error::new(ErrorKind::User, &error).with_source(W::source(error)))
        })
    }
}

/// Makes the choice of a step that has one kind of error.
#[doc(hidden)]
#[macro_export]
macro_rules! __error_source {
    ($choice:expr) => {{
        use $crate::wiring::PickErrorSource as _;
        $choice.is((&&$choice.tag()).dataflow_error_source())
    }};
}

/// Boxes the error of a closure that does not name its type, such as `|x| Ok(f(x)?)`.
#[doc(hidden)]
#[macro_export]
macro_rules! __default_error {
    ($choice:expr) => {{
        use $crate::wiring::PickErrorSource as _;
        (&&&$choice.tag()).dataflow_error_source();
    }};
}

/// Makes the choices for the two closures of `process`.
#[doc(hidden)]
#[macro_export]
macro_rules! __error_sources {
    ($choices:ident) => {{
        $crate::__error_source!($choices.0);
        $crate::__error_source!($choices.1);
    }};
}
