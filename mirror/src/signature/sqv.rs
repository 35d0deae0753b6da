//! sqv's verdict, under the policy that apt gives it.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use super::verifier::{Verdict, command, complaint};

/// The file in which an administrator sets the policy for apt alone.
const APT_POLICY: &str = "/etc/crypto-policies/back-ends/apt-sequoia.config";

/// Where apt looks for the policy, in order: variables of the environment, and files.
const POLICIES: [&str; 7] = [
    "APT_SEQUOIA_CRYPTO_POLICY",
    APT_POLICY,
    "/var/lib/crypto-config/profiles/current/apt-sequoia.config",
    "SEQUOIA_CRYPTO_POLICY",
    "/etc/crypto-policies/back-ends/sequoia.config",
    "/var/lib/crypto-config/profiles/current/sequoia.config",
    "/usr/share/apt/default-sequoia.config",
];

fn policy() -> Option<OsString> {
    POLICIES.iter().find_map(|place| match place.contains('/') {
        true => Path::new(place).exists().then(|| place.into()),
        false => std::env::var_os(place),
    })
}

pub(super) fn verify(folder: &Path) -> io::Result<Verdict> {
    // Releases before 1.3 take the signature only as an argument, a form that later ones deprecate.
    let help = command("sqv", folder).arg("--help").output()?.stdout;
    let option = Some("--signature-file").filter(|&it| String::from_utf8_lossy(&help).contains(it));
    let mut sqv = command("sqv", folder);
    // The path is made absolute, because sqv runs in another folder.
    let policy = policy().map(|path| std::path::absolute(&path).map_or(path, Into::into));
    sqv.envs(policy.map(|path| ("SEQUOIA_CRYPTO_POLICY", path)));
    sqv.args(["--keyring", "keys.gpg"]).args(option);
    let output = sqv.args(["signature", "text"]).output()?;
    let signers = String::from_utf8_lossy(&output.stdout);
    Ok(match signers.lines().next() {
        Some(signer) if output.status.success() => Ok(signer.into()),
        _ => Err(explained(complaint("sqv", &output))),
    })
}

/// Adds the cause and the remedies when sqv's policy refuses a key. sqv's own message makes such a
/// key sound damaged.
fn explained(complaint: String) -> String {
    if !complaint.contains("Signing key on") || !complaint.contains("Policy rejected") {
        return complaint;
    }
    let rule = match complaint.contains("SHA1 is not considered secure") {
        true => ": under [hash_algorithms], set sha1.second_preimage_resistance to a later date",
        false => "",
    };
    format!(
        "sqv's policy refuses the key, as it does for an apt that uses sqv ({complaint})\n\
         ask the vendor for a renewed key; or allow this one in {APT_POLICY}{rule}; or, if the \
         machines that will install use gpgv, set GPUSOLVE_VERIFIER=gpgv"
    )
}
