//! Each output format, and that text from an index stays text in it.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use gpusolve_fixtures::{has_tool, synthetic};
use serde_json::json;

use crate::{gpusolve, items, root, run, text};

const SYSTEM: &str = "
    app 1:2.0~rc1; Depends: lib (>= 2); Conflicts: old; Recommends: doc
    lib 1 2; SHA256: ABCDEF0123456789ABCDEF0123456789ABCDEF0123456789ABCDEF0123456789
    doc:all 1
    old 1
    needy 1; Depends: gone
    installed lib=1 auto
    installed old=1";

#[test]
fn json_has_the_documented_fields_with_dependencies_first() {
    let document = run(
        root(SYSTEM).path(),
        "plan --root . --format json --no-recommends app",
    )
    .json();
    assert_eq!(
        document["install"][0],
        json!({"name": "lib", "version": "2", "arch": "amd64", "from": "1", "filename": "./lib_2_amd64.deb",
               "size": 1000, "sha256": "abcdef0123456789".repeat(4), "installed_size": 4096,
               "automatic": true, "reason": null})
    );
    assert_eq!(document["install"][1]["from"], json!(null));
    assert_eq!(document["remove"][0]["name"], "old");
    assert_eq!(document["warnings"], json!([]));
}

#[test]
fn commands_and_graphs() {
    let root = root(SYSTEM);
    let outputs = [
        "apt app",
        "dockerfile app",
        "dot app",
        "dot app old",
        "dot needy",
        "apt needy --assume gone",
        "dockerfile needy",
    ];
    let outputs = outputs.map(|arguments| {
        let run = run(root.path(), &format!("plan --root . --format {arguments}"));
        format!(
            "$ --format {arguments}\n{}{}[exit {}]\n",
            run.stdout, run.stderr, run.status
        )
    });
    insta::assert_snapshot!(outputs.join("\n"));
}

#[test]
fn hostile_text_stays_text() {
    let root = root(
        "app 1; Depends: lib\nlib 1\nevil 1; Depends: $(touch\u{1b}[2Jpwned)\nworse 1;touch${IFS}pwned",
    );
    let pins = "pins \"a\\\" $(touch pwned) \u{1b}[2J&lt;";
    fs::write(
        root.path().join(pins),
        "Package: lib\nPin: version *\nPin-Priority: -1\n",
    )
    .unwrap();
    let pins = shlex::try_quote(pins).unwrap();
    for request in [
        "evil".into(),
        "worse".into(),
        format!("app --preferences {pins}"),
    ] {
        for format in ["text", "json", "apt", "dockerfile", "dot"] {
            let run = run(
                root.path(),
                &format!("plan --root . --format {format} {request}"),
            );
            assert_ne!(run.status, 0);
            assert!(
                !format!("{}{}", run.stdout, run.stderr).contains('\u{1b}'),
                "{format} {request}"
            );
            if matches!(format, "apt" | "dockerfile") {
                assert!(!run.stdout.contains("touch"), "{}", run.stdout);
            }
        }
    }
    let graph = run(
        root.path(),
        &format!("plan --root . --format dot app --preferences {pins}"),
    )
    .stdout;
    if has_tool("dot") {
        let mut dot = Command::new("dot")
            .arg("-Tsvg")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        dot.stdin
            .take()
            .unwrap()
            .write_all(graph.as_bytes())
            .unwrap();
        let drawn = String::from_utf8(dot.wait_with_output().unwrap().stdout).unwrap();
        assert!(
            drawn.contains("&quot;a\\&quot;") && drawn.contains("&amp;lt;</text>")
                || drawn.contains("&amp;lt;,"),
            "{drawn}"
        );
    }
}

#[test]
fn check_groups_by_cause_and_leaves_the_background_alone() {
    let root = root(
        "origin vendor\nfine 1; Depends: libc\ntop 1 2; Depends: mid\nmid 1; Depends: gone\nrude 1; Conflicts: shell\n\
         origin distribution\nlibc 1\nshell 1; Essential: yes\nrotten 1; Depends: gone",
    );
    let lists = "var/lib/apt/lists";
    let sources =
        format!("--arch amd64 --index {lists}/vendor.example.com_._Packages --background {lists}");
    let report = run(root.path(), &format!("check {sources}"));
    assert_eq!(report.status, 1);
    insta::assert_snapshot!(report.stdout);

    let broken = |arguments: &str| {
        let document = run(root.path(), &format!("check --format json {arguments}")).json();
        (
            document["checked"].as_u64().unwrap(),
            crate::sorted(items(&document["broken"]).map(|b| text(&b["name"]))),
        )
    };
    assert_eq!(broken("--root ."), (8, "mid rotten rude top top".into()));
    assert_eq!(broken("--root . top=2 fine"), (2, "top".into()));
    assert_eq!(run(root.path(), "check --root . fine").status, 0);
    assert_eq!(
        run(root.path(), &format!("check --arch arm64 --index {lists}")).status,
        2
    );
}

