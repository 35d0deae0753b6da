//! The shell commands with which a script downloads files, and has apt's helper check each digest.

use super::shell::{join, quote, quote_url};
use super::{Addition, Error};

/// Makes the empty folder `$debs`, to serve as apt's cache of packages. In its usual cache, apt would
/// accept any old file with the right name and size. It is in `/var/tmp`, since `/tmp` is often small.
pub(super) const SCRATCH: &str = r#"debs=$(mktemp -dp "${TMPDIR:-/var/tmp}") && trap 'rm -rf "$debs"' EXIT && chmod 755 "$debs""#;

/// The option that makes `$debs` apt's cache.
pub(super) const OWN_CACHE: &str = r#" -o Dir::Cache::archives="$debs""#;

/// Defines `get NAME REPOSITORY PATH DIGEST [private]`, which downloads a file into `$debs` or fails.
///
/// Base images have no CA certificates. There the server's certificate is not checked, since the
/// digest proves the file. No credentials go to an unchecked server: `auth.conf` is turned off, and
/// a URL that is `private` or has a login is checked anyway, and so fails. apt's
/// errors quote the URL, so the package's name takes the place of such a one.
pub(super) const DOWNLOADING: [&str; 4] = [
    SCRATCH,
    r#"{ chown _apt "$debs" 2>/dev/null || true; }"#,
    "tls= && { [ -e /etc/ssl/certs/ca-certificates.crt ] || tls='-o Acquire::https::Verify-Peer=false \
     -o Dir::Etc::netrc=/dev/null -o Dir::Etc::netrcparts=/dev/null'; }",
    concat!(
        "get() { from=${GPUSOLVE_FROM:-$2}; options=$tls; hide=; ",
        r#"case ${5:-}$from in private*|*@*) options=; hide="s|[a-z]*:/[^ ]*|$1|g";; esac; "#,
        r#"log=$(/usr/lib/apt/apt-helper -qq $options download-file "${from:?set GPUSOLVE_FROM}/$3" "#,
        r#""$debs/$1.deb" "$4" 2>&1) || { printf '%s\n' "$log" | sed "$hide" >&2; return 100; }; }"#,
    ),
];

/// The call that downloads one file.
pub(super) fn get(addition: &Addition) -> Result<String, Error> {
    let file = addition.file.as_ref();
    let file = file.ok_or_else(|| Error::NoFile(addition.label.clone()))?;
    let repository = file.repository.as_deref().unwrap_or_default();
    let repository = match std::path::absolute(repository) {
        Ok(folder) if repository.starts_with(['.', '/']) => format!("copy:{}", folder.display()),
        _ => repository.into(),
    };
    // apt percent-encodes a path, unless it has a per cent sign and so seems to be encoded already.
    let path = file.path.trim_start_matches("./");
    let path = match path.contains('%') {
        true => path
            .replace('%', "%25")
            .replace('+', "%2b")
            .replace(' ', "%20"),
        false => path.into(),
    };
    // apt takes a colon in a file's name for the start of an architecture.
    let name = addition.label.replace(':', "_");
    // A variable may be a token, wherever in the URL it stands.
    let private = if repository.contains("${") {
        " private"
    } else {
        ""
    };
    Ok(format!(
        "get {} {} {}{private}",
        quote(&name),
        quote_url(&repository),
        join([&path, &file.digest])
    ))
}
