//! Keeping a long-lived process small.

/// Call it before the first thread starts. glibc would give short-lived threads heaps of their own, each of which the
/// little that outlives a job then keeps from shrinking.
pub fn share_one_heap() {
    // SAFETY: this only sets a limit of the allocator.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1)
    };
}

/// Unmaps the program's own read-only pages, once. Start-up touches code all over the binary that never runs again.
/// The pages stay in the kernel's cache, from where those that are needed come back.
#[cfg(target_os = "linux")]
pub fn shed_start_up_pages() {
    use libc::{PF_W, PT_LOAD, c_int, c_void, dl_phdr_info};

    unsafe extern "C" fn shed(program: *mut dl_phdr_info, _: usize, _: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description, with this many headers.
        let (base, headers) = unsafe {
            (
                (*program).dlpi_addr as usize,
                std::slice::from_raw_parts((*program).dlpi_phdr, (*program).dlpi_phnum.into()),
            )
        };
        let page = rustix::param::page_size();
        for header in headers.iter().filter(|header| header.p_type == PT_LOAD && header.p_flags & PF_W == 0) {
            let start = base + header.p_vaddr as usize;
            let (start, end) = (start.next_multiple_of(page), (start + header.p_filesz as usize) / page * page);
            // SAFETY: these whole pages are never written, so the file gives the same bytes again.
            unsafe { libc::madvise(start as *mut c_void, end.saturating_sub(start), libc::MADV_DONTNEED) };
        }
        // The program is the first object, and the libraries are shared with others.
        1
    }

    static ONCE: std::sync::Once = std::sync::Once::new();
    // SAFETY: the callback uses only what it is given.
    ONCE.call_once(|| _ = unsafe { libc::dl_iterate_phdr(Some(shed), std::ptr::null_mut()) });
}

#[cfg(not(target_os = "linux"))]
pub fn shed_start_up_pages() {}
