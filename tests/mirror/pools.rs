//! Pools for many locks: their index, their signature, and pruning.

use gpusolve_fixtures::AptRoot;
use serde_json::json;

use crate::faulty::Server;
use crate::vendor::{lock, stanza};
use crate::{Site, noise};

/// Writes `old.lock` and `new.lock`, which have two versions of one package and share another.
pub fn two_locks(site: &Site, repository: &str) {
    let shared = noise(0, 1 << 20);
    site.write("repo/shared.deb", &shared);
    for (name, version) in [("old", 1), ("new", 2)] {
        let (path, own) = (format!("{name}/lib.deb"), noise(version, 1 << 20));
        site.write(&format!("repo/{path}"), &own);
        let text = lock(repository, &[(&path, &own), ("./shared.deb", &shared)]);
        let text = text.replacen("Version: 1", &format!("Version: {version}"), 1);
        site.write(&format!("{name}.lock"), text);
    }
}

fn fetch(arguments: &str) -> String {
    format!("gpusolve fetch --pool pool {arguments}")
}

/// Signs with the site's key, and ends the agent.
fn fetch_signed(site: &Site, arguments: &str) {
    site.gpg(&fetch(&format!("{arguments} --sign vendor@example.com")));
}

fn listed(site: &Site) -> Vec<String> {
    let index = site.text("pool/Packages");
    let paths = index.lines().filter_map(|it| it.strip_prefix("Filename: "));
    paths.map(|it| it.trim_start_matches("./").into()).collect()
}

#[test]
fn every_version_is_listed_and_each_lock_verifies() {
    let site = Site::new();
    two_locks(&site, "./repo");
    site.run(&fetch("old.lock"), 0);
    site.run(&fetch("new.lock"), 0)
        .says("1 downloaded, 1 present");
    assert_eq!(listed(&site), ["new/lib.deb", "old/lib.deb", "shared.deb"]);
    let before = site.run("ls -lR --full-time pool/*", 0).out;
    site.run(&fetch("old.lock new.lock"), 0)
        .says("3 packages: 0 downloaded");
    assert_eq!(site.run("ls -lR --full-time pool/*", 0).out, before);
    site.run("gpusolve verify old.lock new.lock --pool pool", 0);
    site.run("gpusolve verify pool/Release --trusted --orphans", 0)
        .says("0 orphans");
    site.run(&format!("rm pool/old/lib.deb; {}", fetch("new.lock")), 0);
    assert_eq!(listed(&site), site.packages("pool"));
}

#[test]
fn apt_takes_a_signed_pool_and_a_signature_is_never_stale() {
    let Some(site) = Site::with_key().filter(|_| AptRoot::is_possible()) else {
        return;
    };
    two_locks(&site, "./repo");
    site.run(
        &fetch("old.lock --sign nobody@example.com; s=$?; gpgconf --kill gpg-agent; exit $s"),
        2,
    )
    .says("cannot sign");
    assert!(!site.path("pool").exists());
    fetch_signed(&site, "old.lock");
    let [key, pool] = ["vendor.gpg", "pool"].map(|it| site.path(it).display().to_string());
    let source = format!("[signed-by={key}] file:{pool} ./");
    assert!(site.apt_accepts("", &source));
    assert_eq!(site.json(&fetch("old.lock"), 0)["signed"], true);

    site.run(
        "cp pool/InRelease held; touch pool/Release.gpg; sed -i '1i Label: Lab' pool/Release",
        0,
    );
    site.run(&fetch("new.lock"), 0)
        .says("signature was removed");
    assert!(!site.path("pool/InRelease").exists() && !site.path("pool/Release.gpg").exists());
    assert!(site.text("pool/Release").starts_with("Label: Lab\n"));
    // A client that read the old release just before the update still gets its index.
    site.run("cp held pool/InRelease", 0);
    assert!(site.apt_accepts("", &source));
    site.run(&fetch("new.lock"), 0)
        .says("signature was removed");
    fetch_signed(&site, "new.lock");
    site.run("gpusolve verify pool/InRelease --keyring vendor.gpg", 0);
}

