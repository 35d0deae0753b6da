//! dpkg's `Status` field, and apt's automatic marks.

use foldhash::{HashMap, HashSet};

use crate::{Document, Field, Result, Stanza};

/// How far dpkg got with a package that is on the system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// Installed and configured.
    Configured,
    /// Unpacked, but `dpkg --configure` has yet to finish.
    Unconfigured,
    /// Only partly unpacked: it must be installed again.
    HalfInstalled,
}

/// What a `Status` field says.
pub(super) struct Status {
    pub(super) hold: bool,
    /// `None` where at most configuration files are left.
    pub(super) state: Option<State>,
}

impl Status {
    /// The status of a stanza whose fields have all been checked before. dpkg writes `Status`
    /// second, so this stops early.
    pub(super) fn of(stanza: Stanza) -> Result<Self> {
        let field = stanza.fields().flatten().find(|field| field.is("Status"));
        Self::read(field.ok_or_else(|| stanza.lacks("Status"))?)
    }

    pub(super) fn read(field: Field) -> Result<Self> {
        let bad = || field.error("expected three of dpkg's words, such as 'install ok installed'");
        let mut words = field.text()?.split_ascii_whitespace();
        let [Some(want), Some(flag), Some(state), None] = std::array::from_fn(|_| words.next())
        else {
            return Err(bad());
        };
        if !matches!(want, "unknown" | "install" | "hold" | "deinstall" | "purge") {
            return Err(bad());
        }
        let state = match (flag, state) {
            (_, "not-installed" | "config-files") => None,
            ("reinstreq", _) | ("ok", "half-installed") => Some(State::HalfInstalled),
            ("ok", "unpacked" | "half-configured") => Some(State::Unconfigured),
            ("ok", "installed" | "triggers-awaited" | "triggers-pending") => {
                Some(State::Configured)
            }
            _ => return Err(bad()),
        };
        Ok(Self {
            hold: want == "hold",
            state,
        })
    }
}

/// The packages that apt installed only as dependencies, from `extended_states`. The key is the
/// architecture.
#[derive(Clone, Default)]
pub(super) struct Marks(HashMap<String, HashSet<String>>);

impl Marks {
    pub(super) fn read(document: &Document) -> Result<Self> {
        let mut marks = Self::default();
        for stanza in document.stanzas() {
            if stanza.get("Auto-Installed")? == Some("1") {
                let arch = stanza.get("Architecture")?.unwrap_or("any");
                let names = marks.0.entry(arch.into()).or_default();
                names.insert(stanza.require("Package")?.into());
            }
        }
        Ok(marks)
    }

    pub(super) fn is_automatic(&self, name: &str, arch: &str, native: bool) -> bool {
        let marked = |arch| {
            self.0
                .get(arch)
                .is_some_and(|names: &HashSet<_>| names.contains(name))
        };
        marked(arch) || marked("any") || native && marked("all")
    }
}
