//! Where a record stands in the order in which one worker would have made it.

/// The rank of the next record that a task of a parallel job sends. Ranks compare as lists.
///
/// The `n`th record that comes of a chunk has the rank `[chunk, n]`. The `n`th that comes of a
/// received record has that record's rank, followed by `n`. So a worker that merges what it gets
/// by rank sees one worker's order, however many exchanges lie behind it.
#[derive(Default)]
pub(crate) struct Rank {
    path: Vec<u64>,
    /// How much of `path` is the cause's rank.
    cause: usize,
    version: u64,
    /// The generation and number of the task's epoch. Ranks compare only within one epoch.
    pub epoch: [u64; 2],
}

impl Rank {
    /// Starts on the records that come of the chunk, record or firing with this rank.
    #[inline]
    pub fn enter(&mut self, cause: &[u64]) {
        self.path.clear();
        self.path.extend(cause.iter().copied());
        self.path.push(0);
        (self.cause, self.version) = (cause.len(), self.version + 1);
    }

    /// As [`Self::enter`], for a cause that differs from the last only in its `last` place.
    #[inline(always)]
    pub fn enter_sibling(&mut self, last: u64) {
        self.path.truncate(self.cause + 1);
        if let [.., cause, count] = &mut self.path[..] {
            (*cause, *count, self.version) = (last, 0, self.version + 1);
        }
    }

    /// Changes whenever more than the last place of the path does.
    #[inline(always)]
    pub fn version(&self) -> u64 {
        self.version
    }

    /// Starts on those of one key, which fires among others for the same cause. `place` must mean
    /// the same on every worker. A rank never falls.
    #[inline]
    pub fn branch(&mut self, place: &[u64]) {
        if *place > self.path[self.cause..] {
            self.path.truncate(self.cause);
            self.path.extend(place.iter().copied());
            self.path.push(0);
            self.version += 1;
        }
    }

    #[inline]
    pub fn path(&self) -> &[u64] {
        &self.path
    }

    /// Notes that a record has been sent.
    #[inline]
    pub fn count(&mut self) {
        self.path.last_mut().into_iter().for_each(|last| *last += 1);
    }

    /// Orders the record that is on its way among all of this run.
    pub fn arrival(&self) -> impl Iterator<Item = u64> {
        self.epoch.into_iter().chain(self.path.iter().copied())
    }
}
