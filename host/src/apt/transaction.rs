//! What apt and dpkg are told, so that they make a plan's changes and no other.

use gpusolve_archive::apt::{Inputs, State, System};
use gpusolve_solver::{Change, Install, Plan};

use super::builds::replaces_another_build;
use super::{Error, Marks, label};

/// The options that make apt do exactly what it is told. With its resolver off, it fails if that
/// would leave a relation broken. The other options override each setting of `apt.conf` that
/// would add, skip or purge a package, and keep an unknown name from being read as a regular expression.
#[rustfmt::skip]
const EXACTLY: [&str; 13] = [
    "--no-auto-remove", "--no-fix-missing", "--no-fix-policy", "--no-only-upgrade", "--upgrade",
    "-o", "APT::Get::CallResolver=false",
    "-o", "APT::Get::Mark-Auto=false",
    "-o", "APT::Get::AutomaticRemove::Kernels=false",
    "-o", "APT::Cmd::Pattern-Only=true",
];

/// The options that hide every source. If a source has the same version as a given file, with the
/// same relations and size, apt would download the source's build in place of the file.
#[rustfmt::skip]
pub(super) const NO_SOURCES: [&str; 10] = [
    "-o", "Dir::Etc::sourcelist=/dev/null", "-o", "Dir::Etc::sourceparts=/dev/null",
    "-o", "Dir::Cache::pkgcache=", "-o", "Dir::Cache::srcpkgcache=", "-o", "APT::Default-Release=",
];

/// A plan's changes, in apt's terms. Packages are named with their architecture if it is foreign.
#[derive(Debug)]
pub(super) struct Transaction {
    /// The packages to install.
    pub(super) install: Vec<Addition>,
    /// The packages to remove.
    pub remove: Vec<String>,
    /// The marks and holds to set afterwards.
    pub marks: Marks,
    /// Whether dpkg has left work unfinished.
    pub(super) unfinished: bool,
    /// The architectures that dpkg may not know yet.
    pub(super) new_architectures: Vec<String>,
    /// All the architectures that apt is to read, the new ones included.
    architectures: Vec<String>,
    /// The options that allow the plan's kinds of change, such as `--allow-downgrades`.
    permissions: Vec<&'static str>,
}

/// One package to install.
#[derive(Clone, Debug)]
pub(super) struct Addition {
    /// Its name, with the architecture if that is foreign.
    pub label: String,
    /// Its file, if the index gives a path and a digest.
    pub file: Option<File>,
}

/// Where a package's file is, and its digest.
#[derive(Clone, Debug)]
pub(super) struct File {
    /// The URL or folder that `path` starts from, if that is known.
    pub repository: Option<String>,
    /// The index's `Filename`.
    pub path: String,
    /// The digest as apt writes it, such as `SHA256:` and the digits.
    pub digest: String,
}

impl Transaction {
    /// The changes of `plan`, which was made for `system` as read from `inputs`.
    pub fn new(plan: &Plan, system: &System, inputs: &Inputs) -> Result<Self, Error> {
        if !plan.assumed.is_empty() {
            return Err(Error::Assumed(plan.assumed.clone()));
        }
        let mends = mends_half_installed(plan, system)?;
        let has = |change| plan.install.iter().any(|it| it.change() == change);
        let held = plan.install.iter().any(|it| it.held) || plan.remove.iter().any(|it| it.held);
        // Of two builds of one version, apt counts the one that it reads later as the lower.
        let mut downgrades = has(Change::Downgrade);
        for install in &plan.install {
            downgrades |= replaces_another_build(install, system)?;
        }
        let permissions = [
            ("--no-remove", plan.remove.is_empty()),
            ("--purge", !plan.remove.is_empty() && plan.request.purge),
            ("--no-purge", !plan.remove.is_empty() && !plan.request.purge),
            ("--allow-downgrades", downgrades),
            ("--reinstall", has(Change::Reinstall)),
            ("--allow-change-held-packages", held),
            ("--allow-remove-essential", seems_essential(plan, system)?),
        ];
        let is_used = |arch: &&String| {
            *arch != system.native() && plan.install.iter().any(|it| it.build.arch == *arch)
        };
        Ok(Self {
            install: plan.install.iter().map(Addition::new).collect(),
            remove: plan.remove.iter().map(|it| it.label.clone()).collect(),
            marks: Marks::after(plan, system, &inputs.base)?,
            unfinished: plan.needs_configuring || mends,
            new_architectures: Vec::from_iter(
                inputs.foreign_arches.iter().filter(is_used).cloned(),
            ),
            architectures: Vec::from_iter(
                (system
                    .architectures()
                    .iter()
                    .filter(|it| system.is_configured(it)))
                .cloned(),
            ),
            permissions: Vec::from_iter(permissions.iter().filter(|it| it.1).map(|it| it.0)),
        })
    }