#[test]
fn pruning_lists_and_deletes_only_what_gpusolve_put_there() {
    let site = Site::new();
    two_locks(&site, "./repo");
    site.write("repo/swapped.deb", "ours");
    site.write(
        "more.lock",
        lock("./repo", &[("swapped.deb", b"ours"), ("copied.deb", b"c")]),
    );
    site.write("pool/copied.deb", "c");
    site.run(&fetch("old.lock new.lock more.lock"), 0);
    site.write("pool/swapped.deb", "mine");
    site.write("pool/unlisted.deb", "u");
    site.write("pool/gone/.gpusolve-0.partial", "p");

    let before = site.files("pool");
    site.run(&fetch("new.lock --prune --dry-run"), 0)
        .says("would prune   old/lib.deb");
    assert_eq!(site.files("pool"), before);
    let report = site.json(&fetch("new.lock --prune"), 0);
    assert_eq!(report["pruned"], json!(["old/lib.deb"]));
    assert_eq!(report["kept"], json!(["copied.deb", "swapped.deb"]));
    assert_eq!(listed(&site), ["copied.deb", "new/lib.deb", "shared.deb"]);
    let left = [
        "copied.deb",
        "new/lib.deb",
        "shared.deb",
        "swapped.deb",
        "unlisted.deb",
    ];
    assert_eq!(site.packages("pool"), left);
    assert!(!site.path("pool/old").exists() && !site.path("pool/gone").exists());
    assert_eq!(site.files("pool/checkpoints").len(), 2);
    site.run("zgrep old/lib pool/by-hash/SHA256/*", 1);
}

#[test]
fn a_run_that_fails_prunes_nothing_and_what_it_got_is_listed_later() {
    let site = Site::new();
    two_locks(&site, "./repo");
    site.write("bad.lock", lock("./repo", &[("absent.deb", b"x")]));
    site.run(&fetch("old.lock"), 0);
    site.run(&fetch("new.lock bad.lock --prune"), 1);
    assert_eq!(listed(&site), ["old/lib.deb", "shared.deb"]);
    site.run(&fetch("old.lock"), 0);
    assert_eq!(listed(&site), ["new/lib.deb", "old/lib.deb", "shared.deb"]);
}

#[test]
fn pruning_spares_a_needed_file_that_a_link_gives_another_path() {
    let site = Site::new();
    site.write("repo/link/a.deb", "a");
    site.write("old.lock", lock("./repo", &[("link/a.deb", b"a")]));
    site.write("new.lock", lock("./repo", &[("real/a.deb", b"a")]));
    site.run(
        &format!(
            "mkdir -p pool/real; ln -s real pool/link; {}",
            fetch("old.lock")
        ),
        0,
    );
    site.run(&fetch("new.lock --prune"), 0);
    assert_eq!(site.text("pool/real/a.deb"), "a");
}

#[test]
fn another_locks_file_is_replaced_only_by_pruning() {
    let site = Site::new();
    for name in ["old", "new"] {
        site.write(&format!("{name}/a.deb"), name);
        let text = lock(&format!("./{name}"), &[("a.deb", name.as_bytes())]);
        site.write(&format!("{name}.lock"), text);
    }
    site.run(&fetch("old.lock new.lock"), 2)
        .says("is taken by another file");
    site.run(&fetch("old.lock"), 0);
    site.run(&fetch("new.lock"), 2)
        .says("--prune replaces them");
    site.run("gpusolve verify old.lock --pool pool", 0);
    let records = || ["Packages", ".gpusolve-downloads"].map(|it| site.text(&format!("pool/{it}")));
    let before = records();
    site.write("pool/Release.gpg", "a signature");
    site.run(&format!("mv new gone; {}", fetch("new.lock --prune")), 1)
        .says("its signature was removed");
    assert_eq!(records(), before);
    site.run("mv gone new; gpusolve verify old.lock --pool pool", 0);
    site.run(&fetch("new.lock --prune"), 0);
    site.run("gpusolve verify new.lock --pool pool", 0);
}

#[test]
fn a_pool_is_judged_by_what_apt_would_read_of_it() {
    let site = Site::new();
    site.write("repo/a.deb", "a");
    site.write("a.lock", lock("./repo", &[("a.deb", b"a")]));
    site.write(
        "repo/Packages",
        stanza("p0", "1", "a.deb", b"a") + "Section: libs\n",
    );
    site.run("gpusolve verify a.lock --pool repo", 0);

    site.run(&fetch("a.lock"), 0);
    site.run(
        "cd pool && sed -i '/ Packages$/d' Release && rm -r Packages.gz by-hash",
        0,
    );
    site.run("gpusolve verify a.lock --pool pool", 1)
        .says("none of the indexes");
}

