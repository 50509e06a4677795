//! Moves records to another worker of the same process, as they are.
//!
//! Their type may borrow from the batch, so it is not `'static`, and neither `Any` nor a channel
//! can hold it. [`Moved`] hides it instead. That is sound because:
//!
//! - **The type is the same at both ends.** All workers run one closure, and a run reaches only the
//!   exchange that wrote it. So the two types differ at most in the lifetime of the batch.
//! - **It is `Send`**, by [`Sending`].
//! - **What it borrows outlives it.** A record can borrow the job's captures and loop variables,
//!   which never change and outlive every worker, and the bytes of its batch. A worker hands those
//!   over to the [`Backing`] of each run that a call has made, before it reads anything else.
//! - **The receiver cannot keep a borrow.** Its state does not have the lifetime of a batch, and a
//!   record that it moves on has the runs that it came in as its backing.

#![allow(unsafe_code, reason = "a copy through serde would not always be the same record")]

use std::any::Any;
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use super::crossing::Sending;

/// Keeps the bytes alive that moved records may borrow. It is filled when their batch has ended.
pub(super) type Backing = Arc<OnceLock<Box<dyn Any + Send + Sync>>>;

/// A `Box<VecDeque<R>>` whose `R` is hidden.
pub(super) struct Moved {
    queue: *mut (),
    drop: unsafe fn(*mut ()),
}

// SAFETY: only a `Mover` makes one, and only for records that are `Send`.
unsafe impl Send for Moved {}

impl Drop for Moved {
    fn drop(&mut self) {
        // SAFETY: `drop` was made for the type of `queue`, and nothing uses that afterwards.
        unsafe { (self.drop)(self.queue) }
    }
}

/// One exchange's access to the records that it has moved. It must get no other exchange's.
pub(super) struct Mover<R>(PhantomData<fn(R) -> R>);

impl<R> Mover<R> {
    /// `None` if the records must stay on their thread.
    #[inline(always)]
    pub fn new<S: Sending<R>>() -> Option<Self> {
        S::IS_SEND.then_some(Self(PhantomData))
    }

    #[inline(always)]
    pub fn queue<'m>(&self, moved: &'m mut Option<Moved>) -> &'m mut VecDeque<R> {
        let moved = moved.get_or_insert_with(|| Moved {
            queue: Box::into_raw(Box::<VecDeque<R>>::default()).cast(),
            // SAFETY: it is called once, with the pointer above.
            drop: |queue| drop(unsafe { Box::from_raw(queue.cast::<VecDeque<R>>()) }),
        });
        // SAFETY: this exchange has made it, so it points to such a queue, which `moved` owns.
        unsafe { &mut *moved.queue.cast() }
    }
}
