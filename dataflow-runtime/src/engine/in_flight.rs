//! Counts the records that have left their origin and wait in a `map_async`.

use std::cell::{Cell, RefCell};

#[derive(Default)]
pub(crate) struct InFlight {
    by_origin: RefCell<Vec<usize>>,
    total: Cell<usize>,
}

impl InFlight {
    pub fn is_empty(&self) -> bool {
        self.total.get() == 0
    }

    /// Whether records of `origin` are still to come, even if it has ended.
    pub fn holds(&self, origin: usize) -> bool {
        self.by_origin.borrow().get(origin).is_some_and(|&count| count > 0)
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
}
