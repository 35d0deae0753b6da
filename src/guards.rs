//! Keeps the process within its resource limits, and turns the deaths that input or a limit can
//! cause into exit status 2 with a message. This program's only `unsafe` is here.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout};
use std::ffi::{c_int, c_void};
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use gpusolve_archive::mapped;
use mimalloc::MiMalloc;
use rustix::process::{Resource, getrlimit};

use crate::output;

/// The address space that one thread may need: an index's text, and the state of its decoder.
const MEMORY_PER_THREAD: u64 = 200 << 20;

/// One thread may have an index, its cached table and the cache's folder open. The rest is spare.
const FILES_PER_THREAD: u64 = 8;

/// A limit on open files of this or more, as is usual, does not limit the threads.
const AMPLE_FILES: u64 = 1024;

// varisat allocates for every literal, so a refusal is faster with mimalloc than with the C library's
// allocator.
#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

/// Gives mimalloc a small first arena. Setting up one of its own, of 1 GiB, takes a thirtieth of a
/// short plan's time. Rust allocates before `main`, so the loader calls this.
extern "C" fn reserve_first_arena() {
    unsafe extern "C" {
        fn mi_reserve_os_memory(size: usize, commit: bool, allow_large: bool) -> c_int;
    }
    // SAFETY: the declaration is that of mimalloc.h. If the call fails, mimalloc reserves as usual.
    unsafe { mi_reserve_os_memory(32 << 20, true, false) };
}

// SAFETY: the section holds pointers to C functions, which may ignore their arguments.
#[unsafe(link_section = ".init_array")]
#[used]
static BEFORE_MAIN: extern "C" fn() = reserve_first_arena;

/// mimalloc, with a record of whether it has ever refused.
struct Allocator;

static OUT_OF_MEMORY: AtomicBool = AtomicBool::new(false);

/// Ends the process without its exit handlers. The allocator's takes a twentieth of a plan's time, and
/// a GPU driver's may wait for a thread that hangs in the driver.
pub fn exit(status: u8) -> ! {
    // Whoever wrote to standard output has reported any failure.
    let _ = std::io::stdout().flush();
    // SAFETY: this ends the process, and runs none of its code.
    unsafe { libc::_exit(status.into()) }
}

/// Sets up the guards. It must run before any other thread does.
pub fn install() {
    limit_threads();
    handle(libc::SIGBUS, on_bus_error);
    handle(libc::SIGABRT, on_abort);
    // A parser may panic if another program rewrites a mapped file while it is being read. That is
    // reported as the file's fault, and not as a bug.
    let default = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| match mapped::check() {
        Ok(()) => default(panic),
        Err(error) => {
            output::notice(error);
            exit(2);
        }
    }));
}

/// Under a tight `ulimit -v` or `ulimit -n`, starts only as many threads as fit. Otherwise rayon
/// starts its own, once there is work for them.
fn limit_threads() {
    let memory = getrlimit(Resource::As).current;
    let files = getrlimit(Resource::Nofile)
        .current
        .filter(|&files| files < AMPLE_FILES);
    let limits = [
        memory.map(|bytes| bytes / MEMORY_PER_THREAD),
        files.map(|files| files / FILES_PER_THREAD),
    ];
    let Some(most) = limits.into_iter().flatten().min() else {
        return;
    };
    #[cfg(target_env = "gnu")]
    // SAFETY: this only sets a parameter of the C allocator, which would otherwise reserve 64 MiB
    // of address space for each thread.
    let _ = memory.map(|_| unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) });
    let asked = std::env::var("RAYON_NUM_THREADS")
        .ok()
        .and_then(|count| count.parse().ok());
    let wanted = asked
        .or(std::thread::available_parallelism().ok())
        .map_or(1, usize::from);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(wanted.min(most as usize).max(1));
    if let Err(cause) = pool.build_global() {
        output::notice(format_args!("cannot start a thread: {cause}"));
        exit(2);
    }
}

fn handle(signal: c_int, handler: extern "C" fn(c_int, &libc::siginfo_t, *mut c_void)) {
    // SAFETY: all zeros is a valid action, and the handler has the type that SA_SIGINFO asks for.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = handler as usize;
        action.sa_flags = libc::SA_SIGINFO;
        libc::sigaction(signal, &action, std::ptr::null_mut());
    }
}

/// The kernel sends SIGBUS when a mapped file has been truncated, and a page past its end is read.
extern "C" fn on_bus_error(_: c_int, info: &libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the information on SIGBUS has an address.
    let address = unsafe { info.si_addr() }.addr();
    mapped::name_at(address, |path| {
        let name = path
            .and_then(|path| path.to_str())
            .filter(|name| !name.contains(char::is_control));
        exit_with(&[name.unwrap_or("an input file"), ": ", mapped::CAUSE]);
    });
}

/// Rust aborts when an allocation that it needs is refused. Any other abort takes its course.
extern "C" fn on_abort(_: c_int, _: &libc::siginfo_t, _: *mut c_void) {
    if OUT_OF_MEMORY.load(Ordering::Relaxed) {
        exit_with(&["out of memory; raise the limit that 'ulimit -v' shows, or give less input"]);
    }
}

/// Writes a message and exits, by calls that are safe in a signal handler. Where several threads
/// fail at once, only the first writes, and the others wait for the exit.
fn exit_with(parts: &[&str]) {
    static IS_EXITING: AtomicBool = AtomicBool::new(false);
    while IS_EXITING.swap(true, Ordering::Relaxed) {
        std::thread::yield_now();
    }
    for part in ["gpusolve: "].iter().chain(parts).chain(&["\n"]) {
        let _ = rustix::io::write(std::io::stderr(), part.as_bytes());
    }
    // SAFETY: this ends the process, and runs none of its code.
    unsafe { libc::_exit(2) }
}

/// Passes on the result of an allocation, and records a failure.
fn record_failure(memory: *mut u8) -> *mut u8 {
    if memory.is_null() {
        OUT_OF_MEMORY.store(true, Ordering::Relaxed);
    }
    memory
}

// SAFETY: every call goes to mimalloc with its arguments, and returns its result.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        record_failure(unsafe { MiMalloc.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        record_failure(unsafe { MiMalloc.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        record_failure(unsafe { MiMalloc.realloc(memory, layout, size) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the same contract.
        unsafe { MiMalloc.dealloc(memory, layout) }
    }
}
