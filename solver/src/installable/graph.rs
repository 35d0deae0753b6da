//! The relations of a scope in which every alternative is open, ready for many threads to read.

use std::ops::Range;

use foldhash::HashMap;
use gpusolve_archive::Result;
use rayon::prelude::*;

use crate::request::Request;
use crate::rules::{Exclusions, Rules, Scope};
use crate::universe::{BuildId, Need, PackageId, Strength, Universe};

/// One thread derives the conflicts of this many builds at a time.
const SHARE: usize = 8192;

pub(crate) struct Graph<'g, 'a> {
    pub(crate) universe: &'g Universe<'a>,
    /// The rules by which builds exclude others. The first term of each is the build's own.
    pub(super) exclusions: Rules<'a>,
    /// By build: the numbers of its rules.
    own: Vec<Range<u32>>,
    /// By build: a number for the suite that it comes from.
    suites: Vec<u32>,
}

impl<'g, 'a> Graph<'g, 'a> {
    pub(crate) fn new(universe: &'g Universe<'a>, scope: &Scope) -> Result<Self> {
        let derive = |builds: &[BuildId]| {
            let (mut rules, request) = (Rules::default(), Request::default());
            let mut exclusions = Exclusions::new(universe, scope);
            let mut ends = Vec::with_capacity(builds.len());
            for &build in builds {
                exclusions.derive(universe.only(build), &request, &mut rules)?;
                ends.push(rules.len() as u32);
            }
            Ok((rules, ends))
        };
        let shares: Vec<Result<_>> = scope.builds.par_chunks(SHARE).map(derive).collect();
        let (mut exclusions, mut own) = (Rules::default(), vec![0..0; universe.build_count()]);
        for (builds, share) in scope.builds.chunks(SHARE).zip(shares) {
            let ((rules, ends), first) = (share?, exclusions.len() as u32);
            let mut start = first;
            for (build, end) in builds.iter().zip(ends) {
                own[build.index()] = start..first + end;
                start = first + end;
            }
            exclusions.append(rules);
        }
        let (mut numbers, mut suites) = (HashMap::default(), Vec::new());
        let mut last = (None, 0);
        for build in universe.builds() {
            let list = universe.offer(build).list;
            if last.0 != list.map(std::ptr::from_ref) {
                let (suite, next) = (list.map(|list| &list.origin.suite), numbers.len() as u32);
                last = (
                    list.map(std::ptr::from_ref),
                    *numbers.entry(suite).or_insert(next),
                );
            }
            suites.push(last.1);
        }
        Ok(Self {
            suites,
            universe,
            exclusions,
            own,
        })
    }

    pub(crate) fn suite(&self, build: BuildId) -> u32 {
        self.suites[build.index()]
    }

    pub(crate) fn needs(&self, build: BuildId) -> &'g [Need<'a>] {
        self.universe.needs(build, Strength::Required)
    }

    /// The package that a rule of `exclusions` keeps out.
    pub(super) fn target(&self, number: usize) -> PackageId {
        let other = self.exclusions.terms(number)[1].span();
        other.expect("an exclusion speaks of builds").package
    }

    /// The numbers of the rules by which `build` excludes others.
    pub(super) fn exclusions_of(&self, build: BuildId) -> Range<usize> {
        let own = &self.own[build.index()];
        own.start as usize..own.end as usize
    }
}
