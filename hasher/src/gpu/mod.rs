//! A Vulkan device, through wgpu. It is tested before use, and its failures become errors.

mod adapter;
mod arena;
mod known_answer;
mod session;
mod stages;
mod tuning;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Mutex, OnceLock};

pub use adapter::{Adapter, AdapterKind, hardware_possible};
use session::{Buffers, Session};
pub use stages::Stages;
pub use tuning::{Tuning, Upload};

use crate::accelerator::{Accelerator, GpuError, TIMEOUT};

/// An open adapter that has passed its known-answer test. Clones share the device.
#[derive(Clone)]
pub struct Gpu {
    name: String,
    pub(crate) device: wgpu::Device,
    queue: wgpu::Queue,
    module: wgpu::ShaderModule,
    pipeline: wgpu::ComputePipeline,
    tuning: Tuning,
    /// The first error that wgpu has reported through its callbacks. No later result is used.
    failure: Arc<OnceLock<GpuError>>,
    /// Each batch gets a new number, which shows that its results are not left over from another.
    next_stamp: Arc<AtomicU32>,
    /// The last run's buffers, for the next run to reuse.
    spare: Arc<Mutex<Option<Buffers>>>,
}

impl Gpu {
    /// The most promising adapter that works, software ones included.
    pub fn open_any() -> Result<Self, GpuError> {
        Self::first_working(Adapter::all()?)
    }

    /// The most promising hardware adapter that works.
    pub fn open_hardware() -> Result<Self, GpuError> {
        let mut adapters = if hardware_possible() {
            Adapter::all()?
        } else {
            Vec::new()
        };
        adapters.retain(|adapter| adapter.kind != AdapterKind::Software);
        Self::first_working(adapters)
    }

    fn first_working(adapters: Vec<Adapter>) -> Result<Self, GpuError> {
        let mut first_error = None;
        for adapter in adapters {
            match Self::open(&adapter) {
                Ok(gpu) => return Ok(gpu),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        Err(first_error.unwrap_or_else(|| GpuError::NoAdapter(Adapter::why_no_hardware())))
    }

    /// Opens `adapter` and tests it.
    pub fn open(adapter: &Adapter) -> Result<Self, GpuError> {
        Self::open_with(adapter, gpusolve_shaders::SHA256)
    }

    /// As [`Self::open`], but tests can pass a faulty `shader`.
    pub(crate) fn open_with(adapter: &Adapter, shader: &str) -> Result<Self, GpuError> {
        let gpu = catch_panic(|| Self::connect(adapter, shader))?;
        known_answer::test(&gpu)?;
        Ok(gpu)
    }

    fn connect(adapter: &Adapter, shader: &str) -> Result<Self, GpuError> {
        let most = adapter.inner.limits();
        let descriptor = wgpu::DeviceDescriptor {
            required_limits: wgpu::Limits {
                max_buffer_size: most.max_buffer_size,
                max_storage_buffer_binding_size: most.max_storage_buffer_binding_size,
                // An old driver may fall short of the default limits for drawing, which we never do.
                ..wgpu::Limits::downlevel_defaults().or_worse_values_from(&most)
            },
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.inner.request_device(&descriptor))
            .map_err(GpuError::driver)?;

        let failure = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (failure.clone(), failure.clone());
        device.on_uncaptured_error(Arc::new(move |error| {
            on_error.get_or_init(|| GpuError::driver(error));
        }));
        device.set_device_lost_callback(move |_, message| {
            on_loss.get_or_init(|| GpuError::driver(format!("the device was lost {message}")));
        });

        let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: Some("sha256"),
            source: wgpu::ShaderSource::Wgsl(shader.into()),
        });
        let tuning = Tuning::choose(adapter.kind, &device);
        Ok(Self {
            name: adapter.name.clone(),
            pipeline: compile(&device, &module, tuning),
            device,
            queue,
            module,
            tuning,
            failure,
            // Stamps start at 1, so that zeroed memory is no job's result.
            next_stamp: Arc::new(1.into()),
            spare: Arc::default(),
        })
    }

    /// Its present tuning.
    pub fn tuning(&self) -> Tuning {
        self.tuning
    }

    /// The same device with another tuning, tested again.
    pub fn tuned(&self, tuning: Tuning) -> Result<Self, GpuError> {
        let pipeline = match tuning.workgroup == self.tuning.workgroup {
            true => self.pipeline.clone(),
            false => self.guard(|| Ok(compile(&self.device, &self.module, tuning)))?,
        };
        let gpu = Self {
            pipeline,
            tuning,
            spare: Arc::default(),
            ..self.clone()
        };
        known_answer::test(&gpu)?;
        Ok(gpu)
    }

    /// Readies the device for a run of `bytes`.
    pub(crate) fn accelerator(&self, bytes: u64) -> Result<Box<dyn Accelerator>, GpuError> {
        Ok(Box::new(Session::new(self, bytes)?))
    }

    /// The adapter's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn buffer(&self, size: usize, usage: wgpu::BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: size as u64,
            usage,
            mapped_at_creation: false,
        })
    }

    /// Submits the commands that `record` makes.
    fn encode<T>(
        &self,
        record: impl FnOnce(&mut wgpu::CommandEncoder) -> T,
    ) -> Result<(T, wgpu::SubmissionIndex), GpuError> {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let recorded = record(&mut encoder);
        let submission = self.queue.submit([encoder.finish()]);
        Ok((recorded, submission.ok_or(GpuError::Unfinished)?))
    }

    fn wait(&self, submission: wgpu::SubmissionIndex) -> Result<(), GpuError> {
        let wait = wgpu::PollType::Wait {
            submission_index: Some(submission),
            timeout: Some(TIMEOUT),
        };
        self.device.poll(wait).map(drop).map_err(GpuError::driver)
    }

    /// Runs calls into wgpu, and fails if the device has reported anything wrong so far.
    fn guard<T>(&self, calls: impl FnOnce() -> Result<T, GpuError>) -> Result<T, GpuError> {
        let healthy = || self.failure.get().cloned().map_or(Ok(()), Err);
        healthy()?;
        let result = catch_panic(calls);
        healthy().and(result)
    }
}

fn compile(
    device: &wgpu::Device,
    module: &wgpu::ShaderModule,
    tuning: Tuning,
) -> wgpu::ComputePipeline {
    device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: Some("sha256"),
        layout: None,
        module,
        entry_point: None,
        compilation_options: wgpu::PipelineCompilationOptions {
            constants: &[("workgroup_size", tuning.workgroup.into())],
            ..Default::default()
        },
        cache: None,
    })
}

/// Turns a panic into an error. wgpu panics on some failures of a device, and the CPU can still
/// finish the run.
fn catch_panic<T>(calls: impl FnOnce() -> Result<T, GpuError>) -> Result<T, GpuError> {
    catch_unwind(AssertUnwindSafe(calls)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>();
        Err(GpuError::driver(
            message.map_or("it panicked", String::as_str),
        ))
    })
}
