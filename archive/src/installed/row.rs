//! One line of the output of `dpkg -l`, `dpkg-query -W` or `apt list`.

use crate::error::excerpt;
use crate::{Version, is_name};

/// The remark on a package of which only configuration files are left, in each of apt's languages.
#[rustfmt::skip]
const REMOVED: [&str; 17] = [
    "residual-config", "Konfiguration-verbleibend", "artık-yapılandırma",
    "configuració-residual", "configuración-residual", "configuration restante",
    "configurazione residua", "kvarvarande-inställning", "megmaradt konfig",
    "overgebleven configuratie", "residual-konfig", "zbytkové-konfigurační-coubory",
    "υπολοιπόμενο-config", "остались файлы настроек", "ค่าตั้งตกค้าง", "設定が残存", "配置文件残留",
];

/// The architectures that are recognised in a row. An old `dpkg -l` has no such column, and has the
/// first word of the description in its place.
#[rustfmt::skip]
const ARCHITECTURES: [&str; 17] = [
    "all", "amd64", "arm64", "armel", "armhf", "i386", "loong64", "mips64el", "mipsel", "powerpc",
    "ppc64", "ppc64el", "riscv64", "s390x", "sparc64", "x32", "musl-linux-amd64",
];

/// A package that is on the system.
#[derive(PartialEq)]
pub(super) struct Row<'a> {
    pub(super) name: &'a str,
    pub(super) version: Version<'a>,
    pub(super) arch: Option<&'a str>,
    pub(super) hold: bool,
    /// The last word of dpkg's `Status`.
    pub(super) state: &'static str,
    pub(super) automatic: bool,
}

/// The package of a line, unless the line says that it is not installed.
pub(super) fn read(line: &str) -> Result<Option<Row<'_>>, String> {
    let words: Vec<_> = line.split_whitespace().collect();
    let starts_like_version = |word: &str| word.starts_with(|c: char| c.is_ascii_digit());
    let arch = |rest: &[&'_ str]| {
        rest.first()
            .and_then(|word| ARCHITECTURES.into_iter().find(|own| own == word))
    };
    match words[..] {
        // A row of `dpkg -l`. A package may have a name such as `rc` that reads as a status, but
        // then its third word is an architecture and not a version.
        [status, name, version, ref rest @ ..]
            if !ARCHITECTURES.contains(&version)
                && let Some(state) = state(status) =>
        {
            let row = |state| {
                Ok(Row {
                    hold: status.starts_with('h'),
                    state,
                    ..Row::new(name, version, arch(rest))?
                })
            };
            state.map(row).transpose()
        }
        [first, version, own_arch, ..]
            if let Some((name, suites)) = first.split_once('/')
                && is_name(name)
                && starts_like_version(version) =>
        {
            apt_row(line, name, suites, version, own_arch)
        }
        [name, version] if starts_like_version(version) => Row::new(name, version, None).map(Some),
        [name, version, _] if let Some(arch) = arch(&words[2..]) => {
            Row::new(name, version, Some(arch)).map(Some)
        }
        [word] if let Some((name, version)) = word.split_once('=') => {
            Row::new(name, version, None).map(Some)
        }
        // dpkg-query gives no version for a package that it only knows of.
        [name] if line.contains('\t') && name.split(':').all(is_name) => Ok(None),
        _ => Err(format!(
            "expected a line of 'dpkg -l', 'dpkg-query -W' or 'apt list --installed', found {}",
            excerpt(line.as_bytes())
        )),
    }
}

/// The state that the first column of `dpkg -l` gives, in the words of dpkg's `Status`. It is
/// `Some(None)` for a package that is not installed, and `None` if `word` is no such column.
fn state(word: &str) -> Option<Option<&'static str>> {
    match word.as_bytes() {
        [b'u' | b'i' | b'h' | b'r' | b'p', state, flag @ ..] => match (state, flag) {
            (b'n' | b'c', [] | [b'R']) => Some(None),
            (b'H', []) | (b'H' | b'U' | b'F' | b'W' | b't' | b'i', [b'R']) => {
                Some(Some("half-installed"))
            }
            (b'U' | b'F', []) => Some(Some("unpacked")),
            (b'W' | b't' | b'i', []) => Some(Some("installed")),
            _ => None,
        },
        _ => None,
    }
}

/// A row of `apt list`. apt translates the remark in brackets, so the suite `now`, which stands for
/// dpkg's status, is the surer sign that a version is installed.
fn apt_row<'a>(
    line: &'a str,
    name: &'a str,
    suites: &str,
    version: &'a str,
    arch: &'a str,
) -> Result<Option<Row<'a>>, String> {
    let remark = line
        .split_once('[')
        .map_or("", |(_, remark)| remark.trim_end().trim_end_matches(']'));
    let is_listed =
        suites.split(',').any(|suite| suite == "now") || remark.starts_with("installed");
    let version = match remark.rsplit_once(": ") {
        _ if REMOVED.contains(&remark) => return Ok(None),
        _ if is_listed => version,
        // The row is the candidate's, and the remark says what it would replace.
        Some((_, installed)) => installed,
        None => return Ok(None),
    };
    let automatic = remark.split(',').any(|word| word.starts_with("auto"));
    Ok(Some(Row {
        automatic,
        ..Row::new(name, version, Some(arch))?
    }))
}

impl<'a> Row<'a> {
    fn new(name: &'a str, version: &'a str, arch: Option<&'a str>) -> Result<Self, String> {
        let (name, qualifier) = name
            .split_once(':')
            .map_or((name, None), |(name, arch)| (name, Some(arch)));
        let arch = arch.or(qualifier);
        if let Some(bad) = [name].into_iter().chain(arch).find(|word| !is_name(word)) {
            return Err(format!("bad name {}", excerpt(bad.as_bytes())));
        }
        let version = Version::parse(version).map_err(|cause| cause.to_string())?;
        Ok(Self {
            name,
            version,
            arch,
            hold: false,
            state: "installed",
            automatic: false,
        })
    }
}
