//! What the page cache holds of a file, and asking it to fetch or to evict a part.

use std::fs::File;
use std::io::{self, IoSliceMut};
use std::num::NonZeroU64;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use rustix::fs::{Advice, fadvise};
use rustix::io::{ReadWriteFlags, preadv2};

use crate::system::{self, page_size};

/// Asking about every page of a cached file would add 5% to its time. So one page is sampled in
/// each stretch of this length, in `MAX_SAMPLES` stretches at most, and the file counts as cached
/// if all the samples are.
const SAMPLE_SPACING: u64 = 4 << 20;
const MAX_SAMPLES: u64 = 32;

/// Linux's default read-ahead size. It cuts each `WILLNEED` request down to the device's setting.
const REQUEST_STEP: usize = 128 << 10;

/// The ranges of `file` that are not in the page cache, in order.
pub fn missing(file: &File, length: u64, owner: u32) -> Vec<Range<u64>> {
    let stretches = length.div_ceil(SAMPLE_SPACING).min(MAX_SAMPLES);
    let stretch = length.div_ceil(stretches.max(1));
    let samples = (1..=stretches).map(|number| length.min(number * stretch) - 1);
    let ask = || -> io::Result<_> {
        for offset in samples.clone() {
            if !holds(file, offset)? {
                return missing_pages(file, length);
            }
        }
        // To a user who neither owns a file nor may write to it, the kernel says that every page
        // is there, even one far past the end.
        let truthful =
            owner == rustix::process::geteuid().as_raw() || !holds(file, length + (1 << 30))?;
        if truthful {
            return Ok(Vec::new());
        }
        let first = samples.clone().position(|offset| read_waits(file, offset));
        Ok(Vec::from_iter(first.map(|at| at as u64 * stretch..length)))
    };
    // A file that cannot be mapped bypasses the page cache, so there is nothing to fetch it into.
    ask().unwrap_or_default()
}

/// Whether the byte at `offset` is in the page cache.
fn holds(file: &File, offset: u64) -> io::Result<bool> {
    let mut page = [0];
    system::mincore(file, offset - offset % page_size(), &mut page)?;
    Ok(page[0] & 1 == 1)
}

/// The ranges of `file` that are not in the page cache, page by page. Linux tells the truth only to
/// a user who owns the file or may write to it.
pub fn missing_pages(file: &File, length: u64) -> io::Result<Vec<Range<u64>>> {
    let (page, mut window) = (page_size(), [0; 1024]);
    let mut ranges: Vec<Range<u64>> = Vec::new();
    for start in (0..length).step_by(window.len() * page as usize) {
        let count = (length - start).div_ceil(page).min(window.len() as u64);
        let flags = &mut window[..count as usize];
        system::mincore(file, start, flags)?;
        for (number, _) in (0..).zip(flags).filter(|(_, flag)| **flag & 1 == 0) {
            let offset = start + number * page;
            match ranges.last_mut() {
                Some(last) if last.end == offset => last.end += page,
                _ => ranges.push(offset..offset + page),
            }
        }
    }
    Ok(ranges)
}

/// Whether reading the byte at `offset` has to wait for storage. The bytes just before it are
/// requested with it, so that a small file costs only one seek.
fn read_waits(file: &File, offset: u64) -> bool {
    let before = system::wait_count();
    request(
        file,
        offset.saturating_sub(REQUEST_STEP as u64 - 1)..offset + 1,
    );
    wait_for(file, offset);
    system::wait_count() != before
}

/// Reads as much of the start of `file` as the page cache holds. It fails with `AGAIN` if that is
/// nothing, and otherwise on a file system that cannot tell, such as NFS.
pub fn read_cached(file: &File, buffer: &mut [u8]) -> rustix::io::Result<usize> {
    preadv2(
        file,
        &mut [IoSliceMut::new(buffer)],
        0,
        ReadWriteFlags::NOWAIT,
    )
}

/// Asks storage for `range`, in order, without waiting for it.
pub fn request(file: &File, range: Range<u64>) {
    // Each call asks for all the rest, so that a device with a larger read-ahead gets larger
    // requests.
    for start in range.clone().step_by(REQUEST_STEP) {
        advise(file, start..range.end, Advice::WillNeed);
    }
}

/// Reads the huge page that holds `range`, at a fraction of the CPU time of 512 small ones, and
/// returns whether that worked. It waits for storage, so threads that call it keep no order.
pub fn read_huge_page(file: &File, range: Range<u64>) -> bool {
    // A file system without huge pages reports success after reading one small page.
    system::read_huge_page(file, range.start).is_ok() && holds(file, range.end - 1).unwrap_or(false)
}

/// Waits until the byte at `offset` has arrived. An error is left for the real read to meet.
pub fn wait_for(file: &File, offset: u64) {
    let _ = file.read_at(&mut [0], offset);
}

/// Drops the whole pages of `range` from the page cache.
pub fn evict(file: &File, range: Range<u64>) {
    advise(file, range, Advice::DontNeed);
}

/// Calls `fadvise`. A refusal is ignored, since it costs only time.
fn advise(file: &File, range: Range<u64>, advice: Advice) {
    if let Some(length) = NonZeroU64::new(range.end.saturating_sub(range.start)) {
        let _ = fadvise(file, range.start, Some(length), advice);
    }
}
