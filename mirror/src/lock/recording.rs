//! Records the sources that a run names, with their public keys and without their credentials.

use std::path::{Path, PathBuf};

use gpusolve_archive::apt::{self, Base, Config, Inputs, SourceOptions, System};
use gpusolve_archive::{Document, Error, Result};

use super::fields::{normal_text, undotted};
use super::places::{path_from, repository_in};
use super::sources::{Source, Sources};
use crate::Repository;
use crate::signature::key_packets;

/// What a run says about the system to plan for. Each part that it names takes the place of the
/// lock's own.
pub struct Named<'a> {
    /// The root, indexes, status and pins.
    pub inputs: Inputs,
    /// The native architectures.
    pub arches: &'a [String],
    /// More sources.
    pub repositories: &'a [Repository],
    /// The keyrings for the `repositories` that name none. If this is empty too, they use this
    /// machine's.
    pub keyrings: &'a [PathBuf],
    /// Files that extend the facts about GPU stacks.
    pub facts: &'a [PathBuf],
}

impl Named<'_> {
    pub(super) fn has_root(&self) -> bool {
        matches!(self.inputs.base, Base::Root(_))
    }

    pub(super) fn has_sources(&self) -> bool {
        self.has_root() || !self.inputs.indexes.is_empty() || !self.repositories.is_empty()
    }

    pub(super) fn has_base(&self) -> bool {
        self.has_root() || self.inputs.status.is_some()
    }

    pub(super) fn has_pins(&self) -> bool {
        let inputs = &self.inputs;
        self.has_root() || !inputs.preferences.is_empty() || inputs.target_release.is_some()
    }

    /// The text of each of `facts`.
    pub(super) fn fact_texts(&self) -> Result<Vec<String>> {
        let text = |path: &PathBuf| {
            Ok(normal_text(&String::from_utf8_lossy(
                Document::open(path)?.bytes(),
            )))
        };
        let mut texts = self.facts.iter().map(text).collect::<Result<Vec<_>>>()?;
        texts.retain(|text| !text.is_empty());
        Ok(texts)
    }

    /// The repositories and indexes to record in the lock at `lock`: first the repositories that
    /// the run names, and then those of `system`'s apt. The number says how many are of the first
    /// kind.
    pub(super) fn sources(&self, lock: &Path, system: &System) -> Result<(Sources, usize)> {
        let mut recorder = Recorder {
            lock,
            system,
            sources: Sources::default(),
        };
        for repository in self.repositories {
            recorder.named(repository, self.keyrings)?;
        }
        let named = recorder.sources.repositories.len();
        if !system.sources.is_empty() {
            let config = match &self.inputs.base {
                Base::Root(root) => Config::load(root, None)?,
                _ => Config::of_machine()?,
            };
            (system.sources.iter()).try_for_each(|source| recorder.apt_source(source, &config))?;
        }
        let mut sources = recorder.sources;
        // An index that came through a pipe cannot be read again, and is not recorded.
        let lasting = self
            .inputs
            .indexes
            .iter()
            .filter(|it| it.is_file() || it.is_dir());
        sources
            .indexes
            .extend(lasting.filter_map(|it| path_from(lock, it)));
        Ok((sources, named))
    }
}

struct Recorder<'a> {
    lock: &'a Path,
    system: &'a System,
    sources: Sources,
}

