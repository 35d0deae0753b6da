//! Keyrings, and the signatures that they vouch for.
//!
//! A cleartext signature is taken apart here and checked as a detached one. So the text that is
//! parsed afterwards is the very bytes that the verifier passed, with any release of either program.

pub(crate) mod armour;
pub(crate) mod gpgv;
mod sqv;
mod verifier;

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use gpusolve_archive::apt::Config;
use gpusolve_archive::{Cleartext, Document, Error, Result};

pub(crate) use armour::key_packets;
use verifier::Verdict;

/// The environment variable that chooses `sqv` or `gpgv`, in place of the one that apt uses.
const CHOICE: &str = "GPUSOLVE_VERIFIER";

/// Whose signature a document must bear.
#[derive(Clone, Debug, Default)]
pub enum Trust {
    /// That of a key in this machine's apt keyrings.
    #[default]
    Machine,
    /// That of a key in one of these files, binary or armoured.
    Keyrings(Vec<PathBuf>),
    /// No signature is needed, and none is checked.
    Anyone,
}

/// What is known of a document's signature.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Signature {
    /// It has none.
    None,
    /// It has one, which nobody asked to have checked.
    Unchecked,
    /// The key with this fingerprint made it.
    Good(String),
}

/// Why a document is not to be read.
#[derive(Debug, thiserror::Error)]
pub enum SignatureError {
    /// It lacks a good signature.
    #[error(transparent)]
    Rejected(Error),
    /// The check could not be made.
    #[error(transparent)]
    Unknown(#[from] Error),
}

impl From<SignatureError> for Error {
    fn from(error: SignatureError) -> Self {
        let (SignatureError::Rejected(error) | SignatureError::Unknown(error)) = error;
        error
    }
}

impl Trust {
    /// Trust in `keyrings`, or in the machine's if there are none.
    pub fn of(keyrings: &[PathBuf]) -> Self {
        match keyrings {
            [] => Self::Machine,
            files => Self::Keyrings(files.into()),
        }
    }

    /// The part of `document` that is signed, by a signature inside it or else by `detached`.
    pub fn open(
        &self,
        document: Document,
        detached: Option<&Document>,
    ) -> Result<(Document, Signature), SignatureError> {
        use SignatureError::Rejected;
        let name = document.name();
        if let Some(inline) = Cleartext::read(&document).map_err(Rejected)? {
            let packets = armour::inline_packets(&document, &inline).map_err(Rejected)?;
            let signature = self.check(name, &inline.signed_bytes(), || Ok(packets))?;
            return Ok((inline.signed_document()?, signature));
        }
        let signature = match (detached, self) {
            (Some(it), _) => self.check(name, document.bytes(), || armour::detached_packets(it))?,
            (None, Self::Anyone) => Signature::None,
            (None, _) => return Err(Rejected(Error::new(name, "it is not signed"))),
        };
        Ok((document, signature))
    }

    fn check(
        &self,
        name: &str,
        text: &[u8],
        signature: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Signature, SignatureError> {
        if let Self::Anyone = self {
            return Ok(Signature::Unchecked);
        }
        let config = Config::of_machine()?;
        let keys = |path: &PathBuf| key_packets(&Document::open(path)?);
        let keys: Vec<_> = match self {
            Self::Keyrings(files) => files.iter().map(keys).collect::<Result<_>>()?,
            // Like apt, go on without a keyring that is empty, unreadable or in another format.
            _ => config.keyrings()?.iter().flat_map(keys).collect(),
        };
        let reject = |cause: &str| {
            let cause = format_args!("its signature is not accepted: {cause}");
            SignatureError::Rejected(Error::new(name, cause))
        };
        // A verifier may hash a lone CR as if it were a line break, while our parser does not end a
        // line there. So someone could join two signed lines without breaking the signature.
        if text.windows(2).any(|it| it[0] == b'\r' && it[1] != b'\n') {
            return Err(reject("the text has a carriage return inside a line"));
        }
        let signature = signature().map_err(SignatureError::Rejected)?;
        let verdict = verify(&keys.concat(), text, &signature, &config)
            .map_err(|cause| Error::new(name, format_args!("cannot check its signature: {cause}")));
        verdict?
            .map(Signature::Good)
            .map_err(|cause| reject(&cause))
    }
}

/// Has the program that this machine's apt uses check a detached signature.
fn verify(keys: &[u8], text: &[u8], signature: &[u8], config: &Config) -> io::Result<Verdict> {
    let folder = tempfile::tempdir()?;
    for (name, bytes) in [("keys.gpg", keys), ("text", text), ("signature", signature)] {
        std::fs::write(folder.path().join(name), bytes)?;
    }
    let sqv = || sqv::verify(folder.path());
    let gpgv = || gpgv::verify(folder.path(), config);
    let programs: &[&dyn Fn() -> _] = match std::env::var(CHOICE).as_deref() {
        Ok("sqv") => &[&sqv],
        Ok("gpgv") => &[&gpgv],
        Ok("") | Err(_) if Path::new("/usr/lib/apt/methods/sqv").exists() => &[&sqv, &gpgv],
        Ok("") | Err(_) => &[&gpgv, &sqv],
        Ok(_) => return Err(io::Error::other(format!("{CHOICE} must be sqv or gpgv"))),
    };
    let absent =
        |result: &io::Result<_>| matches!(result, Err(e) if e.kind() == ErrorKind::NotFound);
    let mut results = programs.iter().map(|program| program());
    (results.find(|result| !absent(result)))
        .unwrap_or_else(|| Err(io::Error::other("install sqv or gpgv")))
}
