//! Finds the rules that a change to one package can break.

use foldhash::{HashMap, HashSet};

use crate::rules::Rules;
use crate::universe::{BuildId, PackageId, Selection, Term};

/// Some rules, by the packages that they mention. A rule goes by its position among them.
///
/// Most rules say what one build needs, and only a state that has that build can break them. They are
/// filed under it too, so that a package with hundreds of versions is no slower to change.
#[derive(Default)]
pub(super) struct Mentions {
    /// By mentioned package, and by the build that the rule is about, if it is about just one.
    positions: HashMap<(PackageId, Option<BuildId>), Vec<usize>>,
    /// By mentioned package: the packages of those builds.
    subjects: HashMap<PackageId, HashSet<PackageId>>,
}

impl Mentions {
    pub(super) fn new(rules: &Rules, numbers: &[usize]) -> Self {
        let mut mentions = Self::default();
        let single = |term: &Term| {
            (term.span()).filter(|span| !term.positive && span.first() == span.last())
        };
        for (position, &number) in numbers.iter().enumerate() {
            let subject = rules.terms(number).iter().find_map(single);
            for (span, _) in rules.spans(number) {
                let key = (span.package, subject.map(|own| own.first()));
                let positions = mentions.positions.entry(key).or_default();
                positions.extend(Some(position).filter(|_| positions.last() != Some(&position)));
                let subjects = mentions.subjects.entry(span.package).or_default();
                subjects.extend(subject.map(|own| own.package));
            }
        }
        mentions
    }

    /// Every package that a rule mentions.
    pub(super) fn packages(&self) -> impl Iterator<Item = PackageId> {
        self.subjects.keys().copied()
    }

    /// The rules that mention `package`, and that `state` may break.
    pub(super) fn at_risk(
        &self,
        package: PackageId,
        state: &Selection,
    ) -> impl Iterator<Item = usize> + Clone {
        let subjects = self.subjects[&package].iter();
        let builds = subjects.filter_map(|&own| state.get(own)).map(Some);
        (builds.chain([None]))
            .filter_map(move |build| self.positions.get(&(package, build)))
            .flatten()
            .copied()
    }
}
