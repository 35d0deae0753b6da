//! One large buffer that stays mapped, and is divided into staging areas.
//!
//! It is mapped through wgpu's low-level layer, as wgpu's own mapping has three drawbacks. It
//! covers a whole buffer, so one area could not be filled while another is hashed. It ends when the
//! device is lost, even if a thread is writing to it. And it gives no choice between the host's
//! memory and the card's.
#![allow(unsafe_code)]

use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::Arc;

use wgpu::hal::{self, Device as _, api::Vulkan};
use wgpu::{BufferUsages, BufferUses};

use super::Upload;
use crate::accelerator::{GpuError, STAGING, Staging};

/// How many bytes of the device's own memory the CPU can map. Without resizable BAR, 256 MiB at
/// most.
pub fn mappable_bytes(device: &wgpu::Device) -> u64 {
    /// Vulkan's `DEVICE_LOCAL`, `HOST_VISIBLE` and `HOST_COHERENT`.
    const WANTED: u32 = 0b111;
    // SAFETY: this only reads the properties of a device that is alive.
    let memory = unsafe {
        let hal = device.as_hal::<Vulkan>().expect("only Vulkan is built in");
        let instance = hal.shared_instance().raw_instance();
        instance.get_physical_device_memory_properties(hal.raw_physical_device())
    };
    let mut kinds = memory.memory_types_as_slice().iter();
    let kind = kinds.find(|kind| kind.property_flags.as_raw() & WANTED == WANTED);
    kind.map_or(0, |kind| memory.memory_heaps[kind.heap_index as usize].size)
}

/// The memory, which is freed once neither wgpu nor any staging area refers to it.
struct Allocation {
    device: wgpu::Device,
    buffer: Option<hal::vulkan::Buffer>,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: the buffer came from this device. wgpu lets go of it only when the device has
        // finished with it, and every staging area has been dropped.
        unsafe {
            if let (Some(device), Some(buffer)) =
                (self.device.as_hal::<Vulkan>(), self.buffer.take())
            {
                device.unmap_buffer(&buffer);
                device.destroy_buffer(buffer);
            }
        }
    }
}

/// The start of mapped memory that its holder alone may touch.
struct Address(NonNull<u8>);

// SAFETY: mapped memory belongs to no thread.
unsafe impl Send for Address {}

/// Each staging area holds a reference to this, so the count shows whether any is still in use.
struct Lease {
    _memory: Arc<Allocation>,
}

pub struct Arena {
    pub buffer: wgpu::Buffer,
    pub capacity: usize,
    start: Address,
    handed_out: usize,
    leases: Arc<Lease>,
}

impl Arena {
    /// Room for `capacity` staging areas, in the memory that suits `upload`.
    pub fn new(device: &wgpu::Device, capacity: usize, upload: Upload) -> Result<Self, GpuError> {
        let size = (capacity * STAGING) as u64;
        // A buffer that can be read back is put in the host's cached memory.
        let mapping = match upload {
            Upload::Copy | Upload::InPlace => BufferUses::MAP_READ,
            Upload::Write => BufferUses::MAP_WRITE,
        };
        let descriptor = hal::BufferDescriptor {
            label: None,
            size,
            usage: mapping | BufferUses::COPY_SRC | BufferUses::STORAGE_READ_ONLY,
            memory_flags: hal::MemoryFlags::PREFER_COHERENT,
        };
        let wrapper = wgpu::BufferDescriptor {
            label: None,
            size,
            usage: BufferUsages::COPY_SRC | BufferUsages::STORAGE,
            mapped_at_creation: false,
        };
        // SAFETY: the buffer is made on this device, is not empty, is mappable, and has the uses
        // that its wrapper claims. The wrapper keeps it alive, and cannot map it a second time.
        // Its first contents do not matter, since only bytes that were written are hashed.
        let (buffer, mapped, allocation) = unsafe {
            let hal = device.as_hal::<Vulkan>().expect("only Vulkan is built in");
            let (buffer, _) = hal.create_buffer(&descriptor).map_err(GpuError::driver)?;
            let (mapped, handle) = (hal.map_buffer(&buffer, 0..size), buffer.raw_handle());
            let allocation = Arc::new(Allocation {
                device: device.clone(),
                buffer: Some(buffer),
            });
            let kept = allocation.clone();
            let release = Box::new(move || drop(kept));
            let borrowed = hal::vulkan::Buffer::from_raw_externally_owned(handle, release);
            let buffer = device.create_buffer_from_hal::<Vulkan>(borrowed, &wrapper);
            (buffer, mapped.map_err(GpuError::driver)?, allocation)
        };
        if !mapped.is_coherent {
            return Err(GpuError::driver("it offers no coherent memory"));
        }
        Ok(Self {
            buffer,
            capacity,
            start: Address(mapped.ptr),
            handed_out: 0,
            leases: Arc::new(Lease {
                _memory: allocation,
            }),
        })
    }

    /// Makes all the areas available again. It returns `false` if one is still in use.
    pub fn reset(&mut self) -> bool {
        let all_back = Arc::get_mut(&mut self.leases).is_some();
        if all_back {
            self.handed_out = 0;
        }
        all_back
    }

    /// The next area that has not been handed out, if any is left.
    pub fn next_staging(&mut self) -> Option<Staging> {
        let index = Some(self.handed_out).filter(|&index| index < self.capacity)?;
        self.handed_out += 1;
        let area = Area {
            // SAFETY: the index is within the mapping.
            start: Address(unsafe { self.start.0.add(index * STAGING) }),
            _lease: self.leases.clone(),
        };
        Some(Staging {
            index,
            memory: Box::new(area),
        })
    }
}

struct Area {
    start: Address,
    _lease: Arc<Lease>,
}

impl Deref for Area {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the lease keeps these bytes mapped and out of any other area, and the device only
        // ever reads them.
        unsafe { std::slice::from_raw_parts(self.start.0.as_ptr(), STAGING) }
    }
}

impl DerefMut for Area {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as for `deref`.
        unsafe { std::slice::from_raw_parts_mut(self.start.0.as_ptr(), STAGING) }
    }
}
