//! Whether two stanzas of one version describe the same build, by apt's rules.

use crate::{Build, RelationKind};

impl Build<'_> {
    /// Whether `other`, which has the same name and version, is the same build. A stanza of dpkg's
    /// status has neither a size nor a digest, so it may count as the same as two builds that
    /// differ from each other.
    pub fn is_same_build(&self, other: &Build) -> bool {
        self.has_fields_of(other) && self.has_digest_of(other)
    }

    /// Whether the fields that every release of apt compares are equal. Recommends, Provides and
    /// the digests are not among them.
    pub fn has_fields_of(&self, other: &Build) -> bool {
        let size = |build: &Build| {
            let size = str::from_utf8(build.file.size).ok()?.parse::<u64>().ok();
            size.filter(|&size| size > 0)
        };
        let [own, others] = [self.compared(), other.compared()];
        (self.multi_arch, self.arch == "all") == (other.multi_arch, other.arch == "all")
            && self.file.variant == other.file.variant
            && size(self).zip(size(other)).is_none_or(|(a, b)| a == b)
            && (own == others || normalised(own).eq(normalised(others)))
    }

    /// Whether the SHA-256 digests are equal, or one is unknown. apt compares them from 2.7.3 on.
    pub fn has_digest_of(&self, other: &Build) -> bool {
        let [own, others] = [self.file.sha256, other.file.sha256];
        own.is_empty() || others.is_empty() || own.eq_ignore_ascii_case(others)
    }

    fn compared(&self) -> [&[u8]; 6] {
        [
            self.file.installed_size,
            self.field(RelationKind::Depends),
            self.field(RelationKind::PreDepends),
            self.field(RelationKind::Conflicts),
            self.field(RelationKind::Breaks),
            self.field(RelationKind::Replaces),
        ]
    }
}

/// The bytes of `fields` without what dpkg changes when it writes its status: spacing, case, zero
/// epochs, and the `=` that it adds to obsolete operators.
fn normalised(fields: [&[u8]; 6]) -> impl Iterator<Item = u8> {
    fields.into_iter().flat_map(|mut rest| {
        std::iter::from_fn(move || {
            loop {
                match rest {
                    [] => return None,
                    [b'0', b':', tail @ ..] | [b'=' | b' ' | b'\t'..=b'\r', tail @ ..] => {
                        rest = tail
                    }
                    [byte, tail @ ..] => {
                        rest = tail;
                        return Some(byte.to_ascii_lowercase());
                    }
                }
            }
        })
    })
}
