//! Large synthetic inputs give the right answers, on a test thread's small stack.

use gpusolve_fixtures::{synthetic, system};
use gpusolve_solver::{Claim, Facts, Outcome, Planner, Refusal, Request, Step, check};

fn plan(text: &str, wishes: &[&str]) -> Result<Vec<String>, Box<Refusal>> {
    let (system, facts) = (system(text), Facts::built_in());
    let request = Request::parse(wishes.iter().copied()).unwrap();
    match Planner::new(&system, &facts)
        .unwrap()
        .plan(&request)
        .unwrap()
    {
        Outcome::Plan(plan) => Ok(plan
            .install
            .iter()
            .map(|i| format!("{}={}", i.label, i.build.version))
            .collect()),
        Outcome::Refusal(refusal) => Err(refusal.into()),
    }
}

#[test]
fn a_chain_100_000_deep_is_planned_and_explained() {
    let install = plan(&synthetic::chain(100_000, "anchor"), &["link0"]).unwrap();
    assert_eq!(
        (install.len(), &install[0][..], &install[100_001][..]),
        (100_002, "anchor=1", "link0=1")
    );

    let refusal = plan(&synthetic::chain(100_000, "gone"), &["link0"]).unwrap_err();
    assert!(
        matches!(&refusal.steps[..], [Step::Chain(chain), Step::Statement(_)] if chain.len() == 100_001)
    );
    assert_eq!(refusal.causes, [Step::NothingMeets("gone".into(), None)]);
}

#[test]
fn each_link_of_a_broken_chain_has_the_cause_and_a_short_explanation() {
    let clash = "a 1; Depends: b \n b 1; Conflicts: a";
    for end in ["gone", "a"] {
        let checked = check(&system(&(synthetic::chain(5000, end) + clash)), &[]).unwrap();
        let links: Vec<_> = checked
            .broken
            .iter()
            .filter(|own| own.name.starts_with("link"))
            .collect();
        assert_eq!((links.len(), checked.broken.len()), (5001, 5002));
        for link in &links {
            assert_eq!(link.refusal.causes, links[0].refusal.causes);
            assert!(
                matches!(&link.refusal.steps[0], Step::Chain(chain) if chain.len() < 12)
                    || link.refusal.steps.len() == 1
            );
        }
        assert_eq!(
            links[0].refusal.causes == [Step::NothingMeets("gone".into(), None)],
            end == "gone"
        );
    }
}

#[test]
fn a_version_that_needs_another_of_its_own_package_has_a_cause() {
    let checked = check(&system("a 1; Provides: v \n a 2; Depends: v"), &[]).unwrap();
    assert_eq!(
        checked.broken[0].refusal.causes,
        [Step::OneVersion("a".into())]
    );
}

#[test]
fn a_small_pigeonhole_is_refuted_by_search() {
    let refusal = plan(&synthetic::pigeonhole(5), &["flock"]).unwrap_err();
    // Six needs, and a conflict for each pair of pigeons in each hole.
    assert_eq!(refusal.steps.len(), 6 + 5 * 15);
}

#[test]
fn the_synthetic_vendor_repository_has_its_shape_and_its_answers() {
    let text = synthetic::nvidia(1, 1);
    assert!(
        (7_500..9_000).contains(&text.lines().count()),
        "{} stanzas",
        text.lines().count()
    );
    assert_eq!(
        text.lines()
            .filter(|line| line.starts_with("tensorrt "))
            .count(),
        150
    );

    let install = plan(&text, &["cuda-toolkit-12-4", "tensorrt", "libnccl-dev"]).unwrap();
    let builds: Vec<_> = install
        .iter()
        .filter(|package| package.contains("+cuda"))
        .collect();
    assert_eq!(builds.len(), 16);
    assert!(
        builds
            .iter()
            .all(|build| build.contains(".44.") && build.ends_with("+cuda12.4")),
        "{builds:?}"
    );

    let refusal = plan(&text, &["cuda-drivers-535", "cuda-12-8"]).unwrap_err();
    assert_eq!(refusal.fixes.len(), 2);
    let refusal = plan(&(text + "pin libcudnn8; version *; -1"), &["libcudnn8-dev"]).unwrap_err();
    let [Step::Chain(chain), Step::Statement(pinned)] = &refusal.steps[..] else {
        panic!("{refusal:?}");
    };
    assert_eq!(chain, &["libcudnn8-dev", "libcudnn8"]);
    assert_eq!(pinned.subject.as_ref().unwrap().versions.len(), 150);
    assert_eq!(
        pinned.claim,
        Claim::Pin(-1, Some("preferences, line 1".into()))
    );
}

#[test]
fn check_finds_what_is_missing_in_a_synthetic_distribution() {
    let checked = check(&system(&synthetic::distribution(1, 10_000)), &[]).unwrap();
    let missing: Vec<_> = checked
        .broken
        .iter()
        .filter(|broken| broken.refusal.steps.len() == 1)
        .map(|b| &b.name)
        .collect();
    assert_eq!(
        (checked.count, missing),
        (10_000, vec![&"p4999".to_owned(), &"p9999".to_owned()])
    );
    assert!(
        checked
            .broken
            .iter()
            .all(|broken| broken.refusal.causes == [Step::NothingMeets("gone".into(), None)])
    );
}
