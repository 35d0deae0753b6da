//! Finding Vulkan adapters, and saying why there are none.

use std::fmt;
use std::path::Path;

use crate::accelerator::GpuError;

/// What sort of device an adapter is, the most promising first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AdapterKind {
    /// A card of its own.
    Discrete,
    /// Part of the CPU's package.
    Integrated,
    /// Passed through by a hypervisor, or of no stated sort.
    Virtual,
    /// An emulation on the CPU, such as Mesa's lavapipe.
    Software,
}

impl fmt::Display for AdapterKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Discrete => "discrete",
            Self::Integrated => "integrated",
            Self::Virtual => "virtual",
            Self::Software => "software",
        })
    }
}

/// A GPU, or an emulation of one, that has not been opened yet.
#[derive(Debug)]
pub struct Adapter {
    /// The device's name.
    pub name: String,
    /// What sort of device it is.
    pub kind: AdapterKind,
    /// The driver's name and version.
    pub driver: String,
    pub(super) inner: wgpu::Adapter,
}

impl Adapter {
    /// Every adapter, the most promising first. The list is never empty.
    pub fn all() -> Result<Vec<Self>, GpuError> {
        let found = super::catch_panic(|| {
            let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
            descriptor.flags = wgpu::InstanceFlags::empty();
            let instance = wgpu::Instance::new(descriptor);
            Ok(pollster::block_on(
                instance.enumerate_adapters(wgpu::Backends::VULKAN),
            ))
        })?;
        let mut adapters: Vec<Self> = found.into_iter().map(Self::new).collect();
        adapters.sort_by_key(|adapter| adapter.kind);
        match adapters.is_empty() {
            true => Err(GpuError::NoAdapter(Self::why_no_hardware())),
            false => Ok(adapters),
        }
    }

    fn new(inner: wgpu::Adapter) -> Self {
        let info = inner.get_info();
        let kind = match info.device_type {
            wgpu::DeviceType::DiscreteGpu => AdapterKind::Discrete,
            wgpu::DeviceType::IntegratedGpu => AdapterKind::Integrated,
            wgpu::DeviceType::VirtualGpu | wgpu::DeviceType::Other => AdapterKind::Virtual,
            wgpu::DeviceType::Cpu => AdapterKind::Software,
        };
        let driver = format!("{} {}", info.driver, info.driver_info);
        Self {
            name: info.name,
            kind,
            driver,
            inner,
        }
    }

    /// The likeliest reason why Vulkan shows no hardware adapter on this machine.
    pub fn why_no_hardware() -> &'static str {
        advice(Path::new("/dev"))
    }
}

/// Whether the kernel offers any GPU. It takes microseconds, where loading Vulkan's drivers to ask
/// them takes tens of milliseconds and megabytes.
pub fn hardware_possible() -> bool {
    advice(Path::new("/dev")) != NO_DEVICE
}

const NO_DEVICE: &str = "no GPU device is visible under /dev: the machine has no GPU, its kernel \
    driver is not loaded, or this container was not given it";

/// Why Vulkan may show no hardware, judging by the device nodes in `dev`.
fn advice(dev: &Path) -> &'static str {
    let has = |names: &[&str]| names.iter().any(|name| dev.join(name).exists());
    if has(&["nvidiactl", "nvmap"]) {
        "an NVIDIA GPU is present, but Vulkan does not show it: install libvulkan1 and the \
         driver's Vulkan library; a container also needs `graphics` in NVIDIA_DRIVER_CAPABILITIES"
    } else if has(&["kfd"]) {
        "an AMD GPU is present, but Vulkan does not show it: install libvulkan1 and \
         mesa-vulkan-drivers, and join the `render` group; the MI200 and MI300 have no Vulkan"
    } else if has(&["dri", "dxg"]) {
        "a display device is present, but Vulkan does not show it: install libvulkan1 and \
         mesa-vulkan-drivers, and join the `render` group"
    } else {
        NO_DEVICE
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn advice_follows_the_device_nodes() {
        let dev = tempfile::tempdir().unwrap();
        assert_eq!(super::advice(dev.path()), super::NO_DEVICE);
        for (node, word) in [
            ("dri", "render"),
            ("kfd", "MI300"),
            ("nvidiactl", "`graphics`"),
        ] {
            std::fs::write(dev.path().join(node), "").unwrap();
            assert!(super::advice(dev.path()).contains(word));
        }
    }
}
