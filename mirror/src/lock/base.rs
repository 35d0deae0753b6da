//! A lock's base: a copy of what was installed on the system that it was planned for.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use gpusolve_archive::apt::{Package, System};
use gpusolve_archive::{Build, Document, Index, Result, Stanza, Version, is_name};
use gpusolve_solver::Locked;

use super::fields::{Writer, exactly, flag, line, only_fields};
use super::package::{CARRIED, carried};

/// The fields of a `Base` stanza.
const BASE: [&str; 3] = ["Base", "Kernel", "Install-Recommends"];
/// The fields of an `Installed` stanza, besides those in [`CARRIED`].
const INSTALLED: [&str; 5] = [
    "Installed",
    "Version",
    "Architecture",
    "Status",
    "Automatic",
];
const USUAL_STATUS: &str = "install ok installed";

/// What was installed before the plan, and the settings that affected the plan.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Base {
    /// By [label].
    pub packages: BTreeMap<String, Installed>,
    /// The release of its kernel, which headers and prebuilt modules are chosen for.
    pub kernel: Option<String>,
    pub install_recommends: bool,
}

/// One package of a base.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Installed {
    pub name: String,
    pub version: String,
    pub arch: String,
    status: String,
    automatic: bool,
    carried: Vec<(&'static str, String)>,
}

/// A package's name, with its architecture if that is foreign.
pub fn label(name: &str, arch: &str, native: &str) -> String {
    match arch == "all" || arch == native {
        true => name.into(),
        false => format!("{name}:{arch}"),
    }
}

/// Each package that `system` has installed, by [label].
pub(super) fn installed(system: &System) -> Result<BTreeMap<String, Package<'_>>> {
    let mut found = BTreeMap::new();
    for name in system.installed_names() {
        let packages = system.packages(name)?.into_iter();
        let packages = packages.filter(|it| it.installed.is_some());
        found.extend(packages.map(|it| (label(it.name, it.arch, system.native()), it)));
    }
    Ok(found)
}

/// The build that is installed of one of [`installed`]'s packages.
pub(super) fn installed_build<'p, 'a>(package: &'p Package<'a>) -> &'p Build<'a> {
    &package.offers[package.installed.expect("it is installed")].build
}

/// Whether the installed packages are for the system's native architecture: dpkg is, or if that is
/// absent, some other package. With nothing installed, they are.
pub(super) fn is_native(system: &System) -> Result<bool> {
    let installed = installed(system)?;
    let builds = installed
        .values()
        .map(installed_build)
        .filter(|it| it.arch != "all");
    let dpkg = builds.clone().find(|it| it.name == "dpkg");
    let mut arches = builds.map(|it| it.arch).peekable();
    Ok(match dpkg {
        Some(dpkg) => dpkg.arch == system.native(),
        None => arches.peek().is_none() || arches.any(|arch| arch == system.native()),
    })
}

/// The installed version of one of [`installed`]'s packages, as one for the solver to prefer.
pub(super) fn preference(package: &Package) -> Locked {
    let build = installed_build(package);
    Locked {
        name: build.name.into(),
        arch: build.arch.into(),
        version: build.version.to_string(),
        sha256: None,
    }
}

impl Default for Base {
    fn default() -> Self {
        Self {
            packages: BTreeMap::new(),
            kernel: None,
            install_recommends: true,
        }
    }
}

impl Base {
    pub fn of(system: &System) -> Result<Self> {
        let package = |(label, package): (String, Package)| {
            let build = installed_build(&package);
            let installed = Installed {
                name: build.name.into(),
                version: build.version.to_string(),
                arch: build.arch.into(),
                status: line(build.stanza.field("Status")?)?.unwrap_or(USUAL_STATUS.into()),
                automatic: package.automatic,
                carried: carried(build.stanza)?,
            };
            Ok((label, installed))
        };
        Ok(Self {
            packages: (installed(system)?.into_iter().map(package)).collect::<Result<_>>()?,
            kernel: system.running_kernel.clone(),
            install_recommends: system.install_recommends,
        })
    }

    /// Makes its packages the ones that `system` has installed. Errors name the lock as `name`.
    pub fn apply(&self, name: &str, system: &mut System) -> Result<()> {
        let (mut status, mut marks) = (String::new(), String::new());
        for it in self.packages.values() {
            let start = format!("Package: {}\nArchitecture: {}\n", it.name, it.arch);
            status += &format!("{start}Version: {}\nStatus: {}\n", it.version, it.status);
            for (name, value) in &it.carried {
                writeln!(status, "{name}: {value}").expect("a string takes any text");
            }
            status.push('\n');
            if it.automatic {
                marks += &format!("{start}Auto-Installed: 1\n\n");
            }
        }
        let name = format!("the base in {name}");
        system.set_status(Index::new(Document::from_bytes(&name, status)?)?)?;
        system.set_marks(&Document::from_bytes(&name, marks)?)?;
        system.running_kernel.clone_from(&self.kernel);
        system.install_recommends = self.install_recommends;
        Ok(())
    }

    /// Takes the settings from a `Base` stanza, and returns the architecture that it is for.
    pub fn read_settings(stanza: Stanza) -> Result<(String, Self)> {
        let [arch, kernel, recommends] = exactly(stanza, BASE)?;
        let base = Self {
            packages: BTreeMap::new(),
            kernel: line(kernel)?,
            install_recommends: flag(recommends, true)?,
        };
        Ok((line(arch)?.unwrap_or_default(), base))
    }

    /// Adds the package of an `Installed` stanza.
    pub fn read_package(&mut self, stanza: Stanza, native: &str) -> Result<()> {
        only_fields(stanza, &[&INSTALLED[..], &CARRIED].concat())?;
        let [name, version, arch] = [0, 1, 2].map(|at| stanza.require(INSTALLED[at]));
        let (name, version, arch) = (name?, version?, arch?);
        let [status, automatic] = stanza.pick([INSTALLED[3], INSTALLED[4]])?;
        Version::parse(version).map_err(|cause| stanza.error(cause))?;
        if !is_name(name) || !is_name(arch) {
            return Err(stanza.error("bad package or architecture name"));
        }
        let package = Installed {
            name: name.into(),
            version: version.into(),
            arch: arch.into(),
            status: line(status)?.unwrap_or(USUAL_STATUS.into()),
            automatic: flag(automatic, false)?,
            carried: carried(stanza)?,
        };
        match self.packages.insert(label(name, arch, native), package) {
            Some(_) => Err(stanza.error("the base has this package twice")),
            None => Ok(()),
        }
    }

    pub fn write(&self, out: &mut Writer, native: &str) -> fmt::Result {
        out.stanza(BASE[0], native)?;
        out.line(BASE[1], self.kernel.as_ref())?;
        out.flag(BASE[2], self.install_recommends, true)?;
        self.packages.values().try_for_each(|it| {
            out.stanza(INSTALLED[0], &it.name)?;
            out.line(INSTALLED[1], Some(&it.version))?;
            out.line(INSTALLED[2], Some(&it.arch))?;
            out.line(
                INSTALLED[3],
                Some(&it.status).filter(|it| *it != USUAL_STATUS),
            )?;
            out.flag(INSTALLED[4], it.automatic, false)?;
            (it.carried.iter()).try_for_each(|(name, value)| out.line(name, Some(value)))
        })
    }
}
