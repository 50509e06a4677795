//! Small helpers for locks, files and memory.

pub(crate) mod hints;
mod paths;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) use paths::{is_same_file, sync_folder};

/// A panic under a lock has failed the job already, so the other threads only need to reach its end.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
