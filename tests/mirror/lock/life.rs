//! A lock through later runs: edits, upgrades, its base and its architectures.

use super::{PLAN, publish};
use crate::Site;

const AGAIN: &str = "gpusolve plan --lock a.lock";

const APP: (&str, &str, &str) = ("app", "1", "Depends: lib (= 1), helper, ssl\n");
const FIRST: [(&str, &str, &str); 4] =
    [APP, ("lib", "1", ""), ("helper", "1", ""), ("ssl", "1", "")];
const LATER: [(&str, &str, &str); 6] = [
    ("app", "2", "Depends: lib (= 2), helper, ssl\n"),
    ("lib", "2", ""),
    ("helper", "2", ""),
    ("ssl", "2", "Depends: crypto\n"),
    ("crypto", "1", ""),
    ("shell", "2", ""),
];

fn status(packages: &[&str]) -> String {
    let stanza = |package: &&str| {
        let (name, version) = package.split_once('=').unwrap();
        format!(
            "Package: {name}\nStatus: install ok installed\nArchitecture: amd64\nVersion: {version}\n\n"
        )
    };
    packages.iter().map(stanza).collect()
}

/// A site with a lock for `app` on a base that has `ssl` and `shell`, and newer versions of all.
fn site() -> Site {
    let site = Site::new();
    publish(&site, &FIRST);
    site.write("base", status(&["ssl=1", "shell=1"]));
    site.run(&format!("{PLAN} --status base app && rm base"), 0);
    assert_eq!(site.locked(), "app=1 helper=1 lib=1 ssl=1");
    publish(&site, &[&FIRST[..], &LATER].concat());
    site
}

#[test]
fn one_package_moves_with_only_what_it_forces() {
    let site = site();
    site.run(
        &format!("{AGAIN} --upgrade-package lib && {AGAIN} --locked"),
        0,
    )
    .says("lib:amd64 2 replaces 1, because its upgrade was asked for")
    .says("app:amd64 2 replaces 1, because that version needs lib (= 1)");
    assert_eq!(site.locked(), "app=2 helper=1 lib=2 ssl=1");

    site.run(
        &format!("{AGAIN} --upgrade-package ssl && {AGAIN} --locked"),
        0,
    )
    .says("crypto:amd64 1 is new, because ssl 2 needs crypto");
    assert_eq!(site.locked(), "app=2 crypto=1 helper=1 lib=2 ssl=2");
    site.run(&format!("{AGAIN} --upgrade-package ssl"), 0)
        .says("no better version");
    site.run(&format!("{AGAIN} --upgrade-package other"), 2)
        .says("--add other");
}

#[test]
fn a_role_or_a_glob_upgrades_its_locked_packages_and_no_others() {
    let site = Site::new();
    let names = ["libnccl2", "nvidia-container-toolkit", "tool-a", "tool-b"];
    let [first, second] = ["1", "2"].map(|version| names.map(|name| (name, version, "")));
    publish(&site, &first);
    site.run(&format!("{PLAN} @nccl @container tool-a tool-b"), 0);
    publish(&site, &[first, second].concat());

    site.run(&format!("{AGAIN} --upgrade-package @container"), 0);
    assert_eq!(
        site.locked(),
        "libnccl2=1 nvidia-container-toolkit=2 tool-a=1 tool-b=1"
    );
    site.run(&format!("{AGAIN} --upgrade-package 'tool-*'"), 0);
    assert_eq!(
        site.locked(),
        "libnccl2=1 nvidia-container-toolkit=2 tool-a=2 tool-b=2"
    );
    site.run(&format!("{AGAIN} --upgrade-package @driver"), 2)
        .says("--add @driver");
    site.run(&format!("{AGAIN} --upgrade-package libnccl"), 2)
        .says("it has libnccl2");
}

#[test]
fn an_upgrade_moves_the_whole_lock_and_then_holds() {
    let site = site();
    site.run(&format!("{AGAIN} --upgrade && {AGAIN} --locked"), 0);
    assert_eq!(site.locked(), "app=2 crypto=1 helper=2 lib=2 ssl=2");

    site.write("base", status(&["ssl=1", "shell=1"]));
    site.run(&format!("rm a.lock; {PLAN} --status base --upgrade"), 0);
    publish(&site, &[&LATER[..], &[("shell", "3", "")]].concat());
    site.run(&format!("{AGAIN} --locked"), 0);
    assert_eq!(site.locked(), "crypto=1 shell=2 ssl=2");
}

