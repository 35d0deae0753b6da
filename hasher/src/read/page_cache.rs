//! What the page cache holds of a file, and asking it to fetch or to evict a part.

use std::fs::File;
use std::io;
use std::num::NonZeroU64;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use rustix::fs::{Advice, fadvise};

use crate::system::{self, page_size};

/// Asking about every page of a cached file would add a twentieth to its time, so a file counts as
/// cached if one page in each stretch of this length is, or in each of `MAX_SAMPLES` stretches.
const SAMPLE_SPACING: u64 = 4 << 20;
const MAX_SAMPLES: u64 = 32;

/// The kernel's default read-ahead. It cuts each request for pages short at its setting.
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
    // A file that cannot be mapped is read past the page cache, so it has nothing to fetch into.
    ask().unwrap_or_default()
}

fn holds(file: &File, offset: u64) -> io::Result<bool> {
    let mut page = [0];
    system::mincore(file, offset - offset % page_size(), &mut page)?;
    Ok(page[0] & 1 == 1)
}

/// The exact answer, for a file that the kernel tells the truth about.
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

/// Whether reading the byte at `offset` waits for storage. It costs a seek if so. The bytes just
/// before it come along, so that a small file costs no second one.
fn read_waits(file: &File, offset: u64) -> bool {
    let before = system::wait_count();
    request(
        file,
        offset.saturating_sub(REQUEST_STEP as u64 - 1)..offset + 1,
    );
    wait_for(file, offset);
    system::wait_count() != before
}

/// Has storage start on `range`, in order, without waiting for it.
pub fn request(file: &File, range: Range<u64>) {
    // Each call names all the rest, so that a device with larger requests gets them.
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

/// Advice that is refused costs only time.
fn advise(file: &File, range: Range<u64>, advice: Advice) {
    if let Some(length) = NonZeroU64::new(range.end.saturating_sub(range.start)) {
        let _ = fadvise(file, range.start, Some(length), advice);
    }
}
