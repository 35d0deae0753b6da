//! The environment that a `.buildinfo` records.

use gpusolve_archive::{ArchQualifier, Constraint, Document, Operator, Relation, Result, is_name};

/// What was installed when a package was built.
#[derive(Debug)]
pub struct BuildEnvironment {
    /// The architecture of the machine that built it.
    pub arch: String,
    /// `Installed-Build-Depends`.
    pub packages: Vec<BuildDependency>,
    /// Whether the file has a signature. Reading it does not check that.
    pub signed: bool,
}

/// One package of a [`BuildEnvironment`].
#[derive(Debug, PartialEq, Eq)]
pub struct BuildDependency {
    /// Its name.
    pub name: String,
    /// Its architecture, if that is not the machine's.
    pub arch: Option<String>,
    /// Its version.
    pub version: String,
}

impl BuildEnvironment {
    /// Reads a `.buildinfo`, signed or not.
    pub fn read(mut document: Document) -> Result<Self> {
        let signed = document.strip_signature()?;
        let stanza = document.only_stanza("a .buildinfo")?;
        let list = stanza.require("Installed-Build-Depends")?;
        let arch = stanza.require("Build-Architecture")?;
        if !is_name(arch) {
            return Err(document.error_at(arch.as_bytes(), "bad architecture name"));
        }
        if list.is_empty() || list.ends_with(',') && stanza.get("Environment")?.is_none() {
            let cause = "Installed-Build-Depends is cut off";
            return Err(document.error_at(&list.as_bytes()[list.len()..], cause));
        }
        let items = list.split(',').map(str::trim).filter(|it| !it.is_empty());
        let packages = items.map(|item| {
            dependency(item, arch).map_err(|cause| document.error_at(item.as_bytes(), cause))
        });
        Ok(Self {
            arch: arch.into(),
            packages: packages.collect::<Result<_>>()?,
            signed,
        })
    }
}

fn dependency(item: &str, native: &str) -> Result<BuildDependency, String> {
    let relation = Relation::parse(item).map_err(|cause| cause.to_string())?;
    let Some(Constraint {
        operator: Operator::Exactly,
        version,
    }) = relation.constraint
    else {
        return Err(format!("{} has no exact version", relation.name));
    };
    Ok(BuildDependency {
        name: relation.name.into(),
        arch: match relation.arch {
            Some(ArchQualifier::Named(arch)) if arch != native && arch != "all" => {
                Some(arch.into())
            }
            _ => None,
        },
        version: version.to_string(),
    })
}