    /// Whether apt has a package to install or remove.
    pub fn changes_packages(&self) -> bool {
        !self.install.is_empty() || !self.remove.is_empty()
    }

    /// The options that show apt the architectures which dpkg does not know yet.
    pub(super) fn architecture_options(&self) -> Vec<String> {
        let option = format!("APT::Architectures={}", self.architectures.join(","));
        match self.new_architectures[..] {
            [] => Vec::new(),
            _ => vec!["-o".into(), option],
        }
    }

    /// The arguments of `apt-get`, up to the packages.
    pub(super) fn arguments(&self) -> Vec<String> {
        let fixed = [&["install", "-y"], &self.permissions[..], &EXACTLY].concat();
        // As a hook, this runs only once apt has accepted the plan and has every file.
        let hooks = self.new_architectures.iter().flat_map(|arch| {
            let hook = format!("DPkg::Pre-Install-Pkgs::=dpkg --add-architecture {arch}");
            ["-o".into(), hook]
        });
        (fixed.into_iter().map(String::from))
            .chain(self.architecture_options())
            .chain(hooks)
            .collect()
    }

    /// The arguments that remove packages.
    pub(super) fn removals(&self) -> impl Iterator<Item = String> {
        self.remove.iter().map(|label| format!("{label}-"))
    }
}

impl Addition {
    fn new(install: &Install) -> Self {
        let download = install.download;
        let digest = (download.sha256.map(|digits| ("SHA256", digits)))
            .or(download.sha512.map(|digits| ("SHA512", digits)));
        let file = download.filename.zip(digest).map(|(path, digest)| File {
            repository: install.list.and_then(|it| it.origin.repository.clone()),
            path: path.into(),
            digest: format!("{}:{}", digest.0, digest.1.to_ascii_lowercase()),
        });
        Self {
            label: install.label.clone(),
            file,
        }
    }
}

/// Whether a plan changes the package with this label.
fn changes(plan: &Plan, label: &str) -> bool {
    plan.install.iter().any(|it| it.label == label)
        || plan.remove.iter().any(|it| it.label == label)
}

/// Whether the plan replaces or removes a half-installed package. It must not leave one, since apt
/// would remove or reinstall that unasked.
fn mends_half_installed(plan: &Plan, system: &System) -> Result<bool, Error> {
    let mut mends = false;
    for name in system.installed_names() {
        for package in system.packages(name)? {
            if package.state == State::HalfInstalled {
                let label = label(package.name, package.arch, system.native());
                if !changes(plan, &label) {
                    return Err(Error::HalfInstalled(label));
                }
                mends = true;
            }
        }
    }
    Ok(mends)
}

/// Whether apt would consider a removed package Essential or Protected. It does so if any version
/// has that field, whereas a plan goes by the installed version.
fn seems_essential(plan: &Plan, system: &System) -> Result<bool, Error> {
    for removal in &plan.remove {
        let packages = system.packages(removal.build.name)?;
        let mut offers = packages.iter().flat_map(|package| &package.offers);
        if offers.any(|offer| offer.build.protection.is_some()) {
            return Ok(true);
        }
    }
    Ok(false)
}
