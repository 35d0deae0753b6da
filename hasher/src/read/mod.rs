//! Which bytes are read, and when. Nothing here knows how they are hashed.
//!
//! A file that is in the page cache is read in any order, or mapped. Any other is first fetched
//! into the page cache in the order that [`Prefetch`] chooses, and evicted again once it has been
//! hashed. No byte is copied more than once, from the page cache to where it is hashed.

mod buffer;
mod file;
mod input;
mod mapped_file;
mod mapping;
mod page_cache;
mod prefetch;
mod read_ahead;
mod waits;

pub use buffer::Buffer;
pub use file::{Fault, Folder, Location, Stamp};
pub use input::{Input, read_whole};
pub use mapping::{Guarded, Mapping};
pub use page_cache::missing_pages;
pub use prefetch::{Fetch, Prefetch};
pub use read_ahead::ReadAhead;
pub use waits::Waits;

#[cfg(test)]
pub use page_cache::evict;
