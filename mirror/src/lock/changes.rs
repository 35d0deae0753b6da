//! How one lock differs from an earlier one.

use super::{Lock, LockedPackage};

impl Lock {
    fn find(&self, like: &LockedPackage) -> Option<&LockedPackage> {
        Some(&self.packages[self.position(like).ok()?])
    }

    /// One line for each difference from `old`. There is none only if the two are equal.
    pub fn changes_from(&self, old: &Self) -> Vec<String> {
        let list = |lines: &[String]| match lines {
            [] => "nothing".into(),
            lines => lines.join(", "),
        };
        let header = (old.header().into_iter().zip(self.header()))
            .filter(|(old, new)| old != new)
            .map(|((name, old), (_, new))| {
                format!("{name}: {} in place of {}", list(new), list(old))
            });
        let label = |it: &LockedPackage| format!("{}:{} {}", it.name, it.arch, it.version);
        let dropped = (old.packages.iter())
            .filter(|package| self.find(package).is_none())
            .map(|package| format!("{} goes", label(package)));
        let changed = self.packages.iter().filter_map(|new| {
            let change = match old.find(new) {
                None => "is new".into(),
                Some(old) if old == new => return None,
                Some(old) if old.version != new.version => format!("replaces {}", old.version),
                Some(old) if old.file().checksum != new.file().checksum => {
                    "has another digest".into()
                }
                Some(old) if old.repository != new.repository => "has another repository".into(),
                Some(_) => "has another path, size or relations".into(),
            };
            Some(format!("{} {change}", label(new)))
        });
        header.chain(changed).chain(dropped).collect()
    }

    /// The packages that one repository offers in the version that `old` has, but as another file.
    pub fn republished(&self, old: &Self) -> Vec<&LockedPackage> {
        let swapped = |new: &&LockedPackage| {
            old.find(new).is_some_and(|old| {
                (&old.version, &old.repository) == (&new.version, &new.repository)
                    && old.file().contradicts(new.file())
            })
        };
        self.packages.iter().filter(swapped).collect()
    }
}
