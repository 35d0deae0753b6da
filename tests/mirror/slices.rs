//! `gpusolve mirror`.

use gpusolve_fixtures::AptRoot;
use serde_json::{Value, json};

use crate::Site;
use crate::faulty::Server;

const MIRROR: &str = "gpusolve mirror --arch amd64 --index repo/Packages --pool pool";

/// A site whose repository has these packages, each `NAME VERSION` and then its fields.
fn site(packages: &[(&str, &str)]) -> Site {
    let site = Site::new();
    publish(&site, packages);
    site
}

pub fn publish(site: &Site, packages: &[(&str, &str)]) {
    let stanza = |(package, fields): &(&str, &str)| {
        let (name, version) = package.split_once(' ').unwrap();
        let fields = String::from_iter(fields.split_terminator("; ").map(|it| format!("{it}\n")));
        site.package(name, version, &fields)
    };
    site.write(
        "repo/Packages",
        String::from_iter(packages.iter().map(stanza)),
    );
}

fn held(site: &Site) -> String {
    let files = site.packages("pool/pool").join(" ");
    files.replace(".deb", "")
}

fn statuses(report: &Value) -> Value {
    let matches = report["matches"].as_array().unwrap().iter();
    (matches.map(|it| (it["request"].as_str().unwrap(), it["status"].clone()))).collect()
}

#[test]
fn each_match_is_solved_and_those_without_a_plan_are_explained() {
    let site = site(&[
        (
            "app-a 1",
            "Depends: dead | lib (<< 2); Conflicts: app-b; Recommends: extra",
        ),
        ("app-b 1", "Depends: lib; Description: kept"),
        ("app-b 2", "Depends: absent"),
        ("app-c 1", "Depends: dead"),
        ("dead 1", "Depends: absent"),
        ("lib 1", ""),
        ("lib 2", ""),
        ("extra 1", ""),
    ]);
    let mirror = format!("{MIRROR} 'app-*'");
    site.run(&mirror, 1)
        .says("broken        app-c")
        .says("absent")
        .says("3 matched: 2 installable, 1 broken");
    assert_eq!(held(&site), "app-a_1 app-b_1 lib_1 lib_2");
    assert!(site.text("pool/Packages").contains("Description: kept"));
    site.run("gpusolve check --arch amd64 --index pool/Packages", 0);
    let again = site.json(&format!("{MIRROR} 'app-[ab]' --recommends"), 0);
    assert_eq!(
        again["summary"],
        json!({"downloaded": 1, "present": 4, "failed": 0})
    );
    assert_eq!(again["matches"][1]["packages"], json!(["app-b=1"]));
}

#[test]
fn a_match_that_fails_beside_the_slices_essential_packages_is_caught_by_the_proof() {
    let site = site(&[
        ("app-a 1", "Depends: shell"),
        ("app-b 1", "Conflicts: shell"),
        ("shell 1", "Essential: yes"),
    ]);
    let report = site.json(&format!("{MIRROR} 'app-*'"), 1);
    assert_eq!(
        statuses(&report),
        json!({"app-a": "installable", "app-b": "broken"})
    );
    assert_eq!(held(&site), "app-a_1 shell_1");
}

#[test]
fn gpu_options_choose_versions_and_leave_out_what_does_not_fit() {
    let site = site(&[
        ("libnccl2 2.21.5-1+cuda12.4", ""),
        ("libnccl2 2.23.4-1+cuda12.4", ""),
        ("libnccl2 2.28.9-1+cuda13.0", ""),
        ("libcudnn9-cuda-11 9.6", ""),
        ("libcudnn9-cuda-12 9.6", ""),
    ]);
    let mirror = format!("{MIRROR} --cuda 12.4 --prune");
    let report = site.json(&format!("{mirror} 'lib*'"), 0);
    assert_eq!(statuses(&report)["libcudnn9-cuda-11"], "unsuited");
    assert_eq!(
        held(&site),
        "libcudnn9-cuda-12_9.6 libnccl2_2.23.4-1+cuda12.4"
    );
    site.run(&format!("{mirror} libnccl2 --all-versions"), 0);
    assert_eq!(
        held(&site),
        "libnccl2_2.21.5-1+cuda12.4 libnccl2_2.23.4-1+cuda12.4"
    );
    site.run(&format!("{mirror} 'lib*=2.21.*' --all-versions"), 0);
    assert_eq!(held(&site), "libnccl2_2.21.5-1+cuda12.4");

    // A pattern that yields nothing must not empty the pool.
    site.run(&format!("{mirror} 'libncl*'"), 2)
        .says("no package matches 'libncl*'");
    site.run(&format!("{mirror} libcudnn9-cuda-11"), 1);
    assert_eq!(held(&site), "libnccl2_2.21.5-1+cuda12.4");
}

