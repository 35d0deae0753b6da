//! The interface between the scheduler and a GPU, which Vulkan and simulated adapters implement.

use std::ops::DerefMut;
use std::time::{Duration, Instant};

use crate::sha256::State;

/// How many bytes of files one staging area holds: 64 links, which one thread reads in one turn.
pub const PART: usize = 4 << 20;

/// The length of a staging area. The extra page has room for a file's padding, and for the stamp
/// that tells one batch from the next.
pub const STAGING: usize = PART + (4 << 10);

/// A batch takes well under a second. A device that is silent for this long has hung.
pub const TIMEOUT: Duration = Duration::from_secs(30);

/// Why a GPU cannot be used, or cannot be used any longer.
#[derive(Clone, Debug, thiserror::Error)]
pub enum GpuError {
    /// Vulkan shows none, for the reason given.
    #[error("no GPU adapter: {0}")]
    NoAdapter(&'static str),
    /// It got a digest wrong before it was given any file.
    #[error("the GPU failed its known-answer test")]
    WrongAnswer,
    /// A result never came, belonged to another job or batch, or covered too few blocks.
    #[error("the GPU did not finish a job")]
    Unfinished,
    /// The driver reported an error, such as a lost device or a lack of memory.
    #[error("the GPU's driver failed: {0}")]
    Driver(String),
}

impl GpuError {
    pub(crate) fn driver(error: impl ToString) -> Self {
        let message = error.to_string();
        Self::Driver(message.split_whitespace().collect::<Vec<_>>().join(" "))
    }
}

/// A staging area: [`STAGING`] bytes that files are read straight into, and that the device can
/// read. Writing to it never calls the driver, so it cannot hang.
pub struct Staging {
    /// Its number among the device's staging areas.
    #[cfg_attr(
        not(feature = "gpu"),
        expect(dead_code, reason = "only Vulkan needs it")
    )]
    pub index: usize,
    pub memory: Box<dyn DerefMut<Target = [u8]> + Send>,
}

/// Whole blocks in a staging area, to be compressed from `state`.
#[derive(Clone, Copy)]
pub struct Piece {
    pub state: State,
    pub offset: usize,
    pub length: usize,
}

/// A staging area that has been filled with pieces. Several parts make one batch.
pub struct Part {
    /// The number under which the scheduler finds its streams again.
    pub id: u64,
    /// When it was filled.
    pub filled: Instant,
    pub staging: Staging,
    /// At least one, in the order of their offsets.
    pub pieces: Vec<Piece>,
}

/// A device for the length of one run. Any of its methods may block for ever.
pub trait Accelerator {
    fn name(&self) -> &str;

    /// How many staging areas it has.
    fn capacity(&self) -> usize;

    /// The next staging area that has not been handed out, if any is left.
    fn next_staging(&mut self) -> Option<Staging>;

    /// Starts on `parts` as one batch. They must stay as they are until it has been collected.
    fn submit(&mut self, parts: &mut [Part]) -> Result<(), GpuError>;

    /// Waits for the oldest batch, and returns the end state of each of its pieces.
    fn collect(&mut self) -> Result<Vec<State>, GpuError>;
}

/// Opens a device for a run of this many bytes. It may block for ever, as it has its own thread.
pub type Open = Box<dyn FnOnce(u64) -> Result<Box<dyn Accelerator>, GpuError> + Send>;
