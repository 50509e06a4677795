//! Limits how many files a source has open at once. Each holds a few pages of every column.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Waker;

const OPEN_FILES: usize = 16;

#[derive(Clone, Default)]
pub(super) struct Slots(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    taken: usize,
    /// By the names of their files, which is the order in which they are woken.
    waiting: BTreeMap<String, Waker>,
}

/// The right to have one file open.
pub(super) struct Slot(Slots);

impl Slots {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// If none is free, it wakes `waker` when one is.
    pub fn take(&self, file: &str, waker: &Waker) -> Option<Slot> {
        let mut state = self.lock();
        if state.taken == OPEN_FILES {
            state.waiting.insert(file.to_owned(), waker.clone());
            return None;
        }
        state.waiting.remove(file);
        state.taken += 1;
        Some(Slot(self.clone()))
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut state = self.0.lock();
        state.taken -= 1;
        if let Some((_, next)) = state.waiting.pop_first() {
            next.wake();
        }
    }
}
