//! `verify` on a mirror's release.

use serde_json::json;

use crate::vendor::{INDEX, SUITE, lock, stanza};
use crate::{Site, sha256};

const WHOLE: &str = "gpusolve verify copy/dists/stable/InRelease --keyring vendor.gpg";
const AUDIT: &str =
    "gpusolve verify copy/dists/stable/InRelease --keyring vendor.gpg --arch amd64,source";

/// `repo` has two architectures and sources, each in two forms. `copy` leaves some out.
fn site() -> Option<Site> {
    let site = Site::with_key()?;
    site.write(
        &INDEX.replace("amd64", "arm64"),
        site.package("arm", "1", ""),
    );
    site.write("repo/pool/app_1.dsc", "dsc");
    let sources = format!(
        "Package: app\nDirectory: pool\nChecksums-Sha256:\n {} 3 app_1.dsc\n",
        sha256("dsc")
    );
    site.write(&format!("{SUITE}/main/source/Sources"), sources);
    site.publish("");
    site.run(&format!("gzip -k {SUITE}/main/*/*"), 0);
    site.release(SUITE, "");
    site.sign(SUITE, "");
    let left_out = "pool/arm_1.deb dists/stable/main/binary-arm64 dists/stable/main/*/Packages";
    site.run(&format!("cp -r repo copy; cd copy; rm -rf {left_out}"), 0);
    Some(site)
}

#[test]
fn a_partial_mirror_passes_and_says_what_it_leaves_out() {
    let Some(site) = site() else { return };
    site.run(AUDIT, 0)
        .says("Left out of the mirror: arm64.")
        .says("6 files: 6 ok");
    assert_eq!(
        site.json(AUDIT, 0)["manifests"][0]["left_out"]
            .as_array()
            .unwrap()
            .len(),
        3
    );
    site.flip("copy/pool/app_1.dsc", 0);
    site.run(AUDIT, 1).says("corrupt       pool/app_1.dsc");
    site.run(&format!("rm -r copy/pool; {AUDIT} --ignore-missing"), 1)
        .says("no file was verified");
    site.run(&format!("rm -r copy/dists/stable/main; {AUDIT}"), 1)
        .says("none of the Packages");
}

#[test]
fn an_unsigned_release_needs_to_be_trusted() {
    let Some(site) = site() else { return };
    let audit = "gpusolve verify copy/dists/stable/Release --arch amd64";
    site.run(audit, 1).says("it is not signed");
    site.run(&format!("{audit} --trusted"), 0);
    site.gpg("gpg -b -o copy/dists/stable/Release.gpg copy/dists/stable/Release");
    site.run(&format!("{audit} --keyring vendor.gpg"), 0)
        .says("good signature");
}

#[test]
fn a_damaged_index_is_not_read_until_it_is_repaired() {
    let Some(site) = site() else { return };
    site.flip("copy/dists/stable/main/binary-amd64/Packages.gz", 30);
    site.run("rm copy/pool/lib_1.deb", 0);
    let before = site.files("copy");
    let ran = site.run(&format!("{AUDIT} --orphans"), 1);
    ran.says("does not match")
        .says("orphans are not listed")
        .omits("lib_1");
    assert_eq!(site.files("copy"), before);

    site.run(&format!("{AUDIT} --repair ./repo"), 0)
        .says("Repaired 2 files");
    site.run(AUDIT, 0).says("6 ok");
}

#[test]
fn an_index_that_is_gone_from_its_folder_is_lost_and_not_left_out() {
    let Some(site) = site() else { return };
    let folder = "dists/stable/main/binary-arm64";
    site.write(&format!("repo/{folder}/Notes"), "arm64");
    site.release(SUITE, "");
    site.sign(SUITE, "");
    site.run(
        &format!("rm -r copy; cp -r repo copy; rm copy/{folder}/Packages* copy/pool/arm_1.deb"),
        0,
    );
    site.run(WHOLE, 1)
        .says(&format!("missing       {folder}/Packages.gz"));
    site.run(&format!("{WHOLE} --repair ./repo"), 0)
        .says("Repaired 2 files");
}

#[test]
fn a_lost_architecture_or_component_fails_until_the_part_is_stated() {
    let Some(site) = site() else { return };
    site.write(
        &INDEX.replace("main", "contrib"),
        site.package("extra", "1", ""),
    );
    site.write(&INDEX.replace("main", "empty"), "");
    site.release(SUITE, "");
    site.sign(SUITE, "");
    site.run("cp repo/dists/stable/InRelease copy/dists/stable", 0);
    let (before, part) = (
        site.files("copy"),
        "--component main --arch amd64 --arch source",
    );
    site.run(&format!("{WHOLE} --repair ./repo --ignore-missing"), 1)
        .says("lists contrib, arm64, of which the mirror has nothing")
        .says(part);
    assert_eq!(site.files("copy"), before);
    let manifest = site.json(WHOLE, 1)["manifests"][0].take();
    assert_eq!(manifest["lost"], json!(["contrib", "arm64"]));
    site.run(AUDIT, 1).says("lists contrib,");
    site.run(&format!("{WHOLE} {part}"), 0);
    site.run(&format!("{WHOLE} {part},sparc"), 2)
        .says("no release has sparc");

    let more = format!("{WHOLE} {part} --component contrib");
    site.run(&more, 1)
        .says("missing       dists/stable/contrib");
    site.run(&format!("{more} --repair ./repo"), 0)
        .says("Repaired 2 files");
}

