//! Parts of cached files, mapped so that they are hashed with no copy.
//!
//! A mapped file that is cut short, or whose storage fails, raises `SIGBUS`, which would kill the
//! process. The handler here puts zeros in place of that one mapping and marks it as failed. What
//! was hashed from it is thrown away, and an ordinary read then meets the real error.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::mem::{transmute, zeroed};
use std::os::fd::AsRawFd;
use std::ptr::{null, null_mut};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst, fence};

use libc::{MAP_FAILED, PROT_READ, SIGBUS, sigaction, siginfo_t};

/// The length of each mapping, and the multiple of bytes into its file at which it starts.
const LENGTH: usize = 4 << 20;

/// Mapped pages count as the process's memory, so this many mappings bound that at 96 MiB.
static SLOTS: [Slot; 24] = [const { Slot::free() }; _];

/// What the process did on `SIGBUS` before.
static PREVIOUS: OnceLock<sigaction> = OnceLock::new();

/// The handler's record of one mapping. It is all atomics, since a handler may take no lock.
struct Slot {
    taken: AtomicBool,
    /// The mapping's address while it exists, and otherwise 0.
    start: AtomicUsize,
    failed: AtomicBool,
}

impl Slot {
    const fn free() -> Self {
        Self {
            taken: AtomicBool::new(false),
            start: AtomicUsize::new(0),
            failed: AtomicBool::new(false),
        }
    }

    fn holds(&self, address: usize) -> bool {
        let start = self.start.load(SeqCst);
        start != 0 && address.wrapping_sub(start) < LENGTH
    }
}

/// Proof that `SIGBUS` reaches the handler, on this thread and on those that it starts.
#[derive(Clone, Copy)]
pub struct Guarded(());

impl Guarded {
    /// Installs the handler once. It returns `None` if the program has since put another in its
    /// place, or blocks the signal.
    pub fn check() -> Option<Self> {
        let ours = on_bus_error as *const () as libc::sighandler_t;
        // SAFETY: both structures are plain integers, and each call writes only to the one that it
        // is given. The handler has the signature that `SA_SIGINFO` asks for.
        unsafe {
            PREVIOUS.get_or_init(|| {
                let (mut action, mut previous): (sigaction, sigaction) = zeroed();
                action.sa_sigaction = ours;
                action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
                sigaction(SIGBUS, &action, &mut previous);
                previous
            });
            let (mut present, mut blocked): (sigaction, libc::sigset_t) = zeroed();
            sigaction(SIGBUS, null(), &mut present);
            libc::pthread_sigmask(libc::SIG_BLOCK, null(), &mut blocked);
            let reaches = present.sa_sigaction == ours && libc::sigismember(&blocked, SIGBUS) == 0;
            reaches.then_some(Self(()))
        }
    }
}

/// [`LENGTH`] bytes of a file.
pub struct Mapping {
    /// Where in the file it starts.
    pub offset: u64,
    slot: &'static Slot,
}

impl Mapping {
    /// Where the mapping that holds a file's byte at `offset` starts.
    pub fn start_for(offset: u64) -> u64 {
        offset - offset % LENGTH as u64
    }

    /// It returns `None` if every slot is taken, or if the system refuses.
    pub fn new(file: &File, offset: u64, _: Guarded) -> Option<Self> {
        let (file, position) = (file.as_raw_fd(), offset.try_into().ok()?);
        let slot = SLOTS.iter().find(|slot| !slot.taken.swap(true, SeqCst))?;
        let sharing = libc::MAP_SHARED;
        // SAFETY: the mapping is new, and takes no address that is in use.
        let start = unsafe { libc::mmap(null_mut(), LENGTH, PROT_READ, sharing, file, position) };
        if start == MAP_FAILED {
            slot.taken.store(false, SeqCst);
            return None;
        }
        slot.failed.store(false, SeqCst);
        slot.start.store(start as usize, SeqCst);
        Some(Self { offset, slot })
    }

    /// Its bytes. Whatever is computed from them counts only if [`Self::has_failed`] then says no.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the range is mapped for as long as `self` lives, and the handler keeps it
        // readable. Another process may write to the file, but these bytes only ever feed SHA-256's
        // arithmetic and decide no branch or address, so the worst outcome is another digest.
        unsafe { std::slice::from_raw_parts(self.slot.start.load(SeqCst) as *const u8, LENGTH) }
    }

    /// Whether zeros have taken the place of the file's bytes.
    pub fn has_failed(&self) -> bool {
        // The reads of the bytes must not move past the read of the flag.
        fence(SeqCst);
        self.slot.failed.load(SeqCst)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the mapping from `new`, to which nothing refers any more.
        unsafe { libc::munmap(self.slot.start.swap(0, SeqCst) as *mut c_void, LENGTH) };
        self.slot.taken.store(false, SeqCst);
    }
}

extern "C" fn on_bus_error(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a valid `info`, which holds an address if its code is positive. The
    // thread that faulted borrows that mapping, so it is not unmapped meanwhile. Only system calls
    // and atomics are used. The previous handler is called with the signature that its flags state.
    unsafe {
        let address = ((*info).si_code > 0).then(|| (*info).si_addr() as usize);
        if let Some(slot) = address.and_then(|at| SLOTS.iter().find(|slot| slot.holds(at))) {
            // The flag goes first, so that any thread that sees the zeros sees it too.
            slot.failed.store(true, SeqCst);
            let zeros = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            let start = slot.start.load(SeqCst) as *mut c_void;
            if libc::mmap(start, LENGTH, PROT_READ, zeros, -1, 0) != MAP_FAILED {
                return;
            }
        }
        let previous = PREVIOUS.get().map(|it| (it.sa_sigaction, it.sa_flags));
        match previous {
            None | Some((libc::SIG_DFL | libc::SIG_IGN, _)) => {
                libc::signal(signal, libc::SIG_DFL);
                libc::raise(signal);
            }
            Some((handler, flags)) if flags & libc::SA_SIGINFO != 0 => {
                type Handler = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);
                transmute::<usize, Handler>(handler)(signal, info, context);
            }
            Some((handler, _)) => transmute::<usize, extern "C" fn(c_int)>(handler)(signal),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::FileExt;

    use super::*;

    #[test]
    fn a_file_that_is_cut_short_fails_only_its_own_mapping() {
        let files = [(); 2].map(|()| tempfile::tempfile().unwrap());
        let [cut, whole] = files.each_ref().map(|file| {
            file.write_all_at(&[7], 1 << 20).unwrap();
            // Other tests may hold every slot for a moment.
            let mut attempts = (0..10_000).map(|_| {
                std::thread::sleep(std::time::Duration::from_millis(1));
                Mapping::new(file, 0, Guarded::check().unwrap())
            });
            attempts.find_map(|mapping| mapping).unwrap()
        });
        files[0].set_len(100).unwrap();
        let read = |mapping: &Mapping| (mapping.bytes()[1 << 20], mapping.has_failed());
        assert_eq!([read(&cut), read(&whole)], [(0, true), (7, false)]);
    }
}
