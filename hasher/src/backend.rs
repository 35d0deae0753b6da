//! The choice of hardware, and the policy under which a run uses a GPU.

#[cfg(feature = "gpu")]
use crate::gpu::{self, Gpu};
use crate::limits::Limits;
use crate::schedule::{GpuSource, Policy};
use crate::simulated::Simulated;

/// `Auto` starts the GPU's driver only if the CPU has this many seconds of work left. Starting
/// NVIDIA's keeps one core busy for a quarter of a second, which is under 3% of ten seconds of one
/// core's work, so little is lost if the GPU does not help. No GPU makes up for its start within
/// one second.
#[cfg(feature = "gpu")]
fn seconds_worth_a_start() -> f64 {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    (10.0 / cores as f64).max(1.0)
}

/// Which hardware hashes.
pub enum Backend {
    /// The CPU, joined by a hardware GPU for as long as that raises the total rate. A run never
    /// waits for the driver, whose thread may outlive it. So end the process with `_exit`: the
    /// driver's exit handlers may wait for that thread, or free what it is using.
    Auto,
    /// The CPU alone.
    Cpu,
    /// This GPU. The CPU only confirms its mismatches, does SHA-512, and takes over if it fails.
    #[cfg(feature = "gpu")]
    Gpu(Gpu),
    /// The CPU and this GPU, sharing the work as under `Auto`, but whether or not that helps.
    #[cfg(feature = "gpu")]
    Both(Gpu),
    /// As `Auto`, but with this in place of Vulkan, and however short the run.
    Simulated(Simulated),
}

impl Backend {
    /// The GPU for one run, if any. If its driver has yet to be loaded, the descriptors and address
    /// space that it needs are taken out of `limits`.
    pub(crate) fn gpu_source(&self, limits: &mut Limits) -> Option<GpuSource> {
        #[cfg(feature = "gpu")]
        let opened = |gpu: &Gpu, policy| {
            let gpu = gpu.clone();
            let open = Box::new(move |bytes| gpu.accelerator(bytes));
            Some(GpuSource { open, policy })
        };
        match self {
            #[cfg(feature = "gpu")]
            Self::Auto if gpu::hardware_possible() && limits.make_room_for_driver() => {
                Some(GpuSource {
                    open: Box::new(|bytes| Gpu::open_hardware()?.accelerator(bytes)),
                    policy: Policy::WhileFaster(seconds_worth_a_start()),
                })
            }
            Self::Auto | Self::Cpu => None,
            #[cfg(feature = "gpu")]
            Self::Gpu(gpu) => opened(gpu, Policy::First),
            #[cfg(feature = "gpu")]
            Self::Both(gpu) => opened(gpu, Policy::Always),
            Self::Simulated(adapter) => limits.make_room_for_driver().then(|| GpuSource {
                open: adapter.clone().opener(),
                policy: Policy::WhileFaster(0.0),
            }),
        }
    }
}
