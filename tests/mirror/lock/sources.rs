//! A lock has its sources, keys and pins, and none of their secrets.

use gpusolve_fixtures::AptRoot;

use crate::Site;
use crate::faulty::Server;
use crate::vendor::{INDEX, SUITE};

#[test]
fn a_lock_is_planned_again_from_anywhere_under_its_own_keys_and_pins() {
    let Some(site) = Site::with_key() else { return };
    site.publish("");
    let server = Server::of(site.path("repo"));
    site.write("pins", "Package: lib\nPin: version 3\nPin-Priority: -1\n");
    let repo = format!("--repo '{} stable main' --keyring vendor.asc", server.url);
    site.run(
        &format!("gpusolve plan app --arch amd64 {repo} --preferences pins --lock b.lock"),
        0,
    );
    site.run(
        "mkdir far && mv b.lock far && rm pins vendor.* && ln -s far/b.lock a.lock",
        0,
    );

    let newer = ["2", "3"].map(|version| site.package("lib", version, ""));
    site.write(INDEX, site.text(INDEX) + &newer.concat());
    site.release(SUITE, "");
    site.sign(SUITE, "-u vendor@");
    let again = format!(
        "cd / && gpusolve plan --lock {}",
        site.path("far/b.lock").display()
    );
    site.run(&format!("{again} --locked && {again} --upgrade"), 0);
    assert_eq!(site.locked(), "app=1 lib=2");
    assert!(
        !site
            .text("a.lock")
            .contains(site.path("").to_str().unwrap())
    );

    site.key("forger", "", "never");
    site.sign(SUITE, "-u forger@");
    site.run(&again, 2).says("signature");
}

#[test]
fn a_variable_in_a_url_is_recorded_by_its_name() {
    let site = Site::new();
    site.write("repo/Packages", site.package("app", "1", ""));
    site.run("mkdir www && mv repo www/hunter2", 0);
    let server = Server::of(site.path("www"));
    let repo = format!("--repo '[trusted=yes] {}/${{TOKEN}} ./'", server.url);
    site.run(
        &format!(
            "set -e; export TOKEN=hunter2; gpusolve plan app --arch amd64 {repo} --lock a.lock
             gpusolve plan --lock a.lock --locked --format dockerfile
             gpusolve fetch a.lock --pool pool; cat a.lock"
        ),
        0,
    )
    .says("1 downloaded")
    .omits("hunter2");
    site.run("gpusolve plan --lock a.lock", 2)
        .says("variable TOKEN");

    for (url, value) in [("${BASE}", &server.url[..]), ("file://${BASE}", "$PWD/www")] {
        let repo = format!("--repo '[trusted=yes] {url}/hunter2 ./'");
        let script = format!(
            "set -e; export BASE={value}; rm -rf b.lock pool
             gpusolve plan app --arch amd64 {repo} --lock b.lock; gpusolve plan --lock b.lock --locked
             gpusolve fetch b.lock --pool pool"
        );
        site.run(&script, 0).says("1 downloaded");
    }
}

#[test]
fn apts_sources_are_recorded_unless_their_file_is_private() {
    let Some(site) = Site::with_key().filter(|_| AptRoot::is_possible()) else {
        return;
    };
    site.publish(
        "Components: main\nArchitectures: amd64 i386\nDate: Mon, 01 Jan 2024 00:00:00 UTC\n",
    );
    site.write("hunter2/Packages", site.package("tool", "1", ""));
    let (root, server) = (AptRoot::new(&site.path("root")), Server::of(site.path("")));
    let key = site
        .text("vendor.asc")
        .replace("\n\n", "\n.\n")
        .replace('\n', "\n ");
    site.write(
        "root/etc/apt/sources.list.d/a.sources",
        format!("Types: deb\nURIs: {}/repo\nSuites: stable\nComponents: main\nArchitectures: amd64\nSigned-By:\n {}\n", server.url, key.trim()),
    );
    root.run("apt-get update");
    site.run(
        "gpusolve plan --root root app --lock a.lock && gpusolve plan --lock a.lock --locked",
        0,
    );

    let private = "root/etc/apt/sources.list.d/b.list";
    site.write(
        private,
        format!("deb [trusted=yes] {}/hunter2 ./\n", server.url),
    );
    site.run(&format!("chmod 600 {private}"), 0);
    root.run("apt-get update");
    site.run(
        "gpusolve plan --root root --add tool --lock a.lock && cat a.lock",
        0,
    )
    .says("leaves out a source")
    .omits("hunter2");
    site.run(
        "APT_CONFIG=root/apt.conf gpusolve plan --lock a.lock --locked",
        0,
    );
    site.run(
        "APT_CONFIG=root/apt.conf; rm root/etc/apt/sources.list.d/*; export APT_CONFIG
              gpusolve plan --lock a.lock --locked",
        0,
    );
    assert_eq!(site.locked(), "app=1 lib=1 tool=1");
}

#[test]
fn a_secret_key_is_not_recorded() {
    let Some(site) = Site::with_key() else { return };
    site.publish("");
    site.gpg("gpg --export-secret-keys >secret.gpg");
    let plan = "gpusolve plan app --arch amd64 --repo './repo stable main' --lock a.lock";
    site.run(
        &format!("{plan} --keyring vendor.gpg --keyring secret.gpg"),
        2,
    );
    assert!(!site.path("a.lock").exists());
}

#[test]
fn a_flat_index_below_dists_is_its_own_repository() {
    let site = Site::new();
    site.write("repo/Packages", site.package("app", "1", ""));
    site.run(
        "mkdir dists && mv repo dists/debs && gpusolve plan app --arch amd64 --index dists/debs/Packages \
         --lock a.lock && gpusolve fetch a.lock --pool pool",
        0,
    )
    .says("1 downloaded");
}
