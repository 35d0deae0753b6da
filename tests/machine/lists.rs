//! `audit` on pasted lists, and on fleets.

use std::fs::File;

use serde_json::{Value, json};

use crate::{PROGRAM, Root, Run, STATUS, items, text};

/// A driver whose library is out of step with its module.
const QUERY: &str = "libnvidia-compute-550:amd64\t550.120-1\nlibnvidia-compute-550:i386\t550.120-1\n\
                     nvidia-dkms-550\t550.90.07-1\nnvidia-prime\t\n";
const TABLE: &str = "\
Desired=Unknown/Install/Remove/Purge/Hold
| Status=Not/Inst/Conf-files/Unpacked/halF-conf/Half-inst/trig-aWait/Trig-pend
|/ Err?=(none)/Reinst-required (Status,Err: uppercase=bad)
||/ Name                        Version      Architecture Description
+++-===========================-============-============-=================================
rc  libnvidia-compute-535:amd64 535.54.03-1  amd64        NVIDIA libcompute package
ii  libnvidia-compute-550:amd64 550.120-1    amd64        NVIDIA libcompute package
ii  libnvidia-compute-550:i386  550.120-1    i386         NVIDIA libcompute package
hi  nvidia-dkms-550             550.90.07-1  amd64        NVIDIA DKMS package
un  nvidia-prime                <none>       <none>       (no description available)
";
const APT: &str = "
WARNING: apt does not have a stable CLI interface. Use with caution in scripts.

Listing... Done
libnvidia-compute-535/now 535.54.03-1 amd64 [residual-config]
nvidia-dkms-525/noble,now 525.60.11-1 amd64 [Konfiguration-verbleibend]
libnvidia-compute-550/noble,now 550.120-1 amd64 [installed,automatic]
libnvidia-compute-550/now 550.120-1 i386 [installed,upgradable to: 550.127-1]
nvidia-dkms-550/noble 550.120-1 amd64 [upgradable from: 550.90.07-1]
nvidia-prime/noble 0.8.17 all
";

fn audit(list: &str) -> Run {
    Root::new("")
        .write("list", list)
        .run("audit --status list --format json")
}

fn kinds(value: &Value) -> Vec<&str> {
    items(value).map(|item| text(&item["kind"])).collect()
}

#[test]
fn every_form_of_a_list_gives_the_same_findings() {
    let clean = audit(QUERY);
    let document = clean.json();
    assert_eq!((clean.status, &document["installed"]), (Some(1), &json!(3)));
    assert_eq!(kinds(&document["findings"]), ["mismatch"]);
    assert_eq!(
        kinds(&document["not_checked"]),
        ["relations", "upgrade", "unlisted"]
    );
    let grepped: String = TABLE.split_inclusive('\n').skip(5).collect();
    for list in [
        TABLE.into(),
        APT.into(),
        TABLE.replace(
            "Desired=Unknown/Install/Remove",
            "Gewünscht=Unbekannt/Installieren/R=Entfernen",
        ),
        APT.replace("Listing... Done", "En train de lister… Fait")
            .replace("installed,automatic", "installé, automatique"),
        format!(
            "user@node1:~$ dpkg -l | grep nvidia\n{}user@node1:~$\n",
            grepped.replace("nvidia", "\x1b[01;31m\x1b[Knvidia\x1b[m\x1b[K")
        ),
        format!(
            "```\n$ dpkg -l\n{}```",
            grepped
                .replace("amd64        NVIDIA", "NVIDIA")
                .replace("\n", "\n    ")
                .trim_end_matches(' ')
        ),
        format!("\u{feff}{}", QUERY.replace('\n', "\r\n")),
        QUERY.replace("nvidia-prime\t\n", "").replace('\t', "="),
        [QUERY, TABLE].concat(),
    ] {
        assert_eq!(
            audit(&list).json()["findings"][0]["description"],
            document["findings"][0]["description"],
            "{list}"
        );
        assert_eq!(audit(&list).json()["installed"], 3, "{list}");
    }
    let whole = audit(&format!("dpkg\t1.22.6\n{QUERY}")).json();
    assert_eq!(kinds(&whole["not_checked"]), ["relations", "upgrade"]);
    assert_eq!(
        kinds(&audit("iU  app 1.0 amd64\n").json()["findings"]),
        ["broken"]
    );
}

