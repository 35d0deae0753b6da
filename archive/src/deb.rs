//! A `.deb` file, as an index of one package.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use crate::compression::decoded;
use crate::tarball::{Digesting, each_entry};
use crate::{Document, Error, Index, MAX_FIELD_SIZE, Result};

/// The fields that an index or dpkg adds to a package's own. They are dropped from a control file,
/// which could otherwise forge its file's digest.
const ADDED_FIELDS: [&str; 7] = [
    "Filename", "Size", "MD5sum", "SHA1", "SHA256", "SHA512", "Status",
];

/// The file's control fields, with its name, size and SHA-256 as a flat repository would give them.
pub(crate) fn index(path: &Path) -> Result<Index> {
    let mut file = Digesting::new(File::open(path).map_err(Error::at(path))?);
    let control = control(BufReader::with_capacity(256 << 10, &mut file)).map_err(|cause| {
        Error::new(
            path.display(),
            format_args!("it is cut off or no Debian package ({cause})"),
        )
    })?;
    let (sha256, size) = file.finish().map_err(Error::at(path))?;
    let control = Document::from_bytes(format!("{}: control", path.display()), control)?;
    let mut text = Vec::new();
    for field in control.only_stanza("a control file")?.fields() {
        let field = field?;
        if !ADDED_FIELDS.iter().any(|name| field.is(name)) {
            text.extend([field.name, b": ", field.value, b"\n"].concat());
        }
    }
    let name = path
        .file_name()
        .and_then(|name| name.to_str())
        .filter(|name| !name.contains(char::is_control));
    let name = name.ok_or_else(|| {
        Error::new(
            path.display(),
            "its name must be UTF-8, without control characters",
        )
    })?;
    text.extend(format!("Filename: ./{name}\nSize: {size}\nSHA256: {sha256}\n").bytes());
    Index::new(Document::from_bytes(control.name(), text)?)
}

/// The text of a package's `control` file. The whole archive is read, so that one that is cut off
/// is an error.
fn control(file: impl Read) -> io::Result<Vec<u8>> {
    let (mut archive, mut control, mut has_data) = (ar::Archive::new(file), None, false);
    while let Some(member) = archive.next_entry() {
        let member = member?;
        let (name, size) = (
            member.header().identifier().to_vec(),
            member.header().size(),
        );
        let mut member = member.take(size);
        if name.starts_with(b"control.tar") {
            each_entry(decoded(&mut member)?, |path, entry| {
                if path == "control" {
                    if entry.size() > MAX_FIELD_SIZE as u64 {
                        return Err(io::Error::other("its control file is too large"));
                    }
                    entry.read_to_end(control.insert(Vec::new()))?;
                }
                Ok(())
            })?;
        }
        has_data |= name.starts_with(b"data.tar");
        io::copy(&mut member, &mut io::sink())?;
        if member.limit() > 0 {
            return Err(io::Error::other("it ends within a member"));
        }
    }
    control
        .filter(|_| has_data)
        .ok_or_else(|| io::Error::other("it lacks its control file or its data"))
}