#[test]
fn the_index_for_all_belongs_to_every_architecture_unless_it_is_merged() {
    let Some(site) = Site::with_key() else { return };
    let (all, audit) = (INDEX.replace("amd64", "all"), WHOLE.replace("copy", "repo"));
    for (fields, status) in [("", 1), ("No-Support-for-Architecture-all: Packages\n", 0)] {
        site.write(&all, site.package("data", "1", ""));
        site.publish(fields);
        site.run(&format!("rm {all}; {audit} --arch amd64"), status);
    }
}

#[test]
fn a_release_that_apt_would_refuse_for_its_dates_passes_only_as_a_snapshot() {
    let Some(site) = Site::with_key() else { return };
    let audit = WHOLE.replace("copy", "repo");
    for (field, cause) in [
        (
            "Valid-Until: Sat, 04 Jan 2020 09:00:00 UTC\n",
            "expired on 2020-01-04",
        ),
        ("Date: Fri, 01 Jan 9999 09:00:00 UTC\n", "dated 9999-01-01"),
    ] {
        site.publish(field);
        site.run(&audit, 1).says(cause).says("--snapshot");
        site.run(&format!("{audit} --snapshot"), 0);
    }
}

#[test]
fn a_release_does_not_pass_beside_an_inrelease_that_says_otherwise() {
    let Some(site) = site() else { return };
    let audit = format!("gpusolve verify {SUITE}/Release --trusted");
    site.run(&audit, 0);
    site.write(&format!("{SUITE}/Notes"), "new");
    site.release(SUITE, "");
    site.run(&audit, 1).says("in place of Release");
}

#[test]
fn a_file_at_the_top_of_a_repository_does_not_stand_for_one_in_its_pool() {
    let Some(site) = site() else { return };
    site.write("copy/SUMS", format!("{}  pool/app_1.deb\n", sha256("app1")));
    site.run("mv copy/pool/* copy; rmdir copy/pool", 0);
    let index = "gpusolve verify copy/dists/stable/main/binary-amd64/Packages.gz";
    for audit in ["gpusolve verify copy/SUMS", index, AUDIT] {
        site.run(audit, 1).says("missing       pool/app_1.deb");
    }
    site.run(
        &format!("mkdir debs; cp copy/*.deb debs; {index} --pool debs"),
        0,
    );
}

#[test]
fn a_pool_whose_index_disagrees_with_the_lock_fails() {
    let site = Site::new();
    site.write("pool/a.deb", "a");
    site.write("a.lock", lock("./repo", &[("./a.deb", b"a")]));
    let audit = "gpusolve verify a.lock --pool pool";
    site.run(audit, 0);
    let good = stanza("p0", "1", "a.deb", b"a") + "Description: more\n\n";
    for (bad, cause) in [
        (stanza("p0", "1", "a.deb", b"b"), "line 1: p0 1 has another"),
        (stanza("p0", "1", "b.deb", b"a"), "line 1: p0 1 has another"),
        (
            good.replace("Description", "Depends"),
            "line 1: p0 1 has another",
        ),
        (
            stanza("p0", "2", "a.deb", b"a"),
            "does not list the locked p0 1",
        ),
        (String::new(), "does not list the locked p0 1"),
    ] {
        site.write("pool/Packages", &bad);
        site.run(audit, 1).says(cause);
        site.run("gzip -f pool/Packages", 0);
        site.write("pool/Packages", &good);
        site.run(audit, 1).says("Packages.gz");
        site.run(&format!("rm pool/Packages.gz; {audit}"), 0);
    }
    site.release("pool", "");
    site.run(audit, 0);
    site.write("pool/Packages", good.replace("more", "less"));
    site.run(audit, 1).says("does not match the pool's release");
}

#[test]
fn a_folder_in_place_of_a_manifest_gets_a_suggestion() {
    let Some(site) = site() else { return };
    for folder in ["copy", "copy/dists/stable"] {
        site.run(&format!("gpusolve verify {folder}"), 2)
            .says("such as copy/dists/stable/InRelease");
    }
    site.run("gpusolve verify copy/pool", 2).says("--pool");
}

#[test]
fn orphans_are_only_what_no_suite_needs() {
    let Some(site) = site() else { return };
    let other = site.package("next", "1", "");
    site.write("copy/dists/testing/main/binary-amd64/Packages", other);
    site.write("copy/pool/old_0.deb", "x");
    site.write("copy/dists/stable/pool/older_0.deb", "x");
    site.run(
        "cp repo/pool/next_1.deb copy/pool; cd copy; ln -s . debian; ln -s gone pool/broken
         mv pool/lib_1.deb target; ln -s ../target pool/lib_1.deb",
        0,
    );
    assert_eq!(
        site.json(&format!("{AUDIT} --orphans"), 0)["orphans"],
        json!([
            "dists/stable/pool/older_0.deb",
            "pool/broken",
            "pool/old_0.deb"
        ])
    );
}

#[test]
fn apts_own_copies_of_a_suite_can_be_audited() {
    let Some(site) = site() else { return };
    let name = "lists/example.com_dists_stable";
    site.write(
        &format!("{name}_InRelease"),
        site.read(&format!("{SUITE}/InRelease")),
    );
    site.write(
        &format!("{name}_main_binary-amd64_Packages"),
        site.read(INDEX),
    );
    let audit = format!("gpusolve verify {name}_InRelease --keyring vendor.gpg --pool repo");
    site.run(&audit, 0).says("3 ok").says("arm64, source");
    site.run(&format!("{audit} --arch amd64,arm64"), 1)
        .says("missing");
}
