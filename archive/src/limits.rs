//! The sizes past which any text is refused.

/// The most text that one file may hold, once decompressed: 1 GiB. Debian's largest index has
/// about 60 MB.
pub const MAX_DOCUMENT_SIZE: usize = 1 << 30;

/// The longest field: 16 MiB. Debian's longest has about 300 kB.
pub const MAX_FIELD_SIZE: usize = 16 << 20;
