//! The system calls that have no safe wrapper.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::ptr::null_mut;
use std::time::Duration;

/// The size of a page of memory, in bytes.
pub fn page_size() -> u64 {
    // SAFETY: the call takes no pointer.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as u64 }
}

/// Calls `call` with the address of a mapping of `file`, which nothing ever accesses.
fn with_mapping(
    file: &File,
    offset: u64,
    length: usize,
    call: impl FnOnce(*mut libc::c_void) -> libc::c_int,
) -> io::Result<()> {
    let offset = offset.try_into().map_err(io::Error::other)?;
    let (access, sharing, file) = (libc::PROT_READ, libc::MAP_SHARED, file.as_raw_fd());
    // SAFETY: the mapping is new, and takes no address that is in use.
    let start = unsafe { libc::mmap(null_mut(), length, access, sharing, file, offset) };
    if start == libc::MAP_FAILED {
        return Err(io::Error::last_os_error());
    }
    let result = match call(start) {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    };
    // SAFETY: this is the mapping from above, to which nothing refers any more.
    unsafe { libc::munmap(start, length) };
    result
}

/// Sets the lowest bit of each of `pages` if that page of `file`, counting from the one that starts
/// at `offset`, is in the page cache.
pub fn mincore(file: &File, offset: u64, pages: &mut [u8]) -> io::Result<()> {
    let length = pages.len() * page_size() as usize;
    // SAFETY: `pages` has one byte for each page of the mapping, which is what `mincore` writes.
    let ask = |start| unsafe { libc::mincore(start, length, pages.as_mut_ptr()) };
    with_mapping(file, offset, length, ask)
}

/// Asks the kernel to read the huge page of `file` that holds the page at `offset` into the page
/// cache, and waits for it.
pub fn read_huge_page(file: &File, offset: u64) -> io::Result<()> {
    let length = page_size() as usize;
    // SAFETY: the advice is about the mapping alone. Unlike an access, `MADV_POPULATE_READ` gives
    // an error and no signal where the file has been cut short.
    let advise = |start| unsafe {
        // Without this advice, the kernel would also read the next huge page.
        libc::madvise(start, length, libc::MADV_RANDOM);
        match libc::madvise(start, length, libc::MADV_HUGEPAGE) {
            0 => libc::madvise(start, length, libc::MADV_POPULATE_READ),
            failed => failed,
        }
    };
    with_mapping(file, offset, length, advise)
}

/// A counter that grows whenever this thread sleeps or causes a read from storage, but not when it
/// is preempted.
pub fn wait_count() -> libc::c_long {
    // SAFETY: `rusage` is plain integers, and the call writes only to the one that it is given.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_THREAD, &mut usage);
        usage
    };
    usage.ru_nvcsw.wrapping_add(usage.ru_inblock)
}

/// The CPU time that this thread has used.
pub fn thread_time() -> Duration {
    // SAFETY: `timespec` is plain integers, and the call writes only to the one that it is given.
    let time = unsafe {
        let mut time: libc::timespec = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time);
        time
    };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