#[test]
fn a_pool_of_the_first_release_is_taken_over_with_its_owners_additions() {
    let site = Site::new();
    two_locks(&site, "./repo");
    site.write("pool/first.deb", "1");
    site.write("pool/own.deb", "2");
    let own = stanza("own", "1", "own.deb", b"2") + "Description: by hand\n";
    let first = stanza("p0", "0", "first.deb", b"1") + "Depends: own\n";
    site.write("pool/Packages", format!("{own}\n{first}\n"));
    site.run(&fetch("new.lock"), 0);
    assert_eq!(
        listed(&site),
        ["first.deb", "new/lib.deb", "own.deb", "shared.deb"]
    );
    site.run(&fetch("new.lock --prune"), 0)
        .says("pruned        first.deb");
    assert!(site.text("pool/Packages").contains(&own));
}

#[test]
fn fetching_mends_an_index_that_disagrees_with_the_lock() {
    let site = Site::new();
    two_locks(&site, "./repo");
    site.run(&fetch("old.lock"), 0);
    site.run("sed -i '/^Version/a Depends: more' pool/Packages", 0);
    site.run("gpusolve verify old.lock --pool pool", 1);
    site.run(&fetch("old.lock"), 0);
    site.run("gpusolve verify old.lock --pool pool", 0);
}

#[test]
fn damage_to_another_locks_entry_is_undone_and_never_published() {
    let site = Site::new();
    two_locks(&site, "./repo");
    site.write("pool/mine.deb", "m");
    site.write("pool/Packages", stanza("mine", "1", "mine.deb", b"m"));
    site.run(&fetch("old.lock new.lock"), 0);
    let good = site.text("pool/Packages");
    for damage in [
        "sed -i 's/^Version: 2/Version: 3/' pool/Packages",
        "sed -i 's,^Filename: new/,Filename: nev/,' pool/Packages",
        "sed -i '/^Filename: new/,/^$/s/^SHA256: ..../SHA256: 0000/' pool/Packages",
        "sed -i '/^Filename: new/,/^$/s/^Size: /Size: 9/' pool/Packages",
        "rm pool/Packages; sed -i 's/^Version: 2/Version: 3/' pool/.gpusolve-downloads",
        "rm pool/Packages pool/Packages.gz",
    ] {
        site.run(&format!("{damage}; {}", fetch("old.lock")), 0);
        assert_eq!(site.text("pool/Packages"), good, "{damage}");
    }
    site.run(
        &format!("truncate -s 12 pool/Packages; {}", fetch("old.lock")),
        2,
    )
    .says("deleting this file goes back");

    let edited = good.replacen(
        "Version: 2\n",
        "Version: 2\nHomepage: https://example.com\n",
        1,
    );
    let edited = edited.replace("Filename: new/", "Filename: ./new/");
    site.write("pool/Packages", &edited);
    site.run(&fetch("old.lock"), 0);
    assert_eq!(site.text("pool/Packages"), edited);
    site.write(
        "pool/Packages",
        edited.replace("Homepage: https://example.com", "Depends: a"),
    );
    site.run(&fetch("old.lock"), 0)
        .says("new/lib.deb: its entry in the index had changed");
}

#[test]
fn runs_at_once_take_turns() {
    let site = Site::new();
    two_locks(&site, &Server::of(site.path("repo")).url);
    let [old, new, prune] = ["old.lock", "new.lock", "old.lock new.lock --prune"].map(fetch);
    for _ in 0..3 {
        site.run(
            &format!("set -e; rm -rf pool; {old} & a=$!; {prune} & b=$!; {new}; wait $a; wait $b"),
            0,
        );
        assert_eq!(listed(&site), ["new/lib.deb", "old/lib.deb", "shared.deb"]);
        assert_eq!(listed(&site), site.packages("pool"));
        site.run("gpusolve verify pool/Release --trusted", 0);
    }
}
