//! The one request to Linux's scheduler, for which the C library has no function.

use libc::{SCHED_OTHER, SYS_sched_getattr, SYS_sched_setattr, sched_attr, syscall};

/// The least that Linux grants.
const SLICE_NANOSECONDS: u64 = 100_000;

/// Asks for short time slices, for this thread and those that it starts. From Linux 6.12 on, such a
/// thread need not wait for a busy one's slice to end when it wakes. It gets no more CPU for that.
pub(crate) fn ask_for_short_slices() {
    // SAFETY: the struct has only integers.
    let mut settings: sched_attr = unsafe { std::mem::zeroed() };
    let (this_thread, size, flags) = (0_usize, size_of::<sched_attr>(), 0_usize);
    // SAFETY: the kernel writes at most `size` bytes.
    let got = unsafe {
        syscall(
            SYS_sched_getattr,
            this_thread,
            &raw mut settings,
            size,
            flags,
        )
    };
    if got == 0 && settings.sched_policy == SCHED_OTHER as u32 {
        settings.sched_runtime = SLICE_NANOSECONDS;
        // SAFETY: the kernel reads as many bytes as it wrote. If it refuses, nothing changes.
        unsafe { syscall(SYS_sched_setattr, this_thread, &raw const settings, flags) };
    }
}
