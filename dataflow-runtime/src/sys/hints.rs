//! Hints to the system, on how to schedule a thread and how to map and cache memory. It may ignore them.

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

/// See [`prefetch_range`].
#[inline(always)]
pub(crate) fn prefetch<T: ?Sized>(value: &T) {
    prefetch_range(std::ptr::from_ref(value).cast::<u8>(), size_of_val(value));
}

/// Has the processor bring so many values into its caches, and goes on without waiting for them. Of
/// more than two cache lines it asks for the first two and the last.
#[inline(always)]
pub(crate) fn prefetch_range<T>(first: *const T, count: usize) {
    const LINE: usize = 64;
    let (first, bytes) = (first.cast::<u8>(), count * size_of::<T>());
    prefetch_line(first);
    if bytes > LINE {
        prefetch_line(first.wrapping_add(LINE));
    }
    prefetch_line(first.wrapping_add(bytes.saturating_sub(1)));
}

#[inline(always)]
fn prefetch_line(address: *const u8) {
    // SAFETY: a prefetch never faults and changes nothing, whatever the address.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    // SAFETY: the same.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _unused_elsewhere = address;
}
