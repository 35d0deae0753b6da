//! Signs a release with `gpg`.

use std::io::{self, Write};
use std::process::{Command, Stdio};

use gpusolve_archive::{Error, Result};

/// `text` in a cleartext signature by `key`, which is whatever `gpg --local-user` takes.
pub(crate) fn clearsign(key: &str, text: &[u8]) -> Result<Vec<u8>> {
    let run = || {
        // Given an empty name, gpg would sign with its default key.
        if key.trim().is_empty() {
            return Err(io::Error::other("the key's name is empty"));
        }
        let mut gpg = Command::new("gpg")
            .args(["--batch", "--digest-algo", "SHA512", "--clearsign"])
            .arg(format!("--local-user={key}"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(|cause| io::Error::other(format!("cannot run gpg: {cause}")))?;
        // A release fits in the pipe's buffer, so this cannot block. If it fails because gpg has
        // ended, gpg's own message is the better error.
        let sent = gpg.stdin.take().expect("it is piped").write_all(text);
        let output = gpg.wait_with_output()?;
        match output.status.success() {
            true => sent.map(|()| output.stdout),
            false => Err(io::Error::other(
                String::from_utf8_lossy(&output.stderr).trim(),
            )),
        }
    };
    run().map_err(|cause| Error::new(format_args!("cannot sign with '{key}'"), cause))
}
