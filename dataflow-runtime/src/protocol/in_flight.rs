//! Counts the records that have left their origin and wait in a `map_async`.

use std::cell::{Cell, RefCell};

#[derive(Default)]
pub(crate) struct InFlight {
    by_origin: RefCell<Vec<usize>>,
    total: Cell<usize>,
    /// The origins that have records in an earlier stage.
    upstream: RefCell<Vec<usize>>,
}

impl InFlight {
    pub fn is_empty(&self) -> bool {
        self.total.get() == 0 && self.upstream.borrow().is_empty()
    }

    /// Whether records of `origin` are still to come, even if it has ended.
    pub fn holds(&self, origin: usize) -> bool {
        self.by_origin.borrow().get(origin).is_some_and(|&count| count > 0)
            || self.upstream.borrow().contains(&origin)
    }

    #[inline]
    pub fn add(&self, origin: usize) {
        let mut counts = self.by_origin.borrow_mut();
        if counts.len() <= origin {
            counts.resize(origin + 1, 0);
        }
        counts[origin] += 1;
        self.total.set(self.total.get() + 1);
    }

    #[inline]
    pub fn remove(&self, origin: usize) {
        self.by_origin.borrow_mut()[origin] -= 1;
        self.total.set(self.total.get() - 1);
    }

    /// The origins that have records in this task.
    pub fn origins(&self) -> Vec<usize> {
        let counts = self.by_origin.borrow();
        (0..counts.len()).filter(|&origin| counts[origin] > 0).collect()
    }

    pub fn set_upstream(&self, origins: Vec<usize>) {
        self.upstream.replace(origins);
    }
}
