//! gpgv's verdict, read from its status lines as apt reads them.

use std::io;
use std::path::Path;

use gpusolve_archive::apt::Config;

use super::verifier::{Judgement, command, complaint};

/// gpgv is not told which digests are weak. It would then ignore a revocation that was made with
/// one, and refuse the many keys whose self-signatures were.
pub(super) fn judge(folder: &Path, config: &Config) -> io::Result<Judgement> {
    let output = command("gpgv", folder)
        .args(["--homedir", ".", "--keyring", "./keys.gpg"])
        .args(["--status-fd", "1", "signature", "text"])
        .output()?;
    let judgement = read_status(&String::from_utf8_lossy(&output.stdout), config);
    Ok(judgement.unwrap_or_else(|| Err(complaint("gpgv", &output))))
}

/// gpgv's exit status will not do: it fails when one signer of several is unknown, and succeeds
/// for a key that has expired.
pub fn read_status(status: &str, config: &Config) -> Option<Judgement> {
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
