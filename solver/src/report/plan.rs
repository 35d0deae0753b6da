//! A plan as its reader needs it: changes in order, each surprise with its reason.

use gpusolve_archive::apt::List;
use gpusolve_archive::{Build, Download, Version};

use super::statement::{Member, Reason, Violation};
use crate::facts::{DriverVersion, Series, Stack};
use crate::request::Request;
use crate::universe::Selection;

/// The changes that meet a request. An independent validator has passed them.
pub struct Plan<'a> {
    /// The request that it answers.
    pub request: Request,
    /// The GPU stack that the plan was made for.
    pub stack: Vec<(Stack, Source)>,
    /// What each requested role stands for.
    pub roles: Vec<Filled>,
    /// New, upgraded and downgraded packages, dependencies first.
    pub install: Vec<Install<'a>>,
    /// Removed packages, by name.
    pub remove: Vec<Removal<'a>>,
    /// Where the plan departs from apt's candidate, by name.
    pub passed_over: Vec<PassedOver<'a>>,
    /// Requested packages that are installed already, and unchanged.
    pub present: Vec<Present<'a>>,
    /// What the user should know before carrying the plan out.
    pub warnings: Vec<Warning>,
    /// The assumed names that the plan relies on.
    pub assumed: Vec<String>,
    /// A request that removes more packages, and so avoids a downgrade or a driver change.
    pub instead: Option<Request>,
    /// Whether dpkg has yet to configure some package that the plan keeps.
    pub needs_configuring: bool,
    pub(crate) selection: Selection,
}

impl Plan<'_> {
    /// Whether it is known to be the best plan. It is, unless time ran out.
    pub fn is_proven(&self) -> bool {
        !self
            .warnings
            .iter()
            .any(|own| matches!(own, Warning::NotProvenBest))
    }

    /// The bytes to download, as far as the indexes give sizes.
    pub fn download_size(&self) -> u64 {
        self.install
            .iter()
            .filter_map(|install| install.download.size)
            .fold(0, u64::saturating_add)
    }

    /// The bytes that the plan takes up on disk, less those that it frees.
    pub fn disk_change(&self) -> i128 {
        let taken = self
            .install
            .iter()
            .filter_map(|install| install.download.installed_size);
        let freed = (self.install.iter().map(|install| install.freed))
            .chain(self.remove.iter().map(|removal| removal.freed));
        taken.map(i128::from).sum::<i128>() - freed.map(i128::from).sum::<i128>()
    }
}

/// One package to install.
pub struct Install<'a> {
    /// The name, with the architecture if it is foreign.
    pub label: String,
    /// The version to install.
    pub build: Build<'a>,
    /// Its file.
    pub download: Download<'a>,
    /// The index that lists that file.
    pub list: Option<&'a List>,
    /// The version that it replaces.
    pub from: Option<Version<'a>>,
    /// The bytes that the replaced version frees.
    pub freed: u64,
    /// Whether it belongs to a GPU stack, or is a kernel.
    pub in_stack: bool,
    /// Whether the request names it.
    pub requested: bool,
    /// Whether it is to be marked as installed automatically.
    pub automatic: bool,
    /// Whether the version that it replaces is marked so.
    pub was_automatic: bool,
    /// Whether it is on a hold that the request releases.
    pub held: bool,
    /// For a downgrade, why the installed version cannot stay.
    pub reason: Option<Box<Reason>>,
    /// The positions in [`Plan::install`] of what it depends on.
    pub depends: Vec<usize>,
    /// The positions of what it recommends.
    pub recommends: Vec<usize>,
}

/// What an [`Install`] does to its package.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Change {
    New,
    Upgrade,
    Downgrade,
    Reinstall,
}

impl Install<'_> {
    /// How the new version stands to the old.
    pub fn change(&self) -> Change {
        match self.from {
            None => Change::New,
            Some(from) if from < self.build.version => Change::Upgrade,
            Some(from) if from > self.build.version => Change::Downgrade,
            Some(_) => Change::Reinstall,
        }
    }
}

/// One package to remove.
pub struct Removal<'a> {
    /// The name, with the architecture if it is foreign.
    pub label: String,
    /// The installed version.
    pub build: Build<'a>,
    /// The bytes that it frees.
    pub freed: u64,
    /// Whether it was installed only as a dependency.
    pub automatic: bool,
    /// Whether it is on a hold that the request releases.
    pub held: bool,
    /// Why it cannot stay.
    pub reason: Reason,
    /// The successor or counterpart that takes its place.
    pub successor: Option<String>,
}

/// A package that does not get the version that apt would give it.
pub struct PassedOver<'a> {
    /// The name, with the architecture if it is foreign.
    pub label: String,
    /// The version that it ends at.
    pub version: Version<'a>,
    /// apt's candidate.
    pub candidate: Version<'a>,
    /// Whether that is the installed version: the package is kept back.
    pub kept_back: bool,
    /// What speaks against the candidate.
    pub reason: Reason,
    /// Where only a preference keeps it back: a request that moves it, and all that are kept back
    /// for the same reason. It is known to have a plan.
    pub moved_by: Option<Request>,
}

/// A package that needs no change, and is requested or is to count as if it were.
pub struct Present<'a> {
    /// The name, with the architecture if it is foreign.
    pub label: String,
    /// The installed version.
    pub version: Version<'a>,
    /// Whether it is marked as installed automatically, which a request ends.
    pub automatic: bool,
}

/// Who chose a series.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// An option states it.
    Stated,
    /// The plan brings it.
    Planned,
    /// It is on the system.
    Installed,
}

/// The package that fills a role.
#[derive(Clone, Debug)]
pub struct Filled {
    /// The role, with its `@`.
    pub role: String,
    /// What the facts call it, such as `cuDNN`.
    pub title: String,
    /// The package whose version is the role's.
    pub package: Member,
    /// That version's first two numbers, or the driver's.
    pub version: String,
    /// The next newer version, and why the plan does not have that.
    pub newer: Option<(String, Reason)>,
}

/// What the user should know before carrying a plan out. A list holds the names of packages.
#[derive(Clone, Debug)]
pub enum Warning {
    /// The plan leaves a rule of a working machine broken, though it held before or a role calls for it.
    Broken(Violation),
    /// A library is built for a newer CUDA than this toolkit of its major.
    NewerThanToolkit(Member, Series),
    /// A toolkit shipped with a newer driver than this one.
    NewerThanDriver(Series, DriverVersion),
    /// The driver, or its module, changes.
    Reboot,
    /// A requested package is an empty one that leads to this driver.
    Stub(Member, Option<DriverVersion>),
    /// These hold the files of the stated driver, which a container's runtime mounts over them.
    CopyOfStatedDriver(Vec<String>),
    /// DKMS builds the module, which Secure Boot loads only after a key is enrolled.
    Unsigned {
        /// A package with a signed module for this kernel.
        prebuilt: Option<String>,
        /// Whether the machine is known to use Secure Boot.
        secure_boot: bool,
    },
    /// dpkg has yet to configure these.
    Unconfigured(Vec<String>),
    /// dpkg left these half-installed, and the request does not ask to install them again.
    HalfInstalled(Vec<String>),
    /// These are half-installed, and no index has their versions.
    Unrecoverable(Vec<String>),
    /// The plan also mends the unmet dependencies of these.
    Mends(Vec<String>),
    /// Time ran out. The plan is valid, but a better one may exist.
    NotProvenBest,
    /// A remark that the caller has added.
    Remark(String),
}
