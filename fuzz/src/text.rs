//! Readers of indexes, manifests, pins, requests and facts.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use gpusolve_archive::apt::{Config, List, Origin, Preferences, Scenario, System};
use gpusolve_archive::manifest::Manifest;
use gpusolve_archive::{Index, Relation, Version};
use gpusolve_mirror::{BuildEnvironment, Selector};
use gpusolve_solver::{Assumption, DriverVersion, Facts, Planner, Series, Wish, check, request_of};

use crate::document;
use crate::planning::{SYSTEM, built_in, exercise, never_internal};

/// A `Packages` index: compressed, flattened or plain.
pub fn index(data: &[u8]) {
    let Some(Ok(index)) = document(data).map(Index::new) else {
        return;
    };
    let mut system = System::new("amd64", &["i386".into()]);
    system.add_list(List::new(index, Origin::default()));
    exercise(&system, built_in());
    if let Some(Ok(wish)) = system.names(|_| true).first().map(|name| name.parse()) {
        never_internal(check(&system, &[wish]));
    }
}

/// If `text` is a `T`, what that prints as is the same `T`. A lock relies on this.
fn reads_back<T: FromStr + Display + Debug + PartialEq>(text: &str) {
    if let Ok(value) = text.parse::<T>() {
        assert_eq!(value.to_string().parse().ok(), Some(value));
    }
}

/// Versions, relations and the values of a request, one to a line. Each reads back as itself, and the
/// order of versions is total.
pub fn relation(data: &[u8]) {
    let Ok(text) = str::from_utf8(data) else {
        return;
    };
    for line in text.lines() {
        if let Ok(relation) = Relation::parse(line) {
            assert_eq!(Relation::parse(&relation.to_string()), Ok(relation));
        }
        reads_back::<Wish>(line);
        reads_back::<Assumption>(line);
        reads_back::<Series>(line);
        reads_back::<DriverVersion>(line);
        let _ = line.parse::<Selector>();
    }
    let mut versions: Vec<_> = text.lines().take(12).flat_map(Version::parse).collect();
    versions.sort();
    for (at, low) in versions.iter().enumerate() {
        assert!(
            versions[at..]
                .iter()
                .all(|high| low <= high && low.cmp(high) == high.cmp(low).reverse())
        );
    }
}

/// Any manifest, and the build environment of a `.buildinfo`.
pub fn manifest(data: &[u8]) {
    let _ = document(data).map(Manifest::read);
    let _ = document(data).map(BuildEnvironment::read);
}

/// apt's preferences.
pub fn preferences(data: &[u8]) {
    let (mut system, mut preferences) = (gpusolve_fixtures::system(SYSTEM), Preferences::default());
    if document(data).is_some_and(|document| preferences.read(&document).is_ok()) {
        system.set_preferences(preferences);
        exercise(&system, built_in());
    }
}

/// dpkg's status, and apt's automatic marks.
pub fn status(data: &[u8]) {
    let mut system = gpusolve_fixtures::system(SYSTEM);
    let _ = document(data).map(|marks| system.set_marks(&marks));
    if let Some(Ok(index)) = document(data).map(Index::new)
        && system.set_status(index).is_ok()
    {
        exercise(&system, built_in());
    }
}

/// A request in apt's solver protocol.
pub fn edsp(data: &[u8]) {
    let config = Config::load("/nonexistent".as_ref(), None).unwrap();
    let Some(Ok(scenario)) = document(data).map(|document| Scenario::read(document, &config))
    else {
        return;
    };
    if let (Ok(request), Ok(mut planner)) = (
        request_of(&scenario),
        Planner::new(&scenario.system, built_in()),
    ) {
        never_internal(planner.plan(&request));
    }
}

/// A user's GPU facts.
pub fn facts(data: &[u8]) {
    let mut facts = Facts::default();
    if document(data).is_some_and(|document| facts.extend(&document).is_ok()) {
        exercise(&gpusolve_fixtures::system(SYSTEM), &facts);
    }
}
