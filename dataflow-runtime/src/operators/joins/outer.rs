//! `outer = …`: which records a join yields though they have no partner.

/// The words, as an expansion writes any choice. Each is a type, since the results' type depends on it.
#[allow(non_snake_case, reason = "it stands where other options have an enum")]
pub mod Outer {
    /// Only pairs.
    #[derive(Clone)]
    pub struct Neither;

    /// Also the left records that have no partner.
    #[derive(Clone)]
    pub struct Left;

    /// Also the right records that have none.
    #[derive(Clone)]
    pub struct Right;

    /// Also all that have none.
    #[derive(Clone)]
    pub struct Both;
}

pub trait JoinKind {
    const KEEPS_LEFT: bool;
    const KEEPS_RIGHT: bool;
    /// The left record in a result: an `Option` if it may be missing.
    type Left<X>;
    type Right<Y>;

    /// The two sides of a result, unless one is missing that may not be.
    fn sides<X, Y>(left: Option<X>, right: Option<Y>) -> Option<(Self::Left<X>, Self::Right<Y>)>;
}

macro_rules! kinds {
    ($($Kind:ident: $keeps:tt, $Left:ty, $Right:ty, |$left:ident, $right:ident| $sides:expr;)*) => {$(
        impl JoinKind for Outer::$Kind {
            const KEEPS_LEFT: bool = $keeps.0;
            const KEEPS_RIGHT: bool = $keeps.1;
            type Left<X> = $Left;
            type Right<Y> = $Right;

            #[inline(always)]
            fn sides<X, Y>($left: Option<X>, $right: Option<Y>) -> Option<($Left, $Right)> {
                Some($sides)
            }
        }
    )*};
}

kinds! {
    Neither: (false, false), X, Y, |left, right| (left?, right?);
    Left: (true, false), X, Option<Y>, |left, right| (left?, right);
    Right: (false, true), Option<X>, Y, |left, right| (left, right?);
    Both: (true, true), Option<X>, Option<Y>, |left, right| (left, right);
}
