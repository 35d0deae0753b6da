//! The sentence for each GPU rule and preference, which refusals, warnings and findings all use.

use gpusolve_solver::{GpuRule, Member, Preference, Stack, Violation};

use super::card::{card, card_need};
use super::{list, member, short_list};

/// `CUDA 12.4`, `driver 535.104.05`.
pub fn series(stack: Stack) -> String {
    match stack {
        Stack::Cuda(series) => format!("CUDA {series}"),
        Stack::Driver(version) => format!("driver {version}"),
        Stack::Jetson(release) => format!("L4T {release}"),
        Stack::Container(release) => format!("container toolkit {release}"),
        Stack::Rocm(release) if release.vendor => format!("ROCm {release}"),
        Stack::Rocm(_) => "the distribution's ROCm".into(),
        Stack::Amdgpu(release) => format!("amdgpu {release}"),
    }
}

/// `from CUDA 12.8 to 13.3`.
pub fn movement(from: Stack, to: Stack) -> String {
    match (from, to) {
        (Stack::Cuda(from), Stack::Cuda(to)) => format!("from CUDA {from} to {to}"),
        (Stack::Driver(from), Stack::Driver(to)) => {
            format!("from driver branch {} to {}", from.branch, to.branch)
        }
        _ => format!("from {} to {}", series(from), series(to)),
    }
}

/// A clause about the first of `others`, such as `, and nvidia-dkms-535 is for driver 535.104.05`.
/// It is `otherwise` if there is no such package.
fn beside(others: &[Member], otherwise: &str) -> String {
    match others
        .first()
        .and_then(|other| Some((&other.label, other.stack?)))
    {
        Some((label, stack @ (Stack::Driver(_) | Stack::Cuda(_)))) => {
            format!(", and {label} is for {}", series(stack))
        }
        Some((label, stack)) => format!(", and {label} is from {}", series(stack)),
        None => otherwise.into(),
    }
}

/// What a rule says of a package, without the package's name. `others` are the packages that it
/// clashes with.
pub fn rule(rule: &GpuRule, others: &[Member]) -> String {
    let vendor = |amdgpu| if amdgpu { "AMD's" } else { "NVIDIA's" };
    match rule {
        GpuRule::Stated(own, stated) => {
            let option = if matches!(stated, Stack::Cuda(_)) {
                "--cuda"
            } else {
                "--rocm"
            };
            format!(
                "is for {}, and {option} asks for {}",
                series(*own),
                series(*stated)
            )
        }
        GpuRule::StatedDriver(driver) => format!("is for another driver than --driver {driver}"),
        GpuRule::StatedTargets(targets) => {
            format!("is for another GPU than {}", list(targets, "and"))
        }
        GpuRule::Card(own, generation, need) => card_need(&card(own, generation.as_deref()), need),
        GpuRule::SharedFiles(other) => format!("owns some of the same files as {other}"),
        GpuRule::KeepsPart => {
            "is a part of the driver that the machine needs, and nothing takes its place".into()
        }
        GpuRule::OneDriver(version) => format!(
            "is for driver {version}{}",
            beside(others, ", which all parts must share")
        ),
        GpuRule::Companion(version) => {
            format!("runs only beside driver {version}{}", beside(others, ""))
        }
        GpuRule::Module {
            kernel,
            amdgpu: false,
            ..
        } => {
            format!(
                "is the newest kernel, and has no module for NVIDIA's driver: neither a prebuilt one, nor DKMS with linux-headers-{kernel}"
            )
        }
        GpuRule::Module { kernel, .. } => format!(
            "is the newest kernel, and lacks linux-headers-{kernel}, which DKMS needs to build AMD's driver"
        ),
        GpuRule::NextModule { amdgpu } => {
            format!(
                "brings new kernels, and no metapackage brings their headers or modules for {} driver",
                vendor(*amdgpu)
            )
        }
        GpuRule::DriverRunsCuda {
            major,
            oldest,
            stated,
            compat_barred,
        } => {
            let needs = oldest.map_or("a newer L4T".into(), |oldest| {
                format!("driver {oldest} or newer")
            });
            let has = stated.map_or_else(
                || beside(others, ""),
                |stated| format!(", and --driver is {stated}"),
            );
            let barred = if *compat_barred {
                "; cuda-compat does not work on this card"
            } else {
                ""
            };
            format!("is for CUDA {major}, which needs {needs}{has}{barred}")
        }
        GpuRule::ToolkitMajor(major) => format!(
            "is built for CUDA {major}{}",
            beside(others, ", which no toolkit has")
        ),
        GpuRule::Dcgm(wanted) => {
            format!("lacks the plug-ins that DCGM loads on this driver, which are in {wanted}")
        }
        GpuRule::OneRelease(own) => format!(
            "is from {}{}",
            series(*own),
            beside(others, ", which all parts must share")
        ),
        GpuRule::AmdgpuKernel(linux) => {
            let kernel = others
                .first()
                .map(|kernel| format!(", such as {}", kernel.label));
            format!(
                "does not build on Linux {linux} or later{}",
                kernel.unwrap_or_default()
            )
        }
        GpuRule::AmdgpuWindow(_, first, last) => {
            let window = last.map_or(format!("{first} and later"), |last| {
                format!("{first} to {last}")
            });
            format!("works with ROCm {window}{}", beside(others, ""))
        }
    }
}