#[test]
fn a_list_that_cannot_be_trusted_is_refused_with_its_line() {
    let narrow = "+++-==============-============-============-=================================\n\
                  ii  cuda           12.4.1-1     amd64        CUDA\n\
                  ii  nvidia-driver- 550.54.15-0u amd64        NVIDIA driver\n";
    for (list, cause) in [
        (narrow, "list, line 3: dpkg has cut its columns"),
        (
            "a\t1\nnode1: b\t1\n",
            "list, line 2: expected a line of 'dpkg -l'",
        ),
        ("a\t1\nb\tinstall\n", "list, line 2: expected"),
        ("a\t1\nb\n", "list, line 2: expected"),
        (
            "a\t1\na\t2\n",
            "list, line 2: a is listed before at another version",
        ),
        ("ii a 1;2 amd64\n", "list, line 1: bad version"),
        ("Listing...\n", "list: it has no installed package"),
    ] {
        audit(list).refuses(cause);
    }
    let root = Root::new("");
    root.write("list", QUERY)
        .run("plan --status list a")
        .refuses("enough only for an audit");
    root.run("plan --status list --status list a")
        .refuses("only 'audit' takes more than one");
}

#[test]
fn a_list_may_come_through_a_pipe_and_no_index_makes_up_for_its_relations() {
    let root = Root::new("libnccl2 2.1-1+cuda12.4 2.2-1+cuda13.0; Depends: libc6");
    root.write(
        "list",
        "libnccl2\t2.1-1+cuda12.4\ncuda-cudart-12-4\t12.4.127-1\nlibc6\t2.36\n",
    );
    let mut command = root.command(PROGRAM);
    command.args("audit --root . --status - --format json".split(' '));
    let document = Run::of(command.stdin(File::open(root.path("list")).unwrap())).json();
    assert_eq!(document["installed"], 3);
    assert_eq!(
        kinds(&document["not_checked"]),
        ["relations", "upgrade", "unlisted"]
    );
}

fn node(driver: &str, library: &str) -> String {
    format!(
        "dpkg\t1.22\nhtop\t{library}\nnvidia-dkms-550\t{driver}-1\nlibnvidia-compute-550\t{library}-1\n"
    )
}

#[test]
fn a_fleet_is_grouped_by_finding_and_compared_with_its_majority() {
    let root = Root::new(
        "nvidia-dkms-550 550.120-1\ndpkg 1\ninstalled nvidia-dkms-550=550.120-1\ninstalled dpkg=1",
    );
    for name in ["a", "b", "c"] {
        root.write(
            &format!("nodes/{name}"),
            node("550.120", "550.120") + &format!("only-on-{name}\t1\n"),
        );
    }
    root.write("nodes/.hidden", "not a list")
        .write("nodes/excerpt", "nvidia-dkms-550\t550.120-1\n");
    root.write(&format!("nodes/fetched/{STATUS}"), root.read(STATUS));
    let healthy = root.run("audit --status nodes");
    assert_eq!(healthy.status, Some(0));
    assert!(healthy.stdout.starts_with("The GPU stack differs from the majority's on fetched:\n  libnvidia-compute-550 is not installed.\n\nAudited 5 systems: no finding."), "{healthy:?}");

    root.write("nodes/d", node("550.120", "550.127"))
        .write("e", node("550.120", "550.127"));
    let run = root.run("audit --status nodes --status e");
    assert!(run.stdout.starts_with("Mismatched on d, e:\n"), "{run:?}");
    assert!(
        run.stdout
            .contains("on d, e:\n  libnvidia-compute-550 is at 550.127-1, not 550.120-1.\n")
    );
    assert!(
        run.stdout
            .contains("Audited 7 systems, 2 with a fault: 1 finding.")
    );
    let run = root.run("audit --status nodes --status e --format json");
    let document = run.json();
    assert_eq!(
        (run.status, &document["groups"][0]["systems"]),
        (Some(1), &json!(["d", "e"]))
    );
    let system = &document["systems"][3];
    assert_eq!(
        (
            &system["name"],
            &system["installed"],
            kinds(&system["findings"])
        ),
        (&json!("d"), &json!(4), vec!["mismatch"])
    );
    assert_eq!(
        system["stack_differences"],
        json!([{"package": "libnvidia-compute-550", "version": "550.127-1", "majority": "550.120-1"}])
    );
}

