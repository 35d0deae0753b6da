//! The private parsers that the fuzz targets call. They are no part of this crate's interface.

pub use crate::client::auth::Logins;
pub use crate::client::headers::{content_range, retry_after};
pub use crate::download::snapshot::hashes as snapshot_hashes;
pub use crate::signature::armour::key_packets;
pub use crate::signature::gpgv::read_status as read_gpgv_status;
