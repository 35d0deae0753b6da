//! What a lock keeps of where packages come from: repositories, their keys, indexes and pins.

use std::collections::BTreeMap;
use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use gpusolve_archive::{Result, Stanza};

use super::fields::{Writer, exactly, flag, line, names, text, words};

#[rustfmt::skip]
const SOURCE: [&str; 10] = [
    "Repository", "Suite", "Components", "Architectures", "Signed-By", "Trusted",
    "Check-Valid-Until", "Check-Date", "Include", "Exclude",
];

/// All that planning again needs to know of the packages on offer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Sources {
    pub repositories: Vec<Source>,
    /// The OpenPGP packets of each keyring, by the name that repositories know it by.
    pub keyrings: BTreeMap<String, Vec<u8>>,
    /// `Packages` files and folders of them, as paths from the lock's folder.
    pub indexes: Vec<String>,
    /// Whether some source could not be recorded, and is to be found among the machine's own.
    pub incomplete: bool,
    /// The pins, as a preferences file.
    pub preferences: String,
    /// The text of each file that extends the facts about GPU stacks.
    pub facts: Vec<String>,
}

/// One repository and suite.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Source {
    /// A URL, or a folder's path from the lock's own.
    pub repository: String,
    pub suite: String,
    pub components: Vec<String>,
    /// The only architectures to read, if there is such a limit.
    pub architectures: Vec<String>,
    /// Names in [`Sources::keyrings`].
    pub signed_by: Vec<String>,
    pub trusted: bool,
    pub check_valid_until: bool,
    pub check_date: bool,
    /// The only packages that count, if there is such a limit.
    pub include: Vec<String>,
    /// The packages that are ignored.
    pub exclude: Vec<String>,
}

impl Source {
    /// A source with no options.
    pub fn new(repository: &str, suite: &str, components: &[String]) -> Self {
        Self {
            repository: repository.into(),
            suite: suite.into(),
            components: components.into(),
            architectures: Vec::new(),
            signed_by: Vec::new(),
            trusted: false,
            check_valid_until: true,
            check_date: true,
            include: Vec::new(),
            exclude: Vec::new(),
        }
    }

    /// `URL SUITE COMPONENT...`, for a message.
    pub fn location(&self) -> String {
        let start = [self.repository.clone(), self.suite.clone()];
        [&start[..], &self.components].concat().join(" ")
    }

    fn read(stanza: Stanza) -> Result<Self> {
        #[rustfmt::skip]
        let [
            repository, suite, components, architectures, signed_by, trusted, until, date, include,
            exclude,
        ] = exactly(stanza, SOURCE)?;
        let lacks = |name| stanza.error(format_args!("this source has no {name}"));
        Ok(Self {
            repository: line(repository)?.ok_or_else(|| lacks(SOURCE[0]))?,
            suite: line(suite)?.ok_or_else(|| lacks(SOURCE[1]))?,
            components: words(components)?,
            architectures: names(architectures)?,
            signed_by: words(signed_by)?,
            trusted: flag(trusted, false)?,
            check_valid_until: flag(until, true)?,
            check_date: flag(date, true)?,
            include: words(include)?,
            exclude: words(exclude)?,
        })
    }

    fn write(&self, out: &mut Writer) -> fmt::Result {
        out.stanza(SOURCE[0], &self.repository)?;
        out.line(SOURCE[1], Some(&self.suite))?;
        out.words(SOURCE[2], &self.components)?;
        out.words(SOURCE[3], &self.architectures)?;
        out.lines(SOURCE[4], &self.signed_by)?;
        out.flag(SOURCE[5], self.trusted, false)?;
        out.flag(SOURCE[6], self.check_valid_until, true)?;
        out.flag(SOURCE[7], self.check_date, true)?;
        out.words(SOURCE[8], &self.include)?;
        out.words(SOURCE[9], &self.exclude)
    }
}

impl Sources {
    /// Reads a stanza whose first field is `kind`, in lower case. Returns false if that is not a
    /// kind of stanza that describes sources.
    pub fn read(&mut self, kind: &str, stanza: Stanza) -> Result<bool> {
        let only = || exactly(stanza, [kind]).map(|[field]| field);
        match kind {
            "repository" => self.repositories.push(Source::read(stanza)?),
            "index" => self.indexes.extend(line(only()?)?),
            "machine-sources" => self.incomplete = flag(only()?, false)?,
            "preferences" => self.preferences += &text(only()?)?,
            "gpu-facts" => self.facts.push(text(only()?)?),
            "keyring" => {
                let [name, packets] = exactly(stanza, ["Keyring", "Packets"])?;
                let packets = BASE64_STANDARD.decode(words(packets)?.concat());
                let packets = packets.map_err(|it| stanza.error(format_args!("Packets: {it}")))?;
                let name = line(name)?.ok_or_else(|| stanza.error("this keyring has no name"))?;
                if self.keyrings.insert(name, packets).is_some() {
                    return Err(stanza.error("another keyring has this name"));
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Writes all but the keyrings.
    pub fn write(&self, out: &mut Writer) -> fmt::Result {
        self.repositories.iter().try_for_each(|it| it.write(out))?;
        (self.indexes.iter()).try_for_each(|path| out.stanza("Index", path))?;
        if self.incomplete {
            out.stanza("Machine-Sources", "yes")?;
        }
        out.text("Preferences", &self.preferences)?;
        self.facts
            .iter()
            .try_for_each(|it| out.text("GPU-Facts", it))
    }

    pub fn write_keyrings(&self, out: &mut Writer) -> fmt::Result {
        /// This many bytes make a line of 76 characters in base64.
        const BYTES: usize = 57;
        self.keyrings.iter().try_for_each(|(name, packets)| {
            out.stanza("Keyring", name)?;
            out.lines(
                "Packets",
                packets.chunks(BYTES).map(|it| BASE64_STANDARD.encode(it)),
            )
        })
    }
}
