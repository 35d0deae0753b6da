//! What every back end shares of SHA-256 (FIPS 180-4): its constants, its padding and its output.

/// The chaining state between two blocks.
pub type State = [u32; 8];

pub type Block = [u8; BLOCK];

pub const BLOCK: usize = 64;

/// Room for a message's last, partial block together with its padding.
pub const PADDING: usize = 2 * BLOCK;

pub const INITIAL_STATE: State = [
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
];

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub const ROUND_CONSTANTS: [u32; 64] = [
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
];

/// Pads a message of `length` bytes. Its last `filled` bytes are at the start of `buffer`, and
/// begin on a block boundary. Returns how many bytes of `buffer`, all whole blocks, are left to
/// hash.
pub fn pad(buffer: &mut [u8], filled: usize, length: u64) -> usize {
    let end = (filled + 9).next_multiple_of(BLOCK);
    buffer[filled] = 0x80;
    buffer[filled + 1..end - 8].fill(0);
    buffer[end - 8..end].copy_from_slice(&(length * 8).to_be_bytes());
    end
}

/// A state as bytes. After the padding, these are the digest.
pub fn to_bytes(state: State) -> [u8; 32] {
    bytemuck::cast(state.map(u32::to_be))
}

/// The inverse of [`to_bytes`].
pub fn from_bytes(bytes: [u8; 32]) -> State {
    bytemuck::cast::<_, State>(bytes).map(u32::from_be)
}