#[test]
fn a_role_stands_for_its_packages_on_the_card() {
    let site = site(&[
        ("libnccl2 2.21.5-1+cuda12.4", ""),
        ("libnccl2 2.23.4-1+cuda12.4", ""),
        ("libnccl2 2.28.9-1+cuda13.0", ""),
    ]);
    let mirror = format!("{MIRROR} @nccl --gpu V100");
    let report = site.json(&mirror, 0);
    assert_eq!(
        report["matches"][0]["packages"],
        json!(["libnccl2=2.23.4-1+cuda12.4"])
    );
    site.run(&format!("{mirror} --all-versions"), 0)
        .says("unsuited      libnccl2=2.28");
    assert_eq!(
        held(&site),
        "libnccl2_2.21.5-1+cuda12.4 libnccl2_2.23.4-1+cuda12.4"
    );
}

#[test]
fn the_base_is_the_status_alone_and_supplies_what_it_has() {
    let site = site(&[("app 1", "Depends: lib, driver (>= 5)"), ("lib 1", "")]);
    let installed = "Package: lib\nStatus: install ok installed\nVersion: 1\nArchitecture: amd64\n";
    site.write("base", installed);
    site.write("apt/var/lib/dpkg/status", installed);
    let mirror = format!("{MIRROR} --assume driver --prune");
    site.run(&format!("{mirror} app --root apt"), 0);
    assert_eq!(held(&site), "app_1 lib_1");
    site.run(&format!("{mirror} app --status base"), 0);
    assert_eq!(held(&site), "app_1");
    site.run(&format!("{mirror} lib --status base"), 0);
    assert_eq!(held(&site), "lib_1");
}

#[test]
fn a_dry_run_gives_the_size_and_a_later_run_only_what_is_new() {
    let site = site(&[("app 1", "Depends: lib"), ("lib 1", "")]);
    let server = Server::of(site.path("repo"));
    let url = server.url.replace("//", "//me:hunter2@");
    let mirror = format!("gpusolve mirror app --arch amd64 --repo '[trusted=yes] {url} ./'");
    site.run(&format!("{mirror} --dry-run"), 0)
        .says("2 needed. They take 8 B");
    site.run(&format!("{mirror} --dry-run --pool pool"), 0);
    assert!(!site.path("pool").exists() && !server.seen().concat().contains(".deb"));
    site.run(&format!("{mirror} --pool pool"), 0);

    publish(&site, &[("app 2", "Depends: lib"), ("lib 1", "")]);
    let preview = site.json(&format!("{mirror} --pool pool --prune --dry-run"), 0);
    assert_eq!([&preview["size"], &preview["download_size"]], [8, 4]);
    assert_eq!(preview["pruned"], json!(["pool/app_1.deb"]));
    site.run(&format!("{mirror} --pool pool"), 0)
        .says("1 downloaded, 1 present");
    assert_eq!(held(&site), "app_1 app_2 lib_1");
    assert!(server.seen().iter().all(|it| it.contains("Basic")));
    site.run("grep -r hunter2 pool", 1);
}

#[test]
fn apt_installs_each_match_from_the_pool_alone() {
    if !AptRoot::is_possible() {
        return;
    }
    let site = Site::new();
    let packages = "
        blas-a 1; Provides: blas; Conflicts: blas; Depends: base (= 1)
        blas-b 1; Provides: blas; Conflicts: blas; Depends: runtime
        base 1
        base 2; Depends: absent
        vendor-runtime 3; Provides: runtime
        unrelated 1";
    AptRoot::build_repository(packages, &site.path("repo"));
    site.run(&format!("{MIRROR} 'blas-*'; rm -r repo"), 0);
    assert_eq!(site.packages("pool").len(), 4);
    for name in ["blas-a", "blas-b"] {
        let root = AptRoot::new(&site.path(name));
        root.use_repository(&site.path("pool"));
        root.run(&format!("apt-get install -y {name}"));
        assert_eq!(root.installed().len(), 2);
    }
}

#[test]
fn verbose_lists_the_files_and_a_second_architecture_is_refused() {
    let site = site(&[("app 1", "Depends: lib"), ("lib 1", "")]);
    let preview = format!("{MIRROR} app --dry-run");
    site.run(&preview, 0).omits("lib_1");
    site.run(&format!("{preview} --verbose"), 0).says("lib_1");
    site.run(&format!("{MIRROR} app --arch arm64"), 2)
        .says("one --arch");
}
