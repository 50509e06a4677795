//! Checks of the types that a user's closure takes and returns, in our words.
//!
//! rustc's own advice on these mismatches, such as to add a `;` or to wrap a `Result` in `Some`,
//! would lose errors.

/// Declares traits that hold only where `V` is `Self`. Each has one impl, from which rustc
/// infers either type if it knows the other.
macro_rules! expectations {
    ($(#[$wording:meta] $Expected:ident;)*) => {$(
        /// The type that is expected where a value of type `V` stands.
        #[$wording]
        pub trait $Expected<V> {
            /// Returns `found`.
            fn same(found: V) -> Self;
        }

        #[diagnostic::do_not_recommend]
        impl<T> $Expected<T> for T {
            #[inline(always)]
            fn same(found: T) -> T {
                found
            }
        }
    )*};
}

expectations! {
    #[diagnostic::on_unimplemented(
        message = "this parameter is declared as `{Self}`, but the step passes `{V}`",
        label = "write `{V}`, or leave the type out",
        note = "`filter`, `inspect`, `timestamps`, `key_by`, `sum`, `min` and `max` pass a reference to the record, and `process` one to its state"
    )]
    Parameter;

    #[diagnostic::on_unimplemented(
        message = "this step would throw away the `{V}` that its function returns",
        label = "expected a function that returns `()`",
        note = "for a `Result`, use `try_for_each`, or `try_map` before further steps: an error then stops the job",
        note = "to pass the value on, use `map`; to discard it, write `|record| _ = …`"
    )]
    Nothing;

    #[diagnostic::on_unimplemented(
        message = "`filter_map` needs a function that returns an `Option`, not `{V}`",
        label = "expected `Some(record)` or `None`",
        note = "for a `Result`, use `try_map(…)`, which takes `errors = drop` to skip and count bad records",
        note = "for a `bool`, use `filter`, and for any other value, `map`"
    )]
    AnOption;

    #[diagnostic::on_unimplemented(
        message = "`try_map` needs a function that returns a `Result`, not `{V}`",
        label = "expected `Ok(record)` or `Err(error)`",
        note = "for an `Option`, use `filter_map`, or add `.ok_or(\"what is missing\")`",
        note = "for any other value, use `map`, or wrap it in `Ok(…)`"
    )]
    AResult;

    #[diagnostic::on_unimplemented(
        message = "`try_for_each` needs a function that returns `Result<(), _>`, not `{V}`",
        label = "expected `Ok(())` or `Err(error)`",
        note = "end the closure with `Ok(())`, or use `for_each` if it cannot fail"
    )]
    AnOutcome;
}

/// A value to check. As a plain argument, it would be given the expected type before the check.
pub struct Found<V>(pub V);

impl<V> Found<V> {
    /// Passes an argument to a parameter that is declared as `D`.
    #[inline(always)]
    pub fn parameter<D: Parameter<V>>(self) -> D {
        D::same(self.0)
    }

    /// Passes what the function of `for_each` or `inspect` returns.
    #[inline(always)]
    pub fn nothing(self)
    where
        (): Nothing<V>,
    {
        Nothing::same(self.0)
    }

    /// Passes what the function of `filter_map` returns.
    #[inline(always)]
    pub fn an_option<U>(self) -> Option<U>
    where
        Option<U>: AnOption<V>,
    {
        AnOption::same(self.0)
    }

    /// Passes what the function of `try_map` returns.
    #[inline(always)]
    pub fn a_result<U, E>(self) -> Result<U, E>
    where
        Result<U, E>: AResult<V>,
    {
        AResult::same(self.0)
    }

    /// Passes what the function of `try_for_each` returns.
    #[inline(always)]
    pub fn an_outcome<E>(self) -> Result<(), E>
    where
        Result<(), E>: AnOutcome<V>,
    {
        AnOutcome::same(self.0)
    }
}

/// The operand of a `?` that ends the closure of `map`. That compiles only if it is nested.
#[diagnostic::on_unimplemented(
    message = "`map` cannot fail, so its closure cannot end in `?`",
    label = "this is a `{Self}`",
    note = "remove the `?`, and use `try_map` for a `Result`, or `filter_map` for an `Option`"
)]
pub trait Nested {
    /// `Self`. If it is not nested this stays unknown, so that the `?` is no error too.
    type Same;

    /// Returns `self`.
    fn same(self) -> Self::Same;
}

macro_rules! nested {
    ($([$($generics:tt)*] $nested:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Nested for $nested {
            type Same = Self;

            #[inline(always)]
            fn same(self) -> Self {
                self
            }
        }
    )*};
}

nested! {
    [T] Option<Option<T>>;
    [T, E, F] Result<Result<T, E>, F>;
}

/// Passes the operand of a `?` that ends the closure of `map`.
#[inline(always)]
pub fn nested<T: Nested<Same = Same>, Same>(operand: T) -> Same {
    operand.same()
}
