//! `verify` on a mirror's release.

use serde_json::json;

use crate::vendor::{INDEX, SUITE};
use crate::{Site, sha256};

const AUDIT: &str = "gpusolve verify copy/dists/stable/InRelease --keyring vendor.gpg";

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
    let audit = "gpusolve verify copy/dists/stable/Release";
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
    site.run(AUDIT, 1)
        .says(&format!("missing       {folder}/Packages.gz"));
    site.run(&format!("{AUDIT} --repair ./repo"), 0)
        .says("Repaired 2 files");
    site.run(&format!("rm -r copy/{folder}; {AUDIT}"), 0)
        .says("Left out of the mirror: arm64.");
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
}
