//! The whole way, with real peers: a signed repository, a lock, a pool, and apt.

use gpusolve_fixtures::AptRoot;

use crate::Site;
use crate::nginx::Nginx;

const PACKAGES: &str = "
    app 1:2.0+cuda12.4; Depends: libgpu (>= 1), runtime; Recommends: extra
    libgpu 1.0 1.1~rc1; Multi-Arch: same; Pre-Depends: base
    base:all 1
    vendor-runtime 3; Provides: runtime
    extra 1
    unrelated 1";

#[test]
fn a_signed_repository_is_planned_locked_fetched_and_installed_offline() {
    let Some(site) = Site::with_key().filter(|_| AptRoot::is_possible()) else {
        return;
    };
    AptRoot::build_repository(PACKAGES, &site.path("repo"));
    site.run(
        "cd repo && gzip -k Packages && apt-ftparchive release . >Release",
        0,
    );
    site.sign("repo", "");
    site.write("users", "me:{PLAIN}hunter2\n");
    let directives = "auth_basic apt; auth_basic_user_file users; rewrite ^/old/(.*) /$1 redirect;
        location /down/ { return 302 http://127.0.0.1:$server_port/; }";
    let Some(nginx) = Nginx::start(&site, directives) else {
        return;
    };
    let url = nginx.https.replace("//", "//me:hunter2@") + "/old";
    let plan = format!("gpusolve plan app --arch amd64 --repo '{url} ./' --keyring vendor.asc");
    site.run(&plan, 2).says("certificate").omits("hunter2");
    site.run(&format!("SSL_CERT_FILE=/dev/null SSL_CERT_DIR= {plan}"), 2)
        .says("install ca-certificates");

    let ca = "SSL_CERT_FILE=ca.pem";
    site.run(&format!("{ca} {plan} --lock app.lock"), 0)
        .omits("hunter2");
    let downgraded = plan.replace("/old", "/down");
    site.run(&format!("{ca} {downgraded}"), 2)
        .says("redirects to an insecure");
    let fetch = format!("{ca} gpusolve fetch app.lock --pool pool");
    site.run(&fetch, 1).says("401");
    site.run(&format!("{fetch} --from {url}"), 0)
        .says("5 downloaded");
    site.run("grep -r hunter2 app.lock pool $(ls -d cache)", 1);
    let audit = "gpusolve verify repo/InRelease --keyring vendor.gpg";
    site.run(audit, 0).says("9 files: 9 ok");
    let http = nginx.http.replace("//", "//me:hunter2@");
    site.run(
        &format!("rm pool/base*; gpusolve verify app.lock --pool pool --repair {http}"),
        0,
    );
    drop(nginx);
    site.run("rm -r repo", 0);

    site.run(&fetch, 0).says("0 downloaded, 5 present");
    site.run("gpusolve verify pool/Packages --orphans", 0)
        .says("0 orphans");
    let root = AptRoot::new(&site.path("root"));
    root.use_repository(&site.path("pool"));
    root.run("apt-get install -y app");
    #[rustfmt::skip]
    assert_eq!(root.installed(), [
        "app:amd64=1:2.0+cuda12.4", "base:all=1", "extra:amd64=1", "libgpu:amd64=1.1~rc1",
        "vendor-runtime:amd64=3",
    ]);
    // apt would install a package again if the index's relations were not the package's own.
    assert!(!root.run("apt-get -s dist-upgrade").contains("Inst "));
}

#[test]
fn a_plan_from_apts_own_lists_can_be_fetched_and_stays_locked_once_installed() {
    if !AptRoot::is_possible() {
        return;
    }
    let site = Site::new();
    AptRoot::build_repository(PACKAGES, &site.path("repo"));
    let root = AptRoot::new(&site.path("root"));
    root.use_repository(&site.path("repo"));
    site.run("gpusolve plan --root root app --lock app.lock", 0);
    site.run("gpusolve fetch app.lock --pool pool", 0)
        .says("5 downloaded");
    root.run("apt-get install -y app");
    site.run("gpusolve plan --root root app --lock app.lock --locked", 0);
}

#[test]
fn the_first_example_of_the_manual_runs() {
    let Some(site) = Site::with_key() else { return };
    site.write(
        "repo/Packages",
        site.package("cudnn", "9", "").replace("amd64", "all"),
    );
    site.release("repo", "");
    site.sign("repo", "");
    let Some(nginx) = Nginx::start(&site, "") else {
        return;
    };
    let example = include_str!("../../docs/mirrors.md")
        .split("```")
        .nth(1)
        .unwrap();
    let script = example
        .replacen("sh", "set -e", 1)
        .replace("https://example.com/cuda", &nginx.http);
    site.run(&script, 0).says("1 downloaded").says("1 ok");
}
