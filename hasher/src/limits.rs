//! How many threads and open files a run can afford under the process's resource limits.

use std::fs;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// The address space that a thread can cost: glibc reserves 64 MiB for its first allocation.
const THREAD_SPACE: u64 = 68 << 20;

/// Descriptors left for whatever else the process does during a run.
const SPARE_FILES: usize = 2;

/// A run needs one descriptor for a file, and one for its checkpoints.
const MIN_FILES: usize = 2;

/// What a GPU's driver may take, in descriptors and in address space.
const DRIVER_FILES: usize = 128;
const DRIVER_SPACE: u64 = 16 << 30;

/// With this much address space left, mapped files cannot crowd out an allocation.
const MAPPING_SPACE: u64 = 2 << 30;

/// The limit on open files leaves no room to hash any.
#[derive(Debug, thiserror::Error)]
#[error(
    "the limit on open files is too low to hash any: raise `ulimit -n` from {limit} to {needed}"
)]
pub struct LimitError {
    limit: usize,
    needed: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// How many threads may run, the calling one included. Each may open one file for a moment.
    pub threads: usize,
    /// How many files may be open at once, counting the one that each thread may open.
    pub files: usize,
    spare_space: u64,
}

impl Limits {
    /// Raises the limit on open files as far as the system allows, and measures what is left.
    pub fn measure() -> Result<Self, LimitError> {
        let limit = raise_open_file_limit();
        // The listing includes its own descriptor. Without /proc, eight are assumed to be open.
        let open = fs::read_dir("/proc/self/fd").map_or(8, |all| all.count().saturating_sub(1));
        let needed = open + SPARE_FILES + MIN_FILES;
        if limit < needed {
            return Err(LimitError { limit, needed });
        }
        let files = limit - open - SPARE_FILES;
        Ok(Self::within(
            files,
            spare_address_space().unwrap_or(u64::MAX),
        ))
    }

    /// The limits for this many free descriptors and bytes of address space.
    pub fn within(files: usize, spare_space: u64) -> Self {
        // Half of the address space stays free for the buffers and the answers.
        let threads = (files as u64 / 2).min(1 + spare_space / 2 / THREAD_SPACE) as usize;
        Self {
            threads,
            files,
            spare_space,
        }
    }

    /// Whether there is address space to spare for mapping files.
    pub fn may_map(&self) -> bool {
        self.spare_space >= MAPPING_SPACE
    }

    /// Sets a driver's share aside. It returns `false` if that would leave the run short.
    pub fn make_room_for_driver(&mut self) -> bool {
        let fits = self.files >= 2 * DRIVER_FILES && self.spare_space >= 2 * DRIVER_SPACE;
        if fits {
            *self = Self::within(self.files - DRIVER_FILES, self.spare_space - DRIVER_SPACE);
        }
        fits
    }
}

/// Returns the new limit.
fn raise_open_file_limit() -> usize {
    let maximum = getrlimit(Resource::Nofile).maximum;
    let current = maximum;
    // If this fails, the limit read below is simply the old one.
    let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
    let limit = getrlimit(Resource::Nofile).current;
    (limit.and_then(|limit| limit.try_into().ok())).unwrap_or(usize::MAX)
}

/// The bytes of address space that `ulimit -v` leaves, or `None` if there is no limit.
fn spare_address_space() -> Option<u64> {
    let limit = getrlimit(Resource::As).current?;
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kibibytes = (status.lines()).find_map(|line| {
        line.strip_prefix("VmSize:")?
            .split_whitespace()
            .next()?
            .parse()
            .ok()
    });
    Some(limit.saturating_sub(kibibytes.map_or(limit / 2, |used: u64| used << 10)))
}
