//! A file that is being hashed link by link, and the record of which links matched.
//!
//! If the first link starts from SHA-256's initial state, each link ends in the state that the next
//! one starts from, and the last ends in the expected digest, then the file has that digest,
//! wherever the states came from. If any link does not match, the file or the list may be at fault,
//! and the file is hashed again from start to end.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::checkpoints::{Checkpoints, Layout};
use crate::sha256::State;

pub struct Chain {
    pub layout: Layout,
    /// Loaded once, so that a state is the same bytes in both of the links that it joins.
    pub list: Checkpoints,
    matched: Box<[OnceLock<bool>]>,
    uncounted: AtomicUsize,
}

impl Chain {
    pub fn new(list: Checkpoints) -> Self {
        let layout = Layout::of(list.length());
        Self {
            layout,
            list,
            matched: (0..layout.links()).map(|_| OnceLock::new()).collect(),
            uncounted: layout.links().into(),
        }
    }

    /// Records the state in which `link` ended, or that it could not be read.
    pub fn record(&self, link: usize, end: Option<State>) {
        let matched = end == Some(self.list.boundary(link + 1));
        self.matched[link]
            .set(matched)
            .expect("a link is recorded once");
    }

    /// Counts `links` recorded links as done. The call that counts the last one returns the ranges
    /// of all that did not match, so an empty list proves the digest.
    pub fn count(&self, links: usize) -> Option<Vec<Range<u64>>> {
        if self.uncounted.fetch_sub(links, Ordering::AcqRel) != links {
            return None;
        }
        let failed =
            (0..self.matched.len()).filter(|&link| self.matched[link].get() != Some(&true));
        Some(self.layout.ranges(failed))
    }
}