impl Recorder<'_> {
    /// Records a repository from the command line.
    fn named(&mut self, repository: &Repository, keyrings: &[PathBuf]) -> Result<()> {
        let line = &repository.line;
        let mut source = Source::new(&line.uri, &line.suite, &line.components);
        source.signed_by = match (&repository.keyrings()[..], keyrings) {
            _ if repository.is_trusted() => Vec::new(),
            ([], []) => self.usual_keyrings(&Config::of_machine()?)?,
            ([], files) | (files, _) => self.keyrings(files)?,
        };
        self.add(source, &line.options);
        Ok(())
    }

    /// Records one of apt's sources. If its URL is secret or its keys are unknown, the sources are
    /// marked as incomplete instead.
    fn apt_source(&mut self, source: &apt::Source, config: &Config) -> Result<()> {
        let options = &source.options;
        // A path is looked for under the root first. A root that holds only apt's state has its
        // keys and local repositories outside.
        let local = |path: &Path| {
            Some(config.under_root(path))
                .filter(|it| it.exists())
                .unwrap_or(path.into())
        };
        let keys = options.items("signed-by", &[]);
        let signed_by = match options.get("signed-by") {
            _ if source.repository().is_none() => None,
            _ if options.flag("trusted") == Some(true) => Some(Vec::new()),
            None => Some(self.usual_keyrings(config)?),
            Some(key) if key.contains("-----BEGIN") => {
                let document = Document::from_bytes("Signed-By", undotted(key.lines()))?;
                Some(vec![self.keyring("inline", &document)?])
            }
            Some(_) if keys.iter().all(|key| key.starts_with('/')) => {
                let files = keys.iter().map(|key| local(key.as_ref()));
                self.keyrings(&Vec::from_iter(files)).ok()
            }
            // `Signed-By` has a fingerprint, which picks one of apt's keys. Recording all of those
            // would trust too many.
            Some(_) => None,
        };
        let Some((repository, signed_by)) = source.repository().zip(signed_by) else {
            self.sources.incomplete = true;
            return Ok(());
        };
        let inside = repository.split_once(":///").map(|(scheme, path)| {
            format!("{scheme}:{}", local(&Path::new("/").join(path)).display())
        });
        let source = Source {
            signed_by,
            ..Source::new(
                &inside.unwrap_or(repository),
                &source.suite,
                &source.components,
            )
        };
        self.add(source, options);
        Ok(())
    }

    fn add(&mut self, source: Source, options: &SourceOptions) {
        let Some(repository) = repository_in(self.lock, &source.repository) else {
            self.sources.incomplete = true;
            return;
        };
        let is_limited = options.names().any(|name| name.starts_with("arch"));
        let usual = if is_limited {
            self.system.architectures()
        } else {
            &[]
        };
        let source = Source {
            repository,
            architectures: options.items("arch", usual),
            include: options.items("include", &[]),
            exclude: options.items("exclude", &[]),
            trusted: options.flag("trusted").unwrap_or(false),
            check_valid_until: options.flag("check-valid-until").unwrap_or(true),
            check_date: options.flag("check-date").unwrap_or(true),
            ..source
        };
        if !self.sources.repositories.contains(&source) {
            self.sources.repositories.push(source);
        }
    }

    /// Records the keyrings that apt trusts for a source without `Signed-By`. Like apt, this goes
    /// on without one that is empty, unreadable or in another format.
    fn usual_keyrings(&mut self, config: &Config) -> Result<Vec<String>> {
        let files = config.keyrings()?;
        Ok(files
            .chunks(1)
            .flat_map(|file| self.keyrings(file))
            .flatten()
            .collect())
    }

    fn keyrings(&mut self, files: &[PathBuf]) -> Result<Vec<String>> {
        let keyring = |file: &PathBuf| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            let name = name.replace(|c: char| !c.is_ascii_graphic(), "_");
            self.keyring(&name, &Document::open(file)?)
        };
        files.iter().map(keyring).collect()
    }

    /// Records a keyring under `name` or a variant of that, and returns what it is called.
    fn keyring(&mut self, name: &str, document: &Document) -> Result<String> {
        let packets = key_packets(document)?;
        // These are the first bytes of a secret key's packet, in OpenPGP's old and new formats.
        if let [0x94..=0x97 | 0xc5, ..] = packets[..] {
            let cause = "this is a secret key, which a lock must not hold; export the public one";
            return Err(Error::new(document.name(), cause));
        }
        let keyrings = &mut self.sources.keyrings;
        let mut names = [name.into()]
            .into_iter()
            .chain((2..).map(|it| format!("{name}-{it}")));
        let is_free = |name: &String| keyrings.get(name).is_none_or(|other| *other == packets);
        let name = names.find(is_free).expect("the names do not end");
        keyrings.insert(name.clone(), packets);
        Ok(name)
    }
}
