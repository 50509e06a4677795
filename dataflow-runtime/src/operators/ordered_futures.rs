//! A queue of futures that run at once and finish in order. Only those that woke are polled.

use std::collections::VecDeque;
use std::mem;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

use crate::sys::lock;

/// Each future has a tag `T`, which comes out with its output.
pub(super) struct OrderedFutures<F: Future, T> {
    /// Each keeps its allocation and waker from one future to the next.
    slots: Vec<Slot<F>>,
    free: Vec<usize>,
    /// Slots and tags, oldest first.
    queue: VecDeque<(usize, T)>,
    wakeups: Arc<Mutex<Wakeups>>,
    /// The slots that are being polled. It is swapped with `Wakeups::woken`, so neither allocates anew.
    due: Vec<usize>,
}

struct Slot<F: Future> {
    future: Pin<Box<Option<F>>>,
    output: Option<F::Output>,
    waker: Waker,
}

/// What the slots' wakers, on any thread, share with the queue.
#[derive(Default)]
struct Wakeups {
    /// The slots that have woken since the last poll.
    woken: Vec<usize>,
    /// Set while the job is blocked on these futures.
    waiter: Option<Waker>,
}

struct SlotWaker {
    slot: usize,
    wakeups: Arc<Mutex<Wakeups>>,
    task: Waker,
}

impl Wake for SlotWaker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        let mut wakeups = lock(&self.wakeups);
        wakeups.woken.push(self.slot);
        // The first to wake has woken the task.
        if wakeups.woken.len() == 1 {
            let waiter = wakeups.waiter.take();
            drop(wakeups);
            waiter.into_iter().for_each(Waker::wake);
            self.task.wake_by_ref();
        }
    }
}

impl<F: Future> Slot<F> {
    #[inline]
    fn poll(&mut self) {
        let Some(future) = self.future.as_mut().as_pin_mut() else { return };
        if let Poll::Ready(output) = future.poll(&mut Context::from_waker(&self.waker)) {
            self.future.set(None);
            self.output = Some(output);
        }
    }
}

impl<F: Future, T> Default for OrderedFutures<F, T> {
    fn default() -> Self {
        Self {
            slots: Vec::new(),
            free: Vec::new(),
            queue: VecDeque::new(),
            wakeups: Arc::default(),
            due: Vec::new(),
        }
    }
}

impl<F: Future, T> OrderedFutures<F, T> {
    /// How many outputs have not been taken.
    pub fn len(&self) -> usize {
        self.queue.len()
    }

    /// The tags, oldest first.
    pub fn tags(&self) -> impl Iterator<Item = &T> {
        self.queue.iter().map(|(_, tag)| tag)
    }

    /// Starts `future`. When it wakes, so does `task`.
    #[inline]
    pub fn start(&mut self, future: F, tag: T, task: &Waker) {
        let index = self.free.pop().unwrap_or_else(|| self.add_slot(task));
        let slot = &mut self.slots[index];
        slot.future.set(Some(future));
        slot.poll();
        self.queue.push_back((index, tag));
    }

    #[cold]
    fn add_slot(&mut self, task: &Waker) -> usize {
        let (slot, wakeups, task) = (self.slots.len(), Arc::clone(&self.wakeups), task.clone());
        let waker = Waker::from(Arc::new(SlotWaker { slot, wakeups, task }));
        self.slots.push(Slot { future: Box::pin(None), output: None, waker });
        slot
    }

    /// Polls the futures that have woken. The next to wake also wakes `waiter`.
    pub fn poll_woken(&mut self, waiter: Option<&Waker>) {
        let mut wakeups = lock(&self.wakeups);
        mem::swap(&mut wakeups.woken, &mut self.due);
        wakeups.waiter = waiter.cloned();
        drop(wakeups);
        self.due.drain(..).for_each(|slot| self.slots[slot].poll());
    }

    /// Ready when [`Self::pop`] has something.
    pub fn poll_oldest(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.poll_woken(Some(cx.waker()));
        match self.queue.front() {
            Some(&(slot, _)) if self.slots[slot].output.is_none() => Poll::Pending,
            _ => Poll::Ready(()),
        }
    }

    /// The oldest output, if its future has finished.
    #[inline]
    pub fn pop(&mut self) -> Option<(F::Output, T)> {
        let output = self.slots[self.queue.front()?.0].output.take()?;
        let (slot, tag) = self.queue.pop_front()?;
        self.free.push(slot);
        Some((output, tag))
    }
}
