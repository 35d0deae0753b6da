//! gpgv's verdict, read from its status lines as apt reads them.

use std::io;
use std::path::Path;

use gpusolve_archive::apt::Config;

use super::verifier::{Verdict, command, complaint};

/// Runs gpgv on the files in `folder`. Weak digests are refused afterwards, and not with its
/// `--weak-digest` option. With that, it would ignore a revocation made with such a digest, and
/// refuse the many keys that are self-signed with one.
pub(super) fn verify(folder: &Path, config: &Config) -> io::Result<Verdict> {
    let output = command("gpgv", folder)
        .args(["--homedir", ".", "--keyring", "./keys.gpg"])
        .args(["--status-fd", "1", "signature", "text"])
        .output()?;
    let verdict = read_status(&String::from_utf8_lossy(&output.stdout), config);
    Ok(verdict.unwrap_or_else(|| Err(complaint("gpgv", &output))))
}

/// The verdict in gpgv's status lines, if they have one. Its exit status cannot be used: that is a
/// failure when one signer of several is unknown, and a success for a key that has expired.
pub fn read_status(status: &str, config: &Config) -> Option<Verdict> {
    let (mut good, mut signer, mut objections) = (false, None, Vec::new());
    for line in status.lines().filter_map(|it| it.strip_prefix("[GNUPG:] ")) {
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["BADSIG", key, ..] => {
                return Some(Err(format!("the text is not what key {key} signed")));
            }
            ["NEWSIG", ..] => good = false,
            ["GOODSIG", ..] => good = true,
            ["VALIDSIG", key, _, _, _, _, _, _, digest, _, primary, ..] if good => {
                match untrusted(digest, config) {
                    Some(name) => objections.push(format!(
                        "key {key} signed it with {name}, which apt does not trust"
                    )),
                    None => signer = signer.or(Some(primary)),
                }
            }
            ["NO_PUBKEY", key] => objections.push(format!("key {key} is not in the keyring")),
            ["EXPKEYSIG", key, ..] => objections.push(format!("key {key} has expired")),
            ["REVKEYSIG", key, ..] => objections.push(format!("key {key} is revoked")),
            ["EXPSIG", key, ..] => objections.push(format!("key {key}'s signature has expired")),
            _ => {}
        }
    }
    match signer {
        Some(signer) => Some(Ok(signer.into())),
        None => (!objections.is_empty()).then(|| Err(objections.join("; "))),
    }
}

/// The name of the digest with this number (RFC 9580, section 9.5), if apt does not trust it.
fn untrusted(number: &str, config: &Config) -> Option<&'static str> {
    let (name, strong) = match number {
        "1" => ("MD5", false),
        "2" => ("SHA1", false),
        "3" => ("RIPE-MD/160", false),
        "8" => ("SHA256", true),
        "9" => ("SHA384", true),
        "10" => ("SHA512", true),
        "11" => ("SHA224", true),
        _ => return Some("an unknown digest"),
    };
    let is = |state: &str| config.flag(&format!("APT::Hashes::{name}::{state}")) == Some(true);
    (is("Untrusted") || !strong && !is("Weak")).then_some(name)
}