#[test]
fn audits_preferences_prevent_what_it_found_and_a_bare_status_is_enough() {
    let root = root(
        "cuda-cudart-12-8 12.8.90-1\nlibnccl2 2.25.1-1+cuda12.8 2.26.2-1+cuda12.8 2.31.2-1+cuda13.3\n\
         installed cuda-cudart-12-8=12.8.90-1\ninstalled libnccl2=2.25.1-1+cuda12.8",
    );
    let document = run(root.path(), "audit --root . --format json").json();
    assert_eq!(
        document["findings"][0]["description"],
        json!(["apt upgrade would move libnccl2 from CUDA 12.8 to 13.3"])
    );
    fs::write(
        root.path().join("etc/apt/preferences"),
        text(&document["findings"][0]["preferences"]),
    )
    .unwrap();
    assert_eq!(run(root.path(), "audit --root .").status, 0);
    let upgrade = run(
        root.path(),
        "plan --root . --upgrade --no-gpu-inference --format json",
    );
    assert_eq!(upgrade.changes(), "libnccl2=2.26.2-1+cuda12.8");

    let status = root.path().join("var/lib/dpkg/status");
    fs::write(
        &status,
        fs::read_to_string(&status)
            .unwrap()
            .replace("2.25.1-1+cuda12.8", "2.31.2-1+cuda13.3"),
    )
    .unwrap();
    let bare = run(
        root.path(),
        "audit --status var/lib/dpkg/status --arch amd64 --format json",
    );
    assert_eq!(bare.status, 1);
    assert!(text(&bare.json()["findings"][0]["command"]).ends_with("--mend"));
}

#[test]
fn a_hard_index_ends_at_the_timeout() {
    let run = run(
        root(&synthetic::pigeonhole(24)).path(),
        "plan --root . --timeout 0.3 flock",
    );
    assert_eq!((run.status, &run.stdout[..]), (2, ""));
    assert!(
        run.stderr.contains("timed out after 0.3 s"),
        "{}",
        run.stderr
    );
}

#[test]
fn what_is_known_at_the_timeout_is_given() {
    // The limit has passed before the search begins, so the machine's speed plays no part.
    let root = root(
        &(synthetic::pigeonhole(12) + "app 1\napp 2; Depends: flock\nlost 1; Depends: gone\n"),
    );
    let unproven = run(
        root.path(),
        "plan --root . --timeout 1e-9 --format json app",
    );
    let plan: serde_json::Value = serde_json::from_str(&unproven.stdout).unwrap();
    assert_eq!(
        (unproven.status, &plan["install"][0]["version"]),
        (2, &"1".into())
    );
    assert!(
        plan["warnings"].to_string().contains("not proven best"),
        "{plan}"
    );

    let install = run(root.path(), "install --root . --timeout 1e-9 --dry-run app");
    assert!(
        install.status == 2 && install.stderr.contains("not proven best"),
        "{}",
        install.stderr
    );

    let refusal = run(root.path(), "plan --root . --timeout 1e-9 lost flock");
    assert_eq!(refusal.status, 1);
    for words in ["lost cannot be installed", "gone", "Time ran out"] {
        assert!(refusal.stdout.contains(words), "{}", refusal.stdout);
    }
}

#[test]
fn a_closed_pipe_is_quiet() {
    let root = root(&synthetic::chain(5000, "anchor"));
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpusolve"));
    command
        .args(["plan", "--no-cache", "link0", "--root"])
        .arg(root.path());
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!(
        (output.status.code(), &output.stderr[..]),
        (Some(0), &b""[..])
    );
}

#[test]
fn each_answer_of_why_has_the_same_fields_and_its_fixes_work() {
    let root = root("app 1; Depends: lib\nlib 1\nspare 1\nrival 1; Conflicts: lib");
    for (package, in_plan, possible) in [
        ("lib", true, true),
        ("spare", false, true),
        ("rival", false, false),
    ] {
        let answer = run(
            root.path(),
            &format!("why --root . --format json {package} app"),
        )
        .json();
        assert_eq!(
            (&answer["in_plan"], &answer["possible"]),
            (&in_plan.into(), &possible.into())
        );
        assert_eq!(items(&answer["fixes"]).next().is_none(), in_plan);
        for fix in items(&answer["fixes"]) {
            let arguments = items(&fix["args"]).map(text);
            gpusolve(root.path())
                .arg("plan")
                .args(arguments)
                .assert()
                .success();
        }
    }
}

#[test]
fn a_lock_that_is_not_there_is_named_and_one_that_stands_says_so() {
    let root = root(&format!("app 1; SHA256: {}", "0".repeat(64)));
    let absent = run(root.path(), "plan --root . --lock absent.lock");
    assert_eq!(absent.status, 2);
    assert!(absent.stderr.contains("absent.lock: there is no such lock"));
    assert_eq!(
        run(root.path(), "plan --root . --lock a.lock app").status,
        0
    );
    let again = run(root.path(), "plan --root . --lock a.lock --locked");
    assert_eq!(
        (again.status, &again.stderr[..]),
        (0, "gpusolve: a.lock is up to date\n")
    );
}

#[test]
fn an_audit_prints_the_pins_of_all_its_findings_as_one_file() {
    let root = root(
        "libnccl2 2.25.1-1+cuda12.8 2.31.2-1+cuda13.3\nlibcuda1 535.261.03-1 550.163.01-2\n\
         installed libnccl2=2.25.1-1+cuda12.8\ninstalled libcuda1=535.261.03-1",
    );
    let report = run(root.path(), "audit --root .").stdout;
    assert!(report.ends_with("2 findings.\n"), "{report}");
    let (_, pins) = report.split_once("00-gpu.pref:\n").unwrap();
    let (pins, _) = pins.split_once("Audited").unwrap();
    fs::write(root.path().join("etc/apt/preferences"), pins).unwrap();
    assert_eq!(run(root.path(), "audit --root .").status, 0, "{report}");
}
