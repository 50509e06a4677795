//! Hints to the system, on how to schedule a thread and how to map memory. It may ignore them.

#![allow(unsafe_code, reason = "the standard library cannot give these")]

/// Keeps this thread from taking the core of a running one when it is woken.
///
/// Timely's queues spin on their locks. A network thread that took the core of a worker which holds
/// one would spin for a whole time slice.
#[allow(dead_code, reason = "only a cluster has such threads")]
pub(crate) fn wait_for_a_free_core() {
    #[cfg(target_os = "linux")]
    // SAFETY: the call only reads its argument, for which all zeros are valid.
    let _stays_as_it_is_if_refused =
        unsafe { libc::sched_setscheduler(0, libc::SCHED_BATCH, &std::mem::zeroed()) };
}

/// Asks for huge pages for a large list. A look-up at random otherwise waits twice for memory: for the
/// page table, and then for the entry.
pub(crate) fn use_huge_pages<T>(list: &Vec<T>) {
    let bytes = list.capacity() * size_of::<T>();
    if bytes >= 4 << 20 {
        #[cfg(target_os = "linux")]
        // SAFETY: this advice changes no contents, and the range is that of the list's own pages.
        let _stays_as_it_is_if_refused = unsafe {
            // The range must start at a page.
            let before = list.as_ptr().addr() % 4096;
            libc::madvise(
                list.as_ptr().wrapping_byte_sub(before).cast_mut().cast(),
                before + bytes,
                libc::MADV_HUGEPAGE,
            )
        };
    }
}