#[test]
fn a_request_is_edited_and_never_lost_by_an_oversight() {
    let site = site();
    let before = site.text("a.lock");
    site.run(&format!("{AGAIN} --upgrade lib"), 2)
        .says("plan --lock a.lock --upgrade-package lib");
    site.run(&format!("{AGAIN} crypto"), 2)
        .says("a.lock --add crypto\n")
        .says("a.lock --drop app --add crypto");
    site.run(&format!("{AGAIN} --drop lib"), 2)
        .says("the request is for app");
    assert_eq!(site.text("a.lock"), before);

    site.run(&format!("{AGAIN} --add helper --add crypto --drop app"), 0)
        .says("app:amd64 1 goes, because it is no longer requested")
        .says("lib:amd64 1 goes, because nothing needs it");
    assert_eq!(site.locked(), "crypto=1 helper=1");
}

#[test]
fn a_version_that_the_archive_has_lost_stays_locked() {
    let site = site();
    publish(&site, &LATER);
    site.run(
        &format!("{AGAIN} --locked && {AGAIN} --add crypto && {AGAIN} --locked"),
        0,
    );
    assert_eq!(site.locked(), "app=1 crypto=1 helper=1 lib=1 ssl=1");
}

#[test]
fn the_locked_build_stays_when_another_source_offers_its_version() {
    let site = site();
    let rival = crate::vendor::stanza("helper", "1", "helper.deb", b"another build");
    site.write("rival/Packages", rival);
    site.run(&format!("{AGAIN} --index rival --index repo/Packages"), 0)
        .omits("helper:");
}

#[test]
fn installing_a_lock_does_not_make_its_packages_part_of_the_base() {
    let site = site();
    let done = ["ssl=1", "shell=1", "app=1", "lib=1", "helper=1"];
    let status = |packages: &[&str]| {
        status(packages).replace("Package: app\n", &format!("Package: app\n{}", APP.2))
    };
    site.write("now", status(&done));
    site.run(&format!("{AGAIN} --status now --locked"), 0)
        .says("Nothing to change");
    site.write("now", status(&[&done[..], &["editor=1"]].concat()));
    site.run(&format!("{AGAIN} --status now && {AGAIN} --locked"), 0)
        .says("the base for amd64 differs in editor");
    assert_eq!(site.locked(), "app=1 helper=1 lib=1 ssl=1");
}

#[test]
fn what_the_base_supplies_is_locked_at_a_version_that_can_be_had() {
    let site = Site::new();
    publish(&site, &[&FIRST[..3], &LATER[3..]].concat());
    site.write("base", status(&["ssl=1", "shell=1"]));
    site.run(&format!("{PLAN} --status base app && {AGAIN} --locked"), 0)
        .says("3 new.");
    assert_eq!(site.locked(), "app=1 crypto=1 helper=1 lib=1 ssl=2");
    assert_eq!(
        site.text("a.lock").matches("Install: if-missing").count(),
        2
    );
}

#[test]
fn each_architecture_has_its_own_solution_and_base() {
    let site = Site::new();
    let amd64 = site.package("app", "1", "Depends: ssl\n") + &site.package("ssl", "1", "");
    let arm64 = site.package("app", "2", "Depends: ssl\n") + &site.package("ssl", "2", "");
    site.write("repo/Packages", amd64 + &arm64.replace("amd64", "arm64"));
    site.write("base", status(&["ssl=1"]));
    let answer = site.json(&format!("{PLAN} --arch arm64 --status base app"), 0);
    let count = |arch: &str| {
        answer["architectures"][arch]["install"]
            .as_array()
            .unwrap()
            .len()
    };
    assert_eq!([count("amd64"), count("arm64")], [1, 2]);
    assert_eq!(site.locked(), "app=1 app=2 ssl=1 ssl=2");
    site.run(
        &format!("{AGAIN} --locked && {AGAIN} --status base --locked"),
        0,
    );
    site.run(&format!("{AGAIN} --arch arm64"), 2)
        .says("is for amd64 and arm64");
    site.run(&format!("{AGAIN} --format dockerfile"), 0)
        .says("case $(dpkg --print-architecture) in");
}

#[test]
fn roles_and_cards_are_locked_and_move_only_when_asked() {
    let site = Site::new();
    let first = [
        ("cuda-toolkit-12-4", "12.4.1-1", ""),
        ("libnccl2", "2.21.5-1+cuda12.4", ""),
    ];
    publish(&site, &first);
    site.run(&format!("{PLAN} --gpu V100 @toolkit @nccl"), 0);
    let later = [
        ("cuda-toolkit-12-8", "12.8.1-1", ""),
        ("libnccl2", "2.26.2-1+cuda12.8", ""),
        ("cuda-toolkit-13-0", "13.0.1-1", ""),
        ("libnccl2", "2.28.9-1+cuda13.0", ""),
    ];
    publish(&site, &[&first[..], &later].concat());
    site.run(
        &format!("{AGAIN} --locked && {AGAIN} --upgrade && {AGAIN} --locked"),
        0,
    );
    assert_eq!(
        site.locked(),
        "cuda-toolkit-12-8=12.8.1-1 libnccl2=2.26.2-1+cuda12.8"
    );
}
