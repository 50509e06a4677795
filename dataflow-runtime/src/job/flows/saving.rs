//! Saves the state of a flow's step, if its type allows. A flow does not know whether its job has
//! `#![checkpoint]`, so it cannot ask for serde as a job does.

use std::any::type_name;

use crate::graph::short_type_name;
use crate::protocol::{Flow, Step, Tag};
use crate::state::Persist;

/// Picks what to do with a state of the type that a [`Tag`] names.
pub trait Keeping<S> {
    /// Shows `state` to the checkpoint that the call is for, or notes that it cannot be saved.
    fn dataflow_keep(&self, step: Step<'_>, state: &mut S) -> Flow;
}

impl<S: Persist> Keeping<S> for &Tag<S> {
    fn dataflow_keep(&self, step: Step<'_>, state: &mut S) -> Flow {
        step.call.archive().map_or(Ok(()), |archive| archive.keep(step.id, state))
    }
}

impl<S> Keeping<S> for Tag<S> {
    fn dataflow_keep(&self, step: Step<'_>, _: &mut S) -> Flow {
        step.describe(|behavior| {
            behavior.unfit_for_checkpoints = Some(format!(
                "`#![checkpoint]` cannot save this step's state, `{}`: a type in it lacks \
                 `Serialize` or `Deserialize`. Derive them, or in a generic flow add them as bounds",
                short_type_name(type_name::<S>())
            ));
        });
        Ok(())
    }
}

/// See [`Keeping`].
#[doc(hidden)]
#[macro_export]
macro_rules! __keep {
    ($step:expr, $state:ident) => {{
        use $crate::wiring::Keeping as _;
        (&&$crate::wiring::Tag::of(&*$state)).dataflow_keep($step, $state)
    }};
}
