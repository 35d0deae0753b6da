//! Lists that are missing, and files that only root may read.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;

use serde_json::json;

use crate::{PROGRAM, Root, Run, list};

const SYSTEM: &str = "origin one\napp 1\norigin two\napp 2\ninstalled app=1";

#[test]
fn missing_lists_are_named_and_an_upgrade_needs_at_least_one() {
    let root = Root::new(SYSTEM);
    let last_line = || {
        root.run("audit --root .")
            .stdout
            .lines()
            .last()
            .unwrap()
            .to_owned()
    };
    assert_eq!(
        last_line(),
        "Audited 1 installed package: nothing is wrong."
    );

    fs::remove_file(root.path(&list("two"))).unwrap();
    let plan = root.run("plan --root . --upgrade");
    assert!(
        plan.stdout
            .contains("apt has no list for two.example.com ./"),
        "{plan:?}"
    );
    let plan = root.run("plan --root . --upgrade --format json").json();
    assert_eq!(plan["missing_lists"], json!(["two.example.com ./"]));
    assert!(last_line().ends_with("Not checked: upgrades from the sources that have no list."));

    fs::remove_file(root.path(&list("one"))).unwrap();
    root.run("plan --root . --upgrade")
        .refuses("it is not known what can be upgraded; run 'apt update'");
    root.run("plan --status var/lib/dpkg/status --upgrade")
        .refuses("no source to upgrade from");
    assert!(
        last_line().ends_with("no finding. Not checked: the next upgrade (there is no index).")
    );
    let audit = root.run("audit --root . --format json");
    assert_eq!(
        (audit.status, &audit.json()["not_checked"][0]["kind"]),
        (Some(0), &json!("upgrade"))
    );
}

#[test]
fn every_command_names_a_missing_list_once() {
    const GAP: &str = "apt has no list for two.example.com ./";
    let root = Root::new(&format!(
        "origin one\napp 1; SHA256: {}\norigin two\nlib 1\ninstalled app=1",
        "0".repeat(64)
    ));
    fs::remove_file(root.path(&list("two"))).unwrap();
    let counts = |run: &Run| [&run.stdout, &run.stderr].map(|it| it.matches(GAP).count());
    for command in [
        "plan app",
        "plan app app-",
        "install app --dry-run",
        "why app",
        "matrix app app",
        "check",
        "audit",
        "mirror app --dry-run",
    ] {
        let text = root.run(&format!("{command} --root ."));
        assert_eq!(counts(&text), [1, 0], "{command}: {text:?}");
        let document = root
            .run(&format!("{command} --root . --format json"))
            .json();
        assert_eq!(
            document["missing_lists"],
            json!(["two.example.com ./"]),
            "{command}"
        );
        assert_eq!(document["unread_files"], json!([]), "{command}");
    }
    // These have no result that could name it.
    for command in ["plan app --format apt", "plan app --format dot", "plan lib"] {
        let run = root.run(&format!("{command} --root ."));
        assert_eq!(counts(&run), [0, 1], "{command}: {run:?}");
    }
}

#[test]
fn only_a_list_that_the_release_has_can_be_missing() {
    let root = Root::new(SYSTEM);
    root.write(
        "etc/apt/sources.list",
        "deb http://user:secret@example.com s main empty absent\n",
    );
    let prefix = "var/lib/apt/lists/example.com_dists_s";
    let sums = " 0 9 main/binary-amd64/Packages\n 0 9 main/binary-i386/Packages.xz\n \
                0 0 empty/binary-amd64/Packages\n 0 32 empty/binary-amd64/Packages.xz\n";
    root.write(&format!("{prefix}_Release"), format!("SHA256:\n{sums}"));
    root.write(
        &format!("{prefix}_main_binary-amd64_Packages"),
        root.read(&list("one")),
    );
    let audit = root.run("audit --root . --format json").json();
    assert_eq!(audit["missing_lists"], json!(["example.com s main i386"]));
}

/// Runs gpusolve as a user who may not read `closed`.
fn run_without(root: &Root, closed: &str, arguments: &str) -> Run {
    let mode = root.path(closed).metadata().unwrap().permissions();
    fs::set_permissions(root.path(closed), Permissions::from_mode(0o000)).unwrap();
    let mut command = root.command(PROGRAM);
    // Root may read anything, and another user may not reach the folder that the program is built in.
    if root.path("").metadata().unwrap().uid() == 0 {
        fs::set_permissions(root.path(""), Permissions::from_mode(0o755)).unwrap();
        let copy = root.path("gpusolve");
        if !copy.exists() && fs::hard_link(PROGRAM, &copy).is_err() {
            assert!(
                root.command("cp")
                    .args([PROGRAM, "gpusolve"])
                    .status()
                    .unwrap()
                    .success()
            );
        }
        command = root.command(copy);
        command.uid(65534).gid(65534);
    }
    let run = Run::of(command.args(arguments.split(' ')));
    fs::set_permissions(root.path(closed), mode).unwrap();
    run
}

#[test]
fn a_closed_file_stops_a_plan_only_where_it_holds_pins_or_a_source_with_lists() {
    let root = Root::new(SYSTEM);
    let plan = |closed| run_without(&root, closed, "plan --root . --format json --upgrade");
    for (file, content) in [
        (
            "etc/apt/auth.conf.d/a.conf",
            "machine example.com login a password b\n",
        ),
        (
            "etc/apt/apt.conf.d/90proxy",
            "Acquire::http::Proxy \"http://a:b@example.com\";\n",
        ),
        (
            "etc/apt/sources.list.d/a.list",
            "deb-src http://a:b@example.com s main\n",
        ),
        ("etc/apt/preferences.d/empty", ""),
    ] {
        root.write(file, content);
        assert_eq!(plan(file).changes(), "app=2", "{file}");
    }
    let audit = run_without(
        &root,
        "etc/apt/apt.conf.d/90proxy",
        "audit --root . --format json",
    );
    assert_eq!(
        audit.json()["unread_files"],
        json!(["./etc/apt/apt.conf.d/90proxy"])
    );

    root.write(
        "etc/apt/preferences.d/a",
        "Package: app\nPin: version 1\nPin-Priority: 600\n",
    );
    plan("etc/apt/preferences.d/a").refuses("preferences.d/a: Permission denied");
    plan("etc/apt/preferences.d").refuses("preferences.d: Permission denied");
    plan("etc/apt/sources.list")
        .refuses("sources.list: you may not read it, and it may be the source of");
}

#[test]
fn the_path_of_a_private_source_is_not_printed() {
    let (root, file) = (Root::new(SYSTEM), "etc/apt/sources.list.d/vendor.list");
    root.write(file, "deb https://example.com/hunter2/deb stable main\n");
    fs::set_permissions(root.path(file), Permissions::from_mode(0o600)).unwrap();
    let Run { stdout, stderr, .. } = root.run("plan --root . app");
    let all = stdout + &stderr;
    assert!(
        all.contains("example.com stable") && !all.contains("hunter2"),
        "{all}"
    );
}

#[test]
fn no_mend_is_offered_for_a_half_installed_package_that_no_list_has() {
    let root = Root::new("app 1");
    let status =
        "Package: z\nStatus: install reinstreq half-installed\nVersion: 1\nArchitecture: amd64\n";
    let run = root
        .write("var/lib/dpkg/status", status)
        .run("audit --root .");
    assert!(run.stdout.contains("cannot mend it"), "{}", run.stdout);
}
