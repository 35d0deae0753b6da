//! A local `.deb` as a request.

use std::fs;

use gpusolve_fixtures::AptRoot;

use crate::{Root, items, text};

#[test]
fn a_local_file_is_installed_with_what_it_needs() {
    if !AptRoot::is_possible() {
        return;
    }
    let root = Root::new("");
    let apt = AptRoot::new(&root.path(""));
    AptRoot::build_repository(
        "app 1 2\nlib 1\nother 1; Conflicts: lib",
        &root.path("repository"),
    );
    AptRoot::build_repository("app 1; Depends: lib", &root.path("my files"));
    apt.use_repository(&root.path("repository"));
    let request = "'./my files/app_1_amd64.deb'";
    assert_eq!(root.plan(request), "app=1 lib=1");
    assert_eq!(
        root.apt(&format!(
            "install '{}'",
            root.path("my files/app_1_amd64.deb").display()
        )),
        "app=1 lib=1"
    );

    let why = root.run(&format!("why --root . lib {request}"));
    assert!(why.stdout.contains("app 1 depends on lib."), "{why:?}");
    let why = root.run(&format!("why --root . {request} other"));
    assert!(why.stdout.contains("conflicts with lib"), "{why:?}");
    let check = root.run(&format!("check --root . --format json {request}"));
    assert_eq!(
        (check.status, &check.json()["checked"]),
        (Some(0), &1.into())
    );

    let refusal = root
        .run(&format!("plan --root . --format json {request} other"))
        .json();
    for fix in items(&refusal["fixes"]) {
        let arguments = shlex::try_join(items(&fix["args"]).map(text)).unwrap();
        assert_eq!(
            root.run(&format!("plan {arguments}")).status,
            Some(0),
            "{arguments}"
        );
    }
    assert!(items(&refusal["fixes"]).count() > 0);

    apt.run(
        &root
            .run(&format!("plan --root . --format apt {request}"))
            .stdout,
    );
    assert_eq!(apt.installed(), ["app:amd64=1", "lib:amd64=1"]);
    assert_eq!(
        apt.run("dpkg-query -Wf '${Depends} ' app; apt-mark showauto"),
        "lib lib\n"
    );
    assert_eq!(root.plan(request), "");

    let whole = fs::read(root.path("my files/app_1_amd64.deb")).unwrap();
    for length in [0, 7, 100, 1000, whole.len() - 1] {
        root.write("cut.deb", &whole[..length])
            .run("plan --root . cut.deb")
            .refuses("cut.deb: it is cut off or no Debian package");
    }
    root.run("plan --root . ./absent.deb")
        .refuses("./absent.deb: No such file");
}
