//! apt's configuration files, as `apt.conf(5)` describes them.

mod syntax;

use std::path::{Path, PathBuf};

use super::files::{is_denied, parts};
use crate::field::truth;
use crate::{Document, Result};
use syntax::Statement;

/// How deep `#include` may nest, which also ends a file that includes itself.
const MAX_DEPTH: usize = 10;

/// apt's options, and where they put its files.
pub struct Config {
    root: PathBuf,
    /// Lower-case names and their values, in the order in which they were first set. The name of a
    /// list's item ends in `::`.
    values: Vec<(String, String)>,
    /// The files that this user may not read. apt goes on without them too.
    pub unread: Vec<PathBuf>,
}

impl Config {
    /// Reads the configuration under `root`, after the file `first` if there is one.
    pub fn load(root: &Path, first: Option<&Path>) -> Result<Self> {
        let mut config = Self {
            root: root.into(),
            values: Vec::new(),
            unread: Vec::new(),
        };
        if let Some(first) = first {
            // Unlike the other files, this one must be readable: it can move all of apt's folders,
            // so going on without it would read another system than the user means.
            config.read(&Document::open(first)?, 0)?;
        }
        for key in ["Dir::Etc::parts", "Dir::Etc::main"] {
            config.include(&config.path(key), 0)?;
        }
        Ok(config)
    }

    /// This machine's configuration, which starts with the file that `APT_CONFIG` names.
    pub fn of_machine() -> Result<Self> {
        let first = std::env::var_os("APT_CONFIG").filter(|path| !path.is_empty());
        Self::load(Path::new("/"), first.as_deref().map(Path::new))
    }

    /// Whether it is the configuration of the system that this process runs in.
    pub(super) fn is_of_machine(&self) -> bool {
        self.root == Path::new("/")
    }

    /// An option's value as `apt-get` sees it, unless it is unset or empty.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.value(key).filter(|value| !value.is_empty())
    }

    fn value(&self, key: &str) -> Option<&str> {
        let find =
            |key: &str| (self.values.iter()).find(|(name, _)| name.eq_ignore_ascii_case(key));
        let (_, value) = find(&format!("Binary::apt-get::{key}")).or_else(|| find(key))?;
        Some(value)
    }

    /// An option's value, if it is one of apt's words for yes and no.
    pub fn flag(&self, key: &str) -> Option<bool> {
        truth(self.get(key)?)
    }

    /// A list's items, named or not. A plain value, split at commas, overrides them.
    pub fn list(&self, key: &str) -> Vec<&str> {
        if let Some(value) = self.get(key) {
            return value.split(',').map(str::trim).collect();
        }
        let scope = format!("{}::", key.to_lowercase());
        let is_item = |name: &str| {
            let name = name.strip_prefix("binary::apt-get::").unwrap_or(name);
            name.strip_prefix(&scope)
                .is_some_and(|rest| !rest.contains("::"))
        };
        let items = self.values.iter().filter(|(name, _)| is_item(name));
        items.map(|(_, value)| value.as_str()).collect()
    }

    /// The file or folder that an option under `Dir` names. As in apt, a relative `Dir::Etc::main`
    /// starts from `Dir::Etc`, and that from `Dir`.
    pub fn path(&self, key: &str) -> PathBuf {
        let ends = key.match_indices("::").map(|(at, _)| at).chain([key.len()]);
        let levels = ends.map(|end| self.get(&key[..end]).unwrap_or(default_path(&key[..end])));
        self.under_root(&levels.collect::<PathBuf>())
    }

    /// dpkg's status file. Unless an option names it, it is in the folder `dpkg` beside apt's own
    /// state folder.
    pub fn status_file(&self) -> PathBuf {
        let state = self.path("Dir::State");
        match self.get("Dir::State::status") {
            Some(_) => self.path("Dir::State::status"),
            None if state.ends_with("apt") => state.with_file_name("dpkg/status"),
            None => self.path("Dir").join("var/lib/dpkg/status"),
        }
    }

    /// The files that apt takes credentials from, in its order. This user may be unable to read
    /// them. If their folder cannot be listed, the folder itself is returned, so that a message can
    /// name it.
    pub fn auth_files(&self) -> Vec<PathBuf> {
        let files = self.files("Dir::Etc::netrc", "Dir::Etc::netrcparts", &["", "conf"]);
        files.unwrap_or_else(|_| vec![self.path("Dir::Etc::netrcparts")])
    }

    /// The file that the option `main` names, and those in the folder that the option `folder`
    /// names. If this user may not read that folder, it is returned in place of its files.
    pub(super) fn files(
        &self,
        main: &str,
        folder: &str,
        extensions: &[&str],
    ) -> Result<Vec<PathBuf>> {
        // An option that is set to nothing turns its file or folder off.
        let path = |key| (self.value(key) != Some("")).then(|| self.path(key));
        let main = path(main).filter(|path| path.is_file() || is_denied(path));
        let parts = match path(folder) {
            Some(folder) if is_denied(&folder) => vec![folder],
            Some(folder) => parts(&folder, extensions)?,
            None => Vec::new(),
        };
        Ok(main.into_iter().chain(parts).collect())
    }

    /// The keyrings that apt trusts for a source without `Signed-By`.
    pub fn keyrings(&self) -> Result<Vec<PathBuf>> {
        let mut files = parts(&self.path("Dir::Etc::trustedparts"), &["gpg", "asc"])?;
        files.extend(Some(self.path("Dir::Etc::trusted")).filter(|path| path.is_file()));
        Ok(files)
    }

    /// Where a path of the configured system is for this process, which may be outside its root.
    pub fn under_root(&self, path: &Path) -> PathBuf {
        path.strip_prefix("/")
            .map_or(path.into(), |path| self.root.join(path))
    }

    /// Reads a file, or each file of a folder. `depth` counts the `#include` lines that led here.
    fn include(&mut self, path: &Path, depth: usize) -> Result<()> {
        if is_denied(path) {
            self.unread.push(path.into());
            return Ok(());
        }
        if path.is_dir() {
            let files = parts(path, &["", "conf"])?;
            return files.iter().try_for_each(|file| self.include(file, depth));
        }
        // A file that an `#include` names must exist. Those that apt looks for by itself may be
        // absent.
        match path.is_file() || depth > 0 {
            true => self.read(&Document::open(path)?, depth),
            false => Ok(()),
        }
    }

    fn read(&mut self, document: &Document, depth: usize) -> Result<()> {
        for (line, statement) in syntax::statements(document)? {
            match statement {
                Statement::Include(_) if depth >= MAX_DEPTH => {
                    return Err(document.error_at(line, "#include nests too deeply"));
                }
                Statement::Include(path) => {
                    self.include(&self.under_root(Path::new(&path)), depth + 1)?;
                }
                Statement::Clear(key) => {
                    let tree = format!("{}::", key.to_lowercase());
                    (self.values).retain(|(name, _)| !format!("{name}::").starts_with(&tree));
                }
                Statement::Set(key, value) => {
                    let key = key.to_lowercase();
                    let mut named = self.values.iter_mut().filter(|_| !key.ends_with("::"));
                    match named.find(|(name, _)| *name == key) {
                        Some((_, old)) => *old = value,
                        None => self.values.push((key, value)),
                    }
                }
            }
        }
        Ok(())
    }
}