/// Why a preference counts against a package, without the package's name.
pub fn preference(preference: &Preference, others: &[Member]) -> String {
    match preference {
        Preference::SameSeries(from, to) => format!("would move {}", movement(*from, *to)),
        Preference::NoStub => "is an empty package that leads to another driver branch".into(),
        Preference::Pinned => "is not what a pin for its package asks for".into(),
        Preference::Stays => "is installed, and stays".into(),
        Preference::DriverStays => "is a part of the installed driver, which stays as it is".into(),
        Preference::Counterpart => {
            "is a part of the installed driver, and nothing would take its place".into()
        }
        Preference::OneModule => "would be a second kind of kernel module".into(),
        Preference::OtherWay => "would change between prebuilt modules and DKMS".into(),
        Preference::KernelMeta => "would bring a kernel without the rest of its flavour".into(),
        Preference::NoSecond(own) => format!("is for {}{}", series(*own), beside(others, "")),
        Preference::ShippedDriver(own) => format!("is CUDA {own}, which is newer than the driver"),
        Preference::UsedPlugin => "holds plug-ins that DCGM does not load on this driver".into(),
        Preference::NearestBuild(own, targets) => {
            let targets: Vec<_> = targets
                .iter()
                .map(|target| format!("CUDA {target}"))
                .collect();
            format!(
                "is for CUDA {own}, and the plan is for {}",
                list(&targets, "and")
            )
        }
    }
}

/// A broken rule as a statement that names the packages which break it.
pub fn violation(
    Violation {
        rule: own,
        culprits,
        others,
    }: &Violation,
) -> String {
    let subject = match &culprits[..] {
        [only] if matches!(own, GpuRule::Module { .. } | GpuRule::NextModule { .. }) => {
            only.label.clone()
        }
        [only] => member(only),
        _ => format!(
            "each of {}",
            short_list(
                &Vec::from_iter(culprits.iter().map(|own| &own.label)),
                "and"
            )
        ),
    };
    let compat = match (own, culprits.iter().filter_map(|own| own.stack).max()) {
        (
            GpuRule::DriverRunsCuda {
                compat_barred: false,
                oldest,
                ..
            },
            Some(Stack::Cuda(series)),
        ) => {
            let cards = if oldest.is_some() {
                "on data-centre cards, "
            } else {
                ""
            };
            let name = format!("cuda-compat-{}-{}", series.major, series.minor.unwrap_or(0));
            format!("; {cards}{name} bridges that where it serves the driver")
        }
        _ => String::new(),
    };
    format!("{subject} {}{compat}", rule(own, others))
}
