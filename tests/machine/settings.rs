//! Pins and configuration, as laxly as apt takes them.

use std::os::unix::fs::PermissionsExt;

use crate::{PROGRAM, Root, Run};

const PREFERENCES: &str = "etc/apt/preferences";

#[test]
fn pins_are_read_as_laxly_as_apt_reads_them() {
    let root = Root::new("a 1 2\nb 1 2");
    let record = |name| format!("Package: {name}\nPin: version 1\nPin-Priority: 600\n");
    let (a, b) = (record("a"), record("b"));
    for (text, expected, notice) in [
        (format!("{a}\n{b}"), "a=1 b=1", ""),
        (
            format!("{a}{b}"),
            "a=2 b=1",
            "line 4: as in apt, this Package field replaces",
        ),
        (format!("{a} \n{b}"), "a=2 b=1", "is an empty line missing?"),
        (format!("{a}# comment\n{b}"), "a=2 b=1", "line 5"),
        (a.replace("600", "+600; high"), "a=1 b=2", ""),
        (
            a.replace("600", "600.5\nPin-Priority: 1"),
            "a=2 b=2",
            "line 4",
        ),
        (a.replace(": a", ": a\n# comment\n b"), "a=1 b=1", ""),
        (
            a.replace(": a", ": /(/ b"),
            "a=2 b=1",
            "bad regular expression",
        ),
        (
            a.replace("Pin:", "stray\nPin:"),
            "a=2 b=2",
            "line 2: expected 'Field: value'",
        ),
        (
            format!("Explanation: x\nExplanation: y\n{a}"),
            "a=1 b=2",
            "",
        ),
    ] {
        root.write(PREFERENCES, &text).both_give("a b", expected);
        let said = root.run("plan --root . a").stderr;
        assert!(
            said.contains(notice) && said.is_empty() == notice.is_empty(),
            "{text}{said}"
        );
    }
    for (priority, cause) in [
        ("high", "expected a number"),
        ("never", "'never' is only"),
        ("0", "a priority cannot be 0"),
    ] {
        root.write(PREFERENCES, a.replace("600", priority))
            .apt_gives("a", "no plan");
        root.run("plan --root . a")
            .refuses(&format!("line 3: Pin-Priority: {cause}"));
    }
}

#[test]
fn a_pin_may_go_by_the_source_version_where_apt_knows_that() {
    let root = Root::new(
        "lib 5; Source: kit (1.2)\nlib 6; Source: kit (2.0)\npin src:kit; source-version 1.*; 600",
    );
    assert_eq!(root.plan("lib"), "lib=5");
    root.follows_this_apt("lib");
    assert_eq!(root.install_apt("2.6.1").plan("lib"), "lib=6");
}

#[test]
fn configuration_is_read_as_laxly_as_apt_reads_it() {
    let root = Root::new("app 1; Recommends: doc\ndoc 1");
    for before in [
        "Dpkg::Post-Invoke { \"a\" \"b\" \"c\"; };",
        "Hook \"one\"\n  \"two\";",
        "A [a b];\n}; }",
        "A \"1\"; /* a\n b */ B \"#\"; # c",
    ] {
        root.write(
            "etc/apt/apt.conf.d/10lax",
            format!("{before}\nAPT::Install-Recommends %66alse;\n"),
        );
        root.both_give("app", "app=1");
    }
}

#[test]
fn a_target_release_comes_before_the_default_one() {
    let root = Root::new(
        "origin stable\napp 1; Recommends: doc\ndoc 1\norigin backports\napp 2; Recommends: doc",
    );
    root.both_give("app", "app=1 doc=1");
    root.write(
        "etc/apt/apt.conf.d/10release",
        "APT::Default-Release \"stable\";",
    );
    root.both_give("-t backports --no-install-recommends app", "app=2");
    root.run("plan --root . -t typo app")
        .refuses("no source has the release 'typo'");
}

#[test]
fn quiet_leaves_out_remarks_but_neither_results_nor_errors() {
    let root = Root::new("app 1\npin app; nonsense; 1");
    let [loud, quiet] = ["", "-qq"].map(|option| root.run(&format!("plan --root . {option} app")));
    assert!(loud.stderr.contains("skipped"));
    assert_eq!((quiet.stdout, &quiet.stderr[..]), (loud.stdout, ""));
    root.run("--quiet plan --root . typo")
        .refuses("unknown package");
}

#[test]
fn a_chroot_takes_every_phased_update() {
    // For this source, version and machine, apt draws 64 before release 3.3 and 63 from then on.
    let root =
        Root::new("app 1\napp 2; Source: a (1); Phased-Update-Percentage: 63\ninstalled app=1");
    let upgrade = |exit: u8| {
        root.write("ischroot", format!("#!/bin/sh\nexit {exit}\n"));
        std::fs::set_permissions(root.path("ischroot"), PermissionsExt::from_mode(0o755)).unwrap();
        let folder = root.path("").display().to_string();
        let config = format!(
            "APT::Machine-ID 0; Dir \"{folder}\"; Dir::Bin::ischroot \"{folder}/ischroot\";"
        );
        root.write("etc/apt/apt.conf", &config);
        let mut command = root.command(PROGRAM);
        command.env("APT_CONFIG", "etc/apt/apt.conf");
        let changes = Run::of(command.args(["plan", "--upgrade", "--format", "json"])).changes();
        root.apt_gives("--upgrade", &changes);
        changes
    };
    assert_eq!([upgrade(1), upgrade(0)], ["", "app=2"]);
}

#[test]
fn a_regular_expression_pins_what_it_does_in_apt() {
    let root = Root::new("foo12 1 2");
    for (pattern, expected) in [
        (r"/^foo[0-9]+$/", "foo12=1"),
        (r"/^foo\w+$/", "foo12=1"),
        (r"/^foo\d+$/", "foo12=2"),
        (r"/^foo[[:digit:]]+$/", "foo12=2"),
        (r"/^foo[[:digit:]]+$/:amd64", "foo12=1"),
    ] {
        root.write(
            PREFERENCES,
            format!("Package: {pattern}\nPin: version 1\nPin-Priority: 900\n"),
        );
        root.both_give("foo12", expected);
    }
}

#[test]
fn an_empty_option_turns_its_file_or_folder_off() {
    for (file, option) in [
        (PREFERENCES, "preferences"),
        ("etc/apt/preferences.d/a", "preferencesparts"),
    ] {
        let root = Root::new("a 1 2");
        root.write(file, "Package: a\nPin: version 1\nPin-Priority: 900\n");
        root.both_give("a", "a=1");
        root.write(
            "etc/apt/apt.conf.d/50off",
            format!("Dir::Etc::{option} \"\";"),
        );
        root.both_give("a", "a=2");
    }
}

#[test]
fn an_apt_without_phasing_takes_every_update() {
    for (apt, expected) in [("2.0.10", "app=2"), ("2.4.5", "")] {
        let root =
            Root::new("app 1\napp 2; Source: a (1); Phased-Update-Percentage: 1\ninstalled app=1");
        root.write("etc/machine-id", "0\n").install_apt(apt);
        assert_eq!(root.plan("--upgrade"), expected);
    }
}
