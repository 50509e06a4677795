//! Moves records to another worker of the same process, as they are.
//!
//! Their type may borrow from the batch, so it is not `'static`, and neither `Any` nor a channel
//! can hold it. [`Moved`] hides it instead. That is sound because:
//!
//! - **The type is the same at both ends.** All workers run one closure, and a run reaches only the
//!   exchange that wrote it. So the two types differ at most in the lifetime of the batch.
//! - **It is `Send`**, by [`Sending`].
//! - **What it borrows outlives it.** A record can borrow the job's captures and loop variables,
//!   which never change and outlive every worker, and its batch; no operator lends its own state.
//!   Each run holds a [`Backing`] of every batch that it has records of, and a batch is not read
//!   into while anything holds it.
//! - **The receiver cannot keep a borrow.** Its state does not have the lifetime of a batch, and a
//!   record that it moves on has the runs that it came in as its backing.

#![allow(unsafe_code, reason = "a copy through serde would not always be the same record")]

use std::collections::VecDeque;
use std::marker::PhantomData;
use std::sync::Arc;

use super::crossing::Sending;
use crate::protocol::AnyBatch;

/// Keeps alive what moved records may borrow. All that can be done with it is to drop it.
pub(super) struct Backing(#[expect(dead_code, reason = "it is only held")] Box<dyn Send>);

// SAFETY: nothing can be done through a reference to it.
unsafe impl Sync for Backing {}

impl Backing {
    pub fn new(held: impl Send + 'static) -> Arc<Self> {
        Arc::new(Self(Box::new(held)))
    }

    pub fn of_batch(batch: &Arc<dyn AnyBatch + '_>) -> Arc<Self> {
        struct Held<'a>(#[expect(dead_code, reason = "it is only held")] Arc<dyn AnyBatch + 'a>);

        // SAFETY: a batch is `Send`, and another thread touches it only to drop the last handle.
        unsafe impl Send for Held<'_> {}

        let held: Box<dyn Send + '_> = Box::new(Held(Arc::clone(batch)));
        // SAFETY: what a batch borrows outlives the job's workers, and its holders are their tasks
        // and the channels between them, which the last worker drops.
        Arc::new(Self(unsafe { std::mem::transmute::<Box<dyn Send + '_>, Box<dyn Send>>(held) }))
    }
}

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
