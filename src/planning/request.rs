//! The options that make up a request, and the arguments that would make a given one.

use gpusolve_host::cards;
use gpusolve_solver::{Assumption, Card, DriverVersion, GpuOptions, Request, Series, Wish};

use super::{SystemOptions, detect};

#[derive(clap::Args)]
#[command(next_help_heading = "Solving")]
pub struct RequestOptions {
    /// Give every installed package its best version
    #[arg(long)]
    upgrade: bool,

    /// Mend unmet dependencies, and install half-installed packages again
    #[arg(long)]
    fix_broken: bool,

    /// Also mend the GPU rules that are broken already, as 'gpusolve audit' proposes
    #[arg(long)]
    mend: bool,

    /// Also remove the automatic packages that nothing needs; kernels and the driver stay
    #[arg(long, visible_alias = "auto-remove")]
    autoremove: bool,

    /// Remove packages with their configuration files
    #[arg(long)]
    purge: bool,

    /// Leave out recommended packages
    #[arg(long, visible_alias = "no-install-recommends")]
    no_recommends: bool,

    /// Remove no package
    #[arg(long)]
    no_remove: bool,

    /// Plan as if PACKAGE were not on hold; repeatable
    #[arg(long, value_name = "PACKAGE")]
    unhold: Vec<String>,

    #[command(flatten)]
    stack: StackOptions,
}

// What the system has that dpkg does not know of: its GPUs, and software from other sources. clap
// would show a doc comment here as the description of each command that has these options.
#[derive(clap::Args)]
pub struct StackOptions {
    /// Count NAME as installed by other means than dpkg; repeatable
    #[arg(long, value_name = "NAME[=VERSION]", help_heading = "Solving")]
    assume: Vec<Assumption>,

    #[command(flatten)]
    gpu: Gpu,
}

#[derive(clap::Args)]
#[command(next_help_heading = "GPU stack (default: inferred from the packages)")]
struct Gpu {
    /// A card that the stack must work on, by name or PCI id: 'RTX 4090', MI300X, 10de:1db4; repeatable
    #[arg(long = "gpu", value_name = "CARD", value_parser = cards::find)]
    cards: Vec<Card>,

    /// The CUDA series: no library for another major is added, and no other toolkit
    #[arg(long, value_name = "X[.Y]")]
    cuda: Option<Series>,

    /// The NVIDIA driver, where dpkg cannot see or change it, as in a container
    #[arg(long, value_name = "VERSION")]
    driver: Option<DriverVersion>,

    /// The compute capability of a card, in place of --gpu; repeatable
    #[arg(long, value_name = "X.Y")]
    compute_capability: Vec<Series>,

    /// The ROCm release: nothing from another is added
    #[arg(long, value_name = "X.Y")]
    rocm: Option<Series>,

    /// The target of an AMD card, such as gfx942, in place of --gpu; repeatable
    #[arg(long, value_name = "TARGET", value_parser = target, value_delimiter = ',')]
    gfx: Vec<String>,

    /// The cards are joined by an NVSwitch, so a driver needs fabric manager
    #[arg(long)]
    nvswitch: bool,

    /// The machine loads only signed kernel modules
    #[arg(long)]
    secure_boot: bool,

    /// Take the cards, the driver, NVSwitch and Secure Boot from the machine
    #[arg(long)]
    detect: bool,

    /// Infer no GPU rule: go by package relations alone, as apt does
    #[arg(long)]
    no_gpu_inference: bool,
}

fn target(text: &str) -> Result<String, &'static str> {
    let target = text.to_lowercase();
    match target.strip_prefix("gfx") {
        Some(rest) if !rest.is_empty() && rest.chars().all(|c| c.is_ascii_alphanumeric()) => {
            Ok(target)
        }
        _ => Err("expected a target such as gfx942; --detect finds this machine's"),
    }
}

impl RequestOptions {
    /// The request for `wishes`. `--detect` examines the machine of `system`.
    pub fn request_on(&self, wishes: &[Wish], system: &SystemOptions) -> Request {
        Request {
            wishes: wishes.to_vec(),
            upgrade: self.upgrade,
            fix_broken: self.fix_broken,
            mend: self.mend,
            autoremove: self.autoremove,
            purge: self.purge,
            no_recommends: self.no_recommends,
            no_remove: self.no_remove,
            unhold: self.unhold.clone(),
            ..self.stack.request_on(system)
        }
    }
}

impl StackOptions {
    /// A request that changes nothing. `--detect` examines the machine of `system`.
    pub fn request_on(&self, system: &SystemOptions) -> Request {
        let mut gpu = GpuOptions {
            cards: self.gpu.cards.clone(),
            cuda: self.gpu.cuda,
            driver: self.gpu.driver,
            capabilities: self.gpu.compute_capability.clone(),
            rocm: self.gpu.rocm,
            gfx: self.gpu.gfx.clone(),
            nvswitch: self.gpu.nvswitch,
            secure_boot: self.gpu.secure_boot,
            no_inference: self.gpu.no_gpu_inference,
            ..GpuOptions::default()
        };
        if self.gpu.detect {
            detect::fill(&mut gpu, system, gpu_arguments);
        }
        Request {
            assume: self.assume.clone(),
            gpu,
            ..Request::default()
        }
    }
}

pub(super) fn arguments(request: &Request) -> Vec<String> {
    [
        flags([
            ("--upgrade", request.upgrade),
            ("--fix-broken", request.fix_broken),
            ("--mend", request.mend),
            ("--autoremove", request.autoremove),
            ("--purge", request.purge),
            ("--no-recommends", request.no_recommends),
            ("--no-remove", request.no_remove),
        ]),
        gpu_arguments(&request.gpu),
        each("--unhold", &request.unhold),
        each("--assume", &request.assume),
        request.wishes.iter().map(ToString::to_string).collect(),
    ]
    .concat()
}

/// The options that state `gpu`. Its loaded driver has no option, since that changes no plan.
fn gpu_arguments(gpu: &GpuOptions) -> Vec<String> {
    [
        flags([("--no-gpu-inference", gpu.no_inference)]),
        each("--gpu", gpu.cards.iter().map(|card| &card.name)),
        each("--cuda", gpu.cuda),
        each("--driver", gpu.driver),
        each("--compute-capability", &gpu.capabilities),
        each("--rocm", gpu.rocm),
        each("--gfx", &gpu.gfx),
        flags([
            ("--nvswitch", gpu.nvswitch),
            ("--secure-boot", gpu.secure_boot),
        ]),
    ]
    .concat()
}

fn flags<const N: usize>(flags: [(&str, bool); N]) -> Vec<String> {
    let set = flags.into_iter().filter(|&(_, set)| set);
    set.map(|(flag, _)| flag.into()).collect()
}

fn each<T: ToString>(option: &str, values: impl IntoIterator<Item = T>) -> Vec<String> {
    let pairs = values
        .into_iter()
        .map(|value| [option.into(), value.to_string()]);
    pairs.flatten().collect()
}
