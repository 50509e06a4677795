//! How the system schedules a thread.

#![allow(unsafe_code, reason = "the standard library cannot set a thread's policy")]

/// Keeps this thread from taking the core of a running one when it is woken.
///
/// Timely's queues spin on their locks. A network thread that took the core of a worker which holds
/// one would spin for a whole time slice.
pub(crate) fn wait_for_a_free_core() {
    #[cfg(target_os = "linux")]
    // SAFETY: the call only reads its argument, for which all zeros are valid.
    let _stays_as_it_is_if_refused =
        unsafe { libc::sched_setscheduler(0, libc::SCHED_BATCH, &std::mem::zeroed()) };
}