#[test]
fn a_node_that_cannot_be_read_leaves_the_fleet_without_an_answer() {
    let root = Root::new("");
    root.write("nodes/a", node("550.120", "550.120"))
        .write("nodes/b", "")
        .write("nodes/c", "ssh: no route to host\n");
    let run = root.run("audit --status nodes --format json");
    let names =
        |field| Vec::from_iter(items(&run.json()[field]).map(|it| text(&it["name"]).to_owned()));
    assert_eq!(
        (run.status, names("systems"), names("not_audited")),
        (Some(2), vec!["a".into()], vec!["b".into(), "c".into()])
    );
    assert!(
        root.run("audit --status nodes")
            .stdout
            .contains("Audited 1 of 3 systems")
    );
}

#[test]
fn drift_from_a_lock_is_a_finding_but_not_what_an_excerpt_lacks() {
    let root = Root::new("");
    let stanza = |name| {
        format!(
            "Package: {name}\nVersion: 2\nArchitecture: amd64\nFilename: {name}.deb\nSize: 1\nSHA256: {}\n\n",
            "0".repeat(64)
        )
    };
    root.write("Packages", stanza("a") + &stanza("b"));
    assert_eq!(
        root.run("plan --index Packages --arch amd64 --lock l a b")
            .status,
        Some(0)
    );
    let drift = |list: &str| {
        let document = root
            .write("list", list)
            .run("audit --status list --arch amd64 --lock l --format json")
            .json();
        assert!(items(&document["findings"]).all(|finding| finding["kind"] == "drift"));
        document["findings"][0]["description"]
            .as_array()
            .map_or(0, Vec::len)
    };
    assert_eq!(
        [
            "dpkg\t1\na\t2\nb\t2\n",
            "a\t2\n",
            "a\t1\n",
            "dpkg\t1\na\t1\n"
        ]
        .map(drift),
        [0, 0, 1, 2]
    );
}

#[test]
fn a_retired_branch_in_a_list_is_no_mismatch() {
    let list = "nvidia-driver-525\t525.147.05-0ubuntu2\nnvidia-driver-535\t535.183.01-0ubuntu1\n\
                nvidia-dkms-535\t535.183.01-0ubuntu1\n";
    assert_eq!(audit(list).status, Some(0));
    let mixed = list.replace("nvidia-driver-525", "nvidia-utils-525");
    assert_eq!(kinds(&audit(&mixed).json()["findings"]), ["mismatch"]);
}

#[test]
fn a_large_fleet_is_audited_to_its_last_node_and_verbose_names_each() {
    let root = Root::new("");
    for number in 0..300 {
        let library = if number % 10 == 9 {
            "550.127"
        } else {
            "550.120"
        };
        root.write(&format!("nodes/n{number:03}"), node("550.120", library));
    }
    let brief = root.run("audit --status nodes").stdout;
    assert!(
        brief.contains("Audited 300 systems, 30 with a fault"),
        "{brief}"
    );
    assert!(
        brief.contains("n199 and 10 more:") && !brief.contains("n299"),
        "{brief}"
    );
    let full = root.run("audit --status nodes --verbose").stdout;
    assert!(full.contains("n289, n299:"), "{full}");
}

#[test]
fn a_fleet_of_only_unreadable_systems_names_each() {
    let root = Root::new("");
    root.write("fleet/first", "junk")
        .write("fleet/second", "junk");
    let run = root.run("audit --status fleet --format json");
    assert_eq!(run.status, Some(2));
    let report = run.json().to_string();
    assert!(
        report.contains("first") && report.contains("second"),
        "{report}"
    );
}
