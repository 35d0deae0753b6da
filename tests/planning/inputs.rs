//! Where packages come from, and files as people save them.

use std::fs;
use std::path::Path;

use gpusolve_fixtures::{Scenario, synthetic};

use crate::{Run, root, run};

const INDEX: &str = "\
Package: app\nVersion: 1.0-1\nArchitecture: amd64\nDepends: lib (<= 2), tool | other\nSize: 5\nDescription: a\n b\n\n\
Package: lib\nVersion: 2\nArchitecture: amd64\nSize: 5\n\n\
Package: lib\nVersion: 3\nArchitecture: amd64\nSize: 5\n\n\
Package: tool\nVersion: 1\nArchitecture: all\nSize: 5\n";

fn plan_with(index: &[u8]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("Packages"), index).unwrap();
    run(
        folder.path(),
        "plan --arch amd64 --index Packages --format json app",
    )
}

#[test]
fn an_index_as_people_save_it_gives_the_clean_plan() {
    let clean = plan_with(INDEX.as_bytes());
    assert_eq!(clean.changes(), "app=1.0-1 lib=2 tool:all=1");
    let unreached = "\nPackage: stray\nVersion: not a version\nDepends: (((\nno field\n";
    let latin1 = INDEX
        .replace("Description: a", "Description: ?")
        .bytes()
        .map(|b| if b == b'?' { 0xe9 } else { b })
        .collect();
    let variants = [
        INDEX.replace('\n', "\r\n"),
        format!("\u{feff}{INDEX}"),
        INDEX.to_lowercase(),
        INDEX.replace("Package", "PACKAGE").replace(": ", ":\t"),
        INDEX.replace("(<= 2), tool | other", "(\t<=2 ) ,\n tool|\n\tother,"),
        INDEX.replace("<=", "<"),
        INDEX.replace("\n\n", "\n \t\n"),
        INDEX.replace('\n', " \n"),
        INDEX.trim_end().into(),
        format!("{INDEX}{unreached}"),
        INDEX.replace("\n\n", " ").replace('\n', " "),
    ];
    for variant in variants.map(String::into_bytes).into_iter().chain([latin1]) {
        assert_eq!(
            plan_with(&variant).stdout,
            clean.stdout,
            "{}",
            String::from_utf8_lossy(&variant)
        );
    }
    assert!(
        plan_with(INDEX.replace('\n', " ").as_bytes())
            .stderr
            .contains("flattened")
    );
}

#[test]
fn a_faulty_index_is_named_with_its_line_and_cause() {
    for (index, message) in [
        (
            "<html><body>502</body></html>".into(),
            "Packages, line 1: this is an HTML",
        ),
        (
            INDEX.replace("Version: 2", "Version: 2 beta"),
            "Packages, line 10: Version: bad version '2 beta'",
        ),
        (
            INDEX.replace("Version: 2", "Version: v2"),
            "Packages, line 10: Version: bad version 'v2'",
        ),
        (
            INDEX.replace("Version: 2\n", ""),
            "Packages, line 9: this stanza has no Version field",
        ),
        (
            INDEX.replace("5\n\nPackage: tool", "5\nPackage: tool"),
            "Packages, line 18: Package: a second such field",
        ),
        (
            INDEX.replace("(<= 2)", "(<= 2"),
            "Packages, line 4: Depends: bad relation 'lib (<= 2'",
        ),
        (
            INDEX.replace("Size: 5\nDesc", "Size: 5 kB\nDesc"),
            "Packages, line 5: Size: bad number '5 kB'",
        ),
        (
            INDEX[..INDEX.len() - 14].into(),
            "Packages, line 19: the file ends inside this stanza",
        ),
    ] {
        let run = plan_with(String::as_bytes(&index));
        assert_eq!((run.status, &run.stdout[..]), (2, ""));
        assert!(run.stderr.contains(message), "{}", run.stderr);
    }
}

fn changes(root: &Path, request: &str) -> String {
    run(root, &format!("plan --root . --format json {request}")).changes()
}

#[test]
fn apts_own_settings_count() {
    let root = root(
        "origin stable\napp 1; Recommends: doc\ndoc 1\nlinux-image-6.1.0-9-amd64 1\norigin testing\napp 2\n\
         installed linux-image-6.1.0-9-amd64=1 auto",
    );
    let write = |path: &str, text: &str| {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    };
    assert_eq!(changes(root.path(), "app"), "app=2");
    write(
        "etc/apt/apt.conf.d/10release",
        "APT::Default-Release \"stable\";",
    );
    assert_eq!(changes(root.path(), "app"), "app=1 doc=1");
    write(
        "etc/apt/apt.conf.d/10release",
        "APT { Install-Recommends \"0\"; };",
    );
    write(
        "etc/apt/sources.list",
        "# deb http://testing.example.com/ ./\n",
    );
    write(
        "etc/apt/sources.list.d/testing.list.save",
        "deb http://testing.example.com/ ./\n",
    );
    write(
        "etc/apt/sources.list.d/a.sources",
        "Types: deb\nURIs: http://stable.example.com\nSuites: ./\n",
    );
    assert_eq!(changes(root.path(), "app"), "app=1");

    assert_eq!(
        changes(root.path(), "linux-image-6.1.0-9-amd64-"),
        "linux-image-6.1.0-9-amd64-"
    );
    write("proc/sys/kernel/osrelease", "6.1.0-9-amd64\n");
    assert_eq!(
        changes(root.path(), "linux-image-6.1.0-9-amd64-"),
        "no plan"
    );
    assert!(
        run(root.path(), "plan --root typo app")
            .stderr
            .contains("typo/var/lib/dpkg/status")
    );
}

#[test]
fn the_cache_never_changes_an_answer() {
    let folder = tempfile::tempdir().unwrap();
    let index = Scenario::parse(&synthetic::chain(2000, "anchor"))
        .repositories
        .remove(0)
        .1;
    let plan = || {
        run(
            folder.path(),
            "plan --arch amd64 --index Packages --format json link1999",
        )
        .changes()
    };
    let cached = || {
        fs::read_dir(folder.path().join("cache/gpusolve/indexes"))
            .unwrap()
            .map(|entry| entry.unwrap().path())
    };
    fs::write(folder.path().join("Packages"), &index).unwrap();
    assert_eq!([plan(), plan()], ["anchor=1 link1999=1 link2000=1"; 2]);
    assert_eq!(cached().count(), 1);

    fs::write(
        folder.path().join("Packages"),
        index.replace("anchor", "rohcna"),
    )
    .unwrap();
    assert_eq!(plan(), "link1999=1 link2000=1 rohcna=1");
    cached().for_each(|file| fs::write(file, "damaged").unwrap());
    assert_eq!(plan(), "link1999=1 link2000=1 rohcna=1");
    assert!(cached().all(|file| file.metadata().unwrap().len() > 1000));
}

#[test]
fn a_roots_automatic_marks_do_not_apply_to_another_status() {
    let root = root("lib 1 2\napp 1; Depends: lib (= 2)\ninstalled lib=1 auto");
    fs::copy(
        root.path().join("var/lib/dpkg/status"),
        root.path().join("image"),
    )
    .unwrap();
    let is_automatic = |options| {
        let plan = run(
            root.path(),
            &format!("plan --root . {options} app --format json"),
        );
        plan.json()["install"][0]["automatic"] == true
    };
    assert_eq!(["", "--status image"].map(is_automatic), [true, false]);
}
