//! What apt sends to an external solver, in version 0.5 of its protocol.

use super::list::Kind;
use super::settings::running_kernel;
use super::{AptVersion, Config, List, Origin, Phasing, System};
use crate::build::is_yes;
use crate::{Document, Error, Index, Result};

/// A request from apt, with the system that it is for.
pub struct Scenario {
    /// Every package that apt knows, with apt's own priorities and candidates.
    pub system: System,
    /// The packages to install, as `name:arch`.
    pub install: Vec<String>,
    /// The packages to remove.
    pub remove: Vec<String>,
    /// Whether to upgrade all.
    pub upgrade: bool,
    /// Whether only candidates may be installed.
    pub strict_pinning: bool,
    /// Whether no package may be added.
    pub forbid_new: bool,
    /// Whether no package may be removed.
    pub forbid_remove: bool,
}

impl Scenario {
    /// Reads a scenario. The protocol leaves out some of apt's options and the `Protected` field,
    /// so those come from `config` and from the dpkg status that it names.
    pub fn read(document: Document, config: &Config) -> Result<Self> {
        let request = (document.stanzas().next()).ok_or_else(|| {
            Error::new(document.name(), "it is empty; expected a request from apt")
        })?;
        if !request.require("Request")?.starts_with("EDSP 0.5") {
            return Err(request.error("Request: only 'EDSP 0.5' is understood"));
        }
        let words = |name| -> Result<Vec<String>> {
            Ok(request
                .get(name)?
                .unwrap_or_default()
                .split_whitespace()
                .map(Into::into)
                .collect())
        };
        #[rustfmt::skip]
        let [all, dist, plain, no_new, no_remove, strict] = request.pick([
            "Upgrade-All", "Dist-Upgrade", "Upgrade", "Forbid-New-Install", "Forbid-Remove",
            "Strict-Pinning",
        ])?;
        // The old field `Upgrade` forbids both new packages and removals. apt also sends it beside
        // a `Forbid-` field, and then only that field counts.
        let forbids_both = is_yes(plain) && no_new.is_none() && no_remove.is_none();
        let mut system = System::new(request.require("Architecture")?, &words("Architectures")?);
        system.phasing = Phasing::new(config, request.get("Machine-ID")?);
        system.install_recommends = config.flag("APT::Install-Recommends").unwrap_or(true);
        system.running_kernel = running_kernel(config);
        let configured = system.architectures().len();
        for stanza in document.stanzas().skip(1) {
            let [name, arch, installed] = stanza.pick(["Package", "Architecture", "Installed"])?;
            if let (Some(name), Some(arch), true) = (name, arch, is_yes(installed)) {
                system.add_installed(name.text()?, arch.text()?);
            }
        }
        system.limit_architectures(configured);
        let mut scenario = Self {
            system,
            install: words("Install")?,
            remove: words("Remove")?,
            upgrade: [all, dist, plain].into_iter().any(is_yes),
            strict_pinning: strict.is_none() || is_yes(strict),
            forbid_new: is_yes(no_new) || forbids_both,
            forbid_remove: is_yes(no_remove) || forbids_both,
        };
        let mut list = List::of_kind(Kind::Scenario, Index::new(document)?, Origin::default());
        scenario.system.apt = AptVersion::installed(&list.index);
        list.status = Some(config.status_file())
            .filter(|path| path.exists())
            .map(|path| Index::open(&path, None))
            .transpose()?;
        scenario.system.add_list(list);
        Ok(scenario)
    }
}