/// apt's built-in value for an option under `Dir`.
fn default_path(key: &str) -> &'static str {
    match key {
        "Dir" => "/",
        "Dir::Etc" => "etc/apt",
        "Dir::Etc::machine-id" => "../machine-id",
        "Dir::Etc::main" => "apt.conf",
        "Dir::Etc::netrc" => "auth.conf",
        "Dir::Etc::netrcparts" => "auth.conf.d",
        "Dir::Etc::parts" => "apt.conf.d",
        "Dir::Etc::preferences" => "preferences",
        "Dir::Etc::preferencesparts" => "preferences.d",
        "Dir::Etc::sourcelist" => "sources.list",
        "Dir::Etc::sourceparts" => "sources.list.d",
        "Dir::Etc::trusted" => "trusted.gpg",
        "Dir::Etc::trustedparts" => "trusted.gpg.d",
        "Dir::State" => "var/lib/apt",
        "Dir::State::extended_states" => "extended_states",
        "Dir::State::lists" => "lists",
        _ => "",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config(text: &str) -> Result<Config> {
        let mut config = Config::load(Path::new("/nonexistent"), None)?;
        config.read(&Document::from_bytes("apt.conf", text)?, 0)?;
        Ok(config)
    }

    #[test]
    fn scopes_lists_comments_and_clearing() {
        let config = config(
            "APT::Install-Recommends \"1\"; // a\n# b\n/* c;\n */ apt { install-recommends false; \
             Architectures { \"amd64\"; \"i386\" }; };\r\nAPT::Architectures:: \"arm64\";\n\
             Hook \"a // b; {c}\"/* d */;\nOld::Value \"x\";\n#clear Old;\nDir::State::lists \"other\";\n\
             Dir::Etc \"/conf\";",
        )
        .unwrap();
        assert_eq!(config.flag("APT::Install-Recommends"), Some(false));
        assert_eq!(
            config.list("APT::Architectures"),
            ["amd64", "i386", "arm64"]
        );
        assert_eq!(config.get("hook"), Some("a // b; {c}"));
        assert_eq!(config.get("Old::Value"), None);
        assert_eq!(
            config.path("Dir::State::lists"),
            Path::new("/nonexistent/var/lib/apt/other")
        );
        assert_eq!(
            config.path("Dir::Etc::sourcelist"),
            Path::new("/nonexistent/conf/sources.list")
        );
    }

    #[test]
    fn faults_name_their_line() {
        for text in [
            "A \"1\";\nB \"2\"\nC \"3\";",
            "A \"1\";\nB \"2;\n",
            "A \"1\";\nB \"2\"",
            "\n{",
        ] {
            let error = config(text).err().unwrap();
            assert_eq!(error.line, Some(2), "{error}");
        }
    }
}
